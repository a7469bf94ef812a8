"""How a plan's order differs from the one in its `[previous_deps]`, for Gate 1 to show."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.plan.graph import link, waves
from dagmux.plan.model import Finding, Task


def differences(tasks: Sequence[Task], previous: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    """A finding on the whole, then one for each open task that waits for other tasks than it did."""
    if not previous:
        return
    now = [task for task in link(tasks) if not (task.done or task.skip)]
    ids = {task.id for task in now}
    before = [replace(task, deps=tuple(previous.get(task.id, task.needs)), implied=()) for task in now]
    changed = [
        (old, new) for old, new in zip(before, now, strict=True) if ids & {*old.needs} != ids & {*new.needs}
    ]
    was, has = (max(waves(graph).values(), default=0) for graph in (before, now))
    summary = f"The longest chain had {counted(was, 'task')}, and now has {has}."
    yield Finding("info", "reordered", (), summary if changed else "The order is the same as before.")
    for old, new in changed:
        message = f"`{new.id}` waited for {_names(old, ids)}, and now waits for {_names(new, ids)}."
        yield Finding("info", "reordered", (new.id,), message)


def _names(task: Task, ids: set[str]) -> str:
    return listing([f"`{id}`" for id in task.needs if id in ids], 10) or "nothing"
