"""What tasks in flight keep from the others: their territories and their locks."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache

from dagmux.plan.globs import Glob
from dagmux.plan.model import Task
from dagmux.plan.territory import Index, claimed, narrower
from dagmux.schedule import waits

AgentOf = Callable[[Task], str | None]

# An index learns as it is used, and the forecasts ask about the same graph again and again.
_index = lru_cache(maxsize=2)(Index)


class Territories:
    """The territories of one graph's tasks, indexed. A task that merges nothing itself claims none."""

    def __init__(self, tasks: Iterable[Task], shared: Sequence[str] = (), ignore_case: bool = False) -> None:
        self.of = {
            task.id: claimed(task.files, shared, ignore_case)
            for task in tasks
            if task.files and not (task.result or task.candidate)
        }
        self.index = _index(tuple(glob for globs in self.of.values() for glob in globs))


class Claims:
    """The territories and locks that are taken at one moment."""

    def __init__(self, territories: Territories, passes: Mapping[str, Container[str]] = {}) -> None:
        """`passes` names, for some tasks, the holders whose territories they may enter."""
        self._passes = passes
        self._territories = territories.of
        self._meeting = territories.index.meeting
        self._fences: dict[Glob, dict[str, Glob]] = {}
        """For each entry that may not be entered, who keeps others out of it, and by which entry."""
        self._locks: dict[str, str] = {}

    def take(self, task: Task, *, locks: bool = True) -> None:
        for own in self._territories.get(task.id, ()):
            for glob in self._meeting(own):
                self._fences.setdefault(glob, {}).setdefault(task.id, own)
        if locks:
            for name in task.locks:
                self._locks[name] = task.id

    def release(self, task: Task) -> None:
        for own in self._territories.get(task.id, ()):
            for glob in self._meeting(own):
                if (holders := self._fences.get(glob)) and holders.pop(task.id, None) and not holders:
                    del self._fences[glob]
        for name in task.locks:
            if self._locks.get(name) == task.id:
                del self._locks[name]

    def allow(self, task: Task) -> bool:
        """Whether `task` can start beside all that hold a claim."""
        if task.id in self._passes:
            return self.obstacle(task) is None
        free = self._fences.keys().isdisjoint(self._territories.get(task.id, ()))
        return free and self._locks.keys().isdisjoint(task.locks)

    def obstacle(self, task: Task) -> waits.Territory | waits.Lock | None:
        """The first claim that is in the way of `task`."""
        for glob in self._territories.get(task.id, ()):
            for holder, own in self._fences.get(glob, {}).items():
                if holder not in self._passes.get(task.id, ()):
                    return waits.Territory(holder, str(narrower(glob, own)))
        for name in task.locks:
            if name in self._locks:
                return waits.Lock(name, self._locks[name])
        return None

    def admit(
        self, queue: Iterable[Task], free: int, agent_of: AgentOf | None, room: dict[str, int]
    ) -> list[Task]:
        """The first tasks of `queue` that fit `free` slots. Each takes its claims and its agent's room."""
        admitted: list[Task] = []
        for task in queue:
            if len(admitted) >= free:
                break
            if not self.allow(task):
                continue
            if agent_of and (agent := agent_of(task)) is not None and agent in room:
                if room[agent] <= 0:
                    continue
                room[agent] -= 1
            self.take(task)
            admitted.append(task)
        return admitted
