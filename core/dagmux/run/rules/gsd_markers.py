"""GSD's closing markers, which count as reports where they stand on a line of an agent's last words."""

import re

from dagmux.base.text import tail
from dagmux.run.draft import Draft
from dagmux.run.rules import verification
from dagmux.run.state import Question, Worker

MARKER = re.compile(
    r"^[ \t]*## (TASKS COMPLETE(?: - CHECKPOINT REQUIRED)?"
    r"|PLAN COMPLETE|EXECUTION BLOCKED|CHECKPOINT REACHED)[ \t\r]*$",
    re.MULTILINE,
)


def apply(draft: Draft, worker: Worker, words: str) -> bool:
    """Act on the last marker in the words of a running task's agent, and say whether there was one."""
    found = list(MARKER.finditer(words))
    progress = draft.run.progress[worker.task]
    if not found or worker.checker or progress.state != "running":
        return False
    marker = found[-1][1]
    text = tail(words[found[-1].end() :].strip() or words[: found[-1].start()].strip(), 4000)
    if marker == "EXECUTION BLOCKED":
        verification.fail(draft, worker.task, text or marker, "block")
    elif marker != "CHECKPOINT REACHED":
        verification.finish(draft, worker.task, text, checkpoint=marker.endswith("REQUIRED"))
    elif not progress.questions:
        draft.set_progress(worker.task, questions=(Question("", text or "A checkpoint is reached."),))
    return True
