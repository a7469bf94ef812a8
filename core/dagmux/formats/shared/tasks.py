"""Limits, ids and changes that apply to the tasks of any format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.plan.graph import MAX_TASKS, dependents
from dagmux.plan.model import Task


def within_limit(count: int, source: Path | str) -> None:
    """Refuses a source with more tasks than a run takes."""
    if count > MAX_TASKS:
        raise Invalid(f"{source}: more than the limit of {MAX_TASKS:,} tasks", "Split it into several plans.")


def as_group(task: Task) -> Task:
    """`task` as a mere container: it needs no agent and no review, and merges once its members have."""
    return replace(task, prompt="", run="true", files=(), review="auto", allow_empty=True)


def distinct(ids: Iterable[str]) -> Iterator[str]:
    """`ids`, with `-2`, `-3` and so on after each repeat."""
    ids = list(ids)
    taken, seen = set(ids), Counter[str]()
    for id in ids:
        seen[id] += 1
        name = id
        if seen[id] > 1:
            while (name := f"{id}-{seen[id]}") in taken:
                seen[id] += 1
            taken.add(name)
        yield name


def postpone(tasks: Sequence[Task], ids: Iterable[str]) -> list[Task]:
    """`tasks`, with those set aside that cannot start because they wait for one of `ids`."""
    waiting = dependents(task for task in tasks if not task.done)
    reasons = {id: f"waits for `{id}`, which is set aside" for id in ids if id in waiting}
    queue = list(reasons)
    for id in queue:
        later = [other for other in waiting[id] if other not in reasons]
        reasons |= dict.fromkeys(later, reasons[id])
        queue += later
    return [replace(t, skip=reasons[t.id]) if t.id in reasons and not t.skip else t for t in tasks]
