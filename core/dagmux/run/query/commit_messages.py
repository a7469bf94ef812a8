"""The message with which a task's commit lands."""

import re

from dagmux.base.text import one_line, plain
from dagmux.plan.model import Task
from dagmux.run.state import Run

MOST_CHARACTERS = 20_000
SUBJECT_CHARACTERS = 72


def of_task(run: Run, id: str) -> str:
    """Return the message as the hooks accepted it, or until they have, the one that will be put to them."""
    return run.progress[id].commit_message or wanted(run, id)


def wanted(run: Run, id: str) -> str:
    """Return the message that was given for the task, before any hook has seen it."""
    task, progress = run.tasks[id], run.progress[id]
    # A judge's summary is its verdict, and a resolver's is about the conflict: neither describes the change.
    summary = "" if task.pick or task.resolves else progress.summary
    candidates = (progress.given_message, summary, task.commit_message, _from_plan(task))
    return next((text for text in map(cleaned, candidates) if text), "Task")


def cleaned(text: str) -> str:
    lines = (line.rstrip() for line in plain(text)[:MOST_CHARACTERS].strip().split("\n"))
    return "\n".join(lines)


def subject(message: str) -> str:
    return one_line(message.partition("\n")[0])


def with_closing(message: str, issue: str) -> str:
    """Add `Closes ISSUE`, unless the message closes that issue already."""
    closing = rf"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +{re.escape(issue)}\b"
    if re.search(closing, message):
        return message
    text, gap, last = message.rpartition("\n\n")
    # git reads trailers such as `Signed-off-by:` from the last paragraph alone, so that one stays last.
    if gap and all(re.match(r"[\w-]+: ", line) for line in last.split("\n")):
        return f"{text}\n\nCloses {issue}\n\n{last}"
    return f"{message}\n\nCloses {issue}"


def closed_issues(text: str) -> list[str]:
    """Return the issues that `with_closing` has named in these messages."""
    return re.findall(r"(?m)^Closes (\S*#\d+)$", text)


def _from_plan(task: Task) -> str:
    first_line = task.prompt.strip().partition("\n")[0].lstrip("# ")
    return one_line(task.title) or one_line(first_line, SUBJECT_CHARACTERS) or task.id
