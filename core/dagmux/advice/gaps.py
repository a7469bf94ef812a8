"""What a plan leaves unsaid, or says in a way that will not be read as meant."""

import re
from collections.abc import Iterator, Sequence

from dagmux.base.text import listing, nearest, one_line
from dagmux.config.model import Config
from dagmux.plan.model import Finding, Task

_ODD_PATHS = (
    (re.compile(r"^(?:/|~/)|(?:^|/)\.\.(?:/|$)"), "is outside the repository. Give it from the root."),
    (re.compile(r"\{[^}]*,|\?|^!"), "is read as a plain name: only `*` and `**` are wild. List each path."),
    (re.compile(r"\{item\}"), "has `{item}`, which only `for_each` fills in. Add that, or name the path."),
    (re.compile(r"\\"), "has a backslash, which is read as part of a name. Separate folders with `/`."),
)


def missing_producers(tasks: Sequence[Task]) -> Iterator[Finding]:
    outputs = {output for task in tasks for output in task.outputs}
    consumers: dict[str, list[str]] = {}
    for task in tasks:
        for name in task.consumes:
            if name not in outputs and not (task.done or task.skip):
                consumers.setdefault(name, []).append(task.id)
    for position, (name, ids) in enumerate(consumers.items()):
        hint = nearest(name, outputs) if position * len(outputs) < 5000 else ""
        remedy = hint or "Unless it exists already, add it to the `outputs` of the task that makes it."
        message = f"No task produces `{name}`, which is consumed by {listing(ids)}. {remedy}"
        yield Finding("warning", "no_producer", tuple(ids), message)


def unknown_agents(tasks: Sequence[Task], config: Config) -> Iterator[Finding]:
    """Only a warning, since the plan may be meant for another machine's configuration."""
    from dagmux.agents.registry import names

    known = names(config)
    users: dict[str, list[str]] = {}
    for task in tasks:
        agent = task.agent or config.agent
        if agent and agent not in known and not task.run and not (task.lines and "{item}" in agent):
            users.setdefault(agent, []).append(task.id)
    for agent, ids in users.items():
        remedy = nearest(agent, known) or "Add it under [agents.NAME] in the configuration."
        message = f"There is no agent `{one_line(agent, 60)}`, which is to do {listing(ids)}. {remedy}"
        yield Finding("warning", "unknown_agent", tuple(ids), message)


def odd_paths(tasks: Sequence[Task]) -> Iterator[Finding]:
    for task in tasks:
        for path in task.files:
            for pattern, trouble in _ODD_PATHS:
                if pattern.search(path):
                    yield Finding("warning", "odd_path", (task.id,), f"In `{task.id}`, {path} {trouble}")


def unknown_territories(tasks: Sequence[Task]) -> Iterator[Finding]:
    writers = [task for task in tasks if not (task.result or task.pick or task.checkpoint)]
    if len(tasks) > 1 and (ids := tuple(task.id for task in writers if not task.files)):
        message = (
            f"The territory of {listing(ids)} is unknown, so a collision would show only at the merge."
            " Add `files` where you can."
        )
        yield Finding("info", "unknown_territory", ids, message)


def missing_instructions(tasks: Sequence[Task]) -> Iterator[Finding]:
    silent = (task for task in tasks if not (task.prompt or task.title or task.run or task.pick))
    if ids := tuple(task.id for task in silent if not task.checkpoint):
        message = f"An agent would have only the id to go by in {listing(ids)}. Add a `prompt` or a `run`."
        yield Finding("info", "no_prompt", ids, message)
