"""The order that a format only implies, turned into dependencies."""

import heapq
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.plan.graph import dependents, topological
from dagmux.plan.model import Task

MAX_IMPLIED = 1_000_000


class Order:
    """Collects who waits for whom. A declared dependency always wins over an implied one."""

    def __init__(self, source: Path | str) -> None:
        self._source = source
        self._waits: dict[str, list[str]] = {}
        self._count = 0

    def wait(self, task: Task, earlier: Sequence[Task]) -> None:
        """Makes `task` wait for all of `earlier`."""
        self._count += len(earlier)
        if self._count > MAX_IMPLIED:
            raise Invalid(
                f"{self._source}: its order implies more than the limit of {MAX_IMPLIED:,} dependencies",
                "Split it into several plans, or put a single task between two large groups.",
            )
        self._waits.setdefault(task.id, []).extend(other.id for other in earlier)

    def then(self, earlier: Sequence[Task], step: Sequence[Task]) -> list[Task]:
        """Runs `step` after `earlier`, and returns what the next step has to wait for."""
        for task in step:
            self.wait(task, earlier)
        return after(earlier, step) if step else list(earlier)

    def in_turn(self, tasks: Iterable[Task]) -> None:
        """Runs unfinished tasks that name the same file one after another."""
        last: dict[str, Task] = {}
        for task in tasks:
            if not task.done and not task.skip:
                self.wait(task, [last[path] for path in task.files if path in last])
                last |= dict.fromkeys(task.files, task)

    def applied(self, tasks: Sequence[Task]) -> list[Task]:
        """`tasks` with their `implied`, less the waits that would close a cycle."""
        linked = []
        for task in tasks:
            waits = dict.fromkeys((*task.implied, *self._waits.get(task.id, ())))
            declared = {task.id, *task.deps}
            linked.append(replace(task, implied=tuple(id for id in waits if id not in declared)))
        if len(topological(linked)) == len(linked):
            return linked
        rank = _ranks(linked)
        last = len(linked)
        return [
            replace(t, implied=tuple(id for id in t.implied if rank.get(id, last) < rank.get(t.id, last)))
            for t in linked
        ]


def after(earlier: Sequence[Task], step: Sequence[Task]) -> list[Task]:
    """What stands for the end of `step`. One that will not run passes `earlier` on."""
    if any(not (task.done or task.skip) for task in step):
        return list(step)
    return list({task.id: task for task in (*(t for t in earlier if not t.done), *step)}.values())


def _ranks(tasks: Sequence[Task]) -> dict[str, int]:
    """A place for each task that obeys the declared dependencies and is close to the implied order."""
    wished = topological(replace(task, deps=()) for task in tasks)
    wish = {id: place for place, id in enumerate(dict.fromkeys([*wished, *(task.id for task in tasks)]))}
    waiting = dependents(replace(task, implied=()) for task in tasks)
    unmet = {task.id: len(waiting.keys() & set(task.deps)) for task in tasks}
    ready = sorted((wish[id], id) for id, count in unmet.items() if not count)
    rank: dict[str, int] = {}
    while ready:
        _, id = heapq.heappop(ready)
        rank[id] = len(rank)
        for later in waiting[id]:
            unmet[later] -= 1
            if not unmet[later]:
                heapq.heappush(ready, (wish[later], later))
    return rank
