"""Which unfinished tasks could run at the same time, and who owns which path.

A set of tasks is an integer with one bit for each, so that 10,000 tasks need no loop over their pairs.
"""

from collections.abc import Iterable, Iterator, Sequence

from dagmux.plan.globs import Glob
from dagmux.plan.graph import topological
from dagmux.plan.model import Task
from dagmux.schedule.claims import Territories
from dagmux.schedule.priority import estimates


class Survey:
    """Tasks on or behind a cycle are left out: the cycle is an error, and hides what runs beside them."""

    def __init__(self, tasks: Sequence[Task], shared: Sequence[str], ignore_case: bool = False) -> None:
        todo = {task.id: task for task in tasks if not (task.done or task.skip)}
        order = topological(todo.values())
        sound = set(order)
        self.tasks = [task for task in todo.values() if task.id in sound]
        self.minutes = estimates(tasks)
        self.bit = {task.id: 1 << position for position, task in enumerate(self.tasks)}
        self.territories = Territories(self.tasks, shared, ignore_case)
        self.owners: dict[Glob, list[str]] = {}
        for id, globs in self.territories.of.items():
            for glob in globs:
                self.owners.setdefault(glob, []).append(id)

        self._before, self._after = dict(self.bit), dict(self.bit)
        edges = [(need, id) for id in order for need in todo[id].needs if need in sound]
        for need, id in edges:
            self._before[id] |= self._before[need]
        for need, id in reversed(edges):
            self._after[need] |= self._after[id]

    def mask(self, ids: Iterable[str]) -> int:
        mask = 0
        for id in ids:
            mask |= self.bit[id]
        return mask

    def ids(self, mask: int) -> Iterator[str]:
        """The tasks of `mask`, in the plan's order."""
        while mask:
            lowest = mask & -mask
            yield self.tasks[lowest.bit_length() - 1].id
            mask ^= lowest

    def beside(self, id: str, mask: int) -> int:
        """The tasks of `mask` that no dependency orders before or after `id`."""
        return mask & ~(self._before[id] | self._after[id])

    def awaits(self, id: str, mask: int) -> bool:
        """Whether `id` is, or waits for, a task of `mask`."""
        return bool(mask & self._before[id])
