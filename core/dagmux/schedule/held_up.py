"""How much work waits behind a task, which is what a decision on it frees."""

from collections.abc import Collection, Mapping
from typing import Protocol

from dagmux.plan.graph import dependents
from dagmux.plan.model import FINISHED_STATES, Task, TaskState
from dagmux.schedule.priority import TYPICAL_MINUTES, estimates

LEAST_MINUTES = 0.01
"""Every task counts for something, so that a task always comes before those that wait for it."""
MOST_KEPT = 32
"""The graphs whose analysis is kept. A screen asks about the same few many times a second."""


class HasState(Protocol):
    @property
    def state(self) -> TaskState: ...


class _Graph:
    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self.tasks = tasks
        self.minutes = {id: max(one, LEAST_MINUTES) for id, one in estimates([*tasks.values()]).items()}
        self.waiting = dependents(tasks.values())


_graphs: dict[int, _Graph] = {}


def minutes(
    tasks: Mapping[str, Task], progress: Mapping[str, HasState], held: Collection[str] | None
) -> float:
    """The estimated minutes of the unfinished tasks that wait for the `held` ones, or with None of all.

    Each held task also keeps a worker from its work, which counts as one typical task.
    """
    if (graph := _graphs.get(id(tasks))) is None:
        if len(_graphs) >= MOST_KEPT:
            _graphs.clear()
        graph = _graphs[id(tasks)] = _Graph(tasks)
    frontier = [*(tasks if held is None else held)]
    total, found = TYPICAL_MINUTES * len(frontier), set[str]()
    while frontier:
        for later in graph.waiting[frontier.pop()]:
            if later not in found and progress[later].state not in FINISHED_STATES:
                found.add(later)
                frontier.append(later)
                total += graph.minutes[later]
    return round(total, 3)
