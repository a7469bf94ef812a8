"""Which task goes first: the one with the longest chain of work behind it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from dagmux.plan.graph import dependents, topological, waves
from dagmux.plan.model import Task
from dagmux.schedule.forecast import Forecaster, makespan

TYPICAL_MINUTES = 5.0
"""The median of real agents' tasks, for plans that estimate nothing."""
MOST_REFINED = 32
"""In a larger plan one task's place hardly matters, and the search would be felt."""
_MAX_SIMULATIONS = 60


def estimates(tasks: Sequence[Task]) -> dict[str, float]:
    """Each task's minutes of work left to plan for. One that states none counts as the plan's median."""
    stated = sorted(task.minutes for task in tasks if task.minutes is not None)
    usual = stated[len(stated) // 2] if stated else TYPICAL_MINUTES
    return {task.id: 0 if task.done else usual if task.minutes is None else task.minutes for task in tasks}


def chains(tasks: Sequence[Task], minutes: dict[str, float]) -> dict[str, float]:
    """For each task, the minutes of the longest chain that starts with it."""
    waiting = dependents(task for task in tasks if not task.done)
    longest = dict(minutes)
    for id in reversed(topological(task for task in tasks if not task.done)):
        longest[id] += max(map(longest.__getitem__, waiting[id]), default=0)
    return longest


def critical_path(tasks: Sequence[Task], longest: dict[str, float]) -> tuple[str, ...]:
    """The longest chain of unfinished tasks, first task first."""
    waiting = dependents(task for task in tasks if not task.done)
    path: dict[str, None] = {}
    choices = list(waiting)
    while choices:
        path[id := max(choices, key=longest.__getitem__)] = None
        choices = [later for later in waiting[id] if later not in path]
    return tuple(path)


def refined(queue: list[Task], forecaster: Forecaster, slots: int, bound: float) -> list[Task]:
    """`queue`, or an order close to it that ends sooner.

    A chain's length takes no account of the tasks that wait for a slot or a territory, and on a few real
    plans it would lose even to wave barriers.
    """
    best, simulations = makespan(forecaster.schedule(queue, slots)), _MAX_SIMULATIONS
    while best > bound + 1e-6:
        for order in islice(_neighbours(queue, forecaster, slots), simulations):
            simulations -= 1
            if (minutes := makespan(forecaster.schedule(order, slots))) < best - 1e-6:
                queue, best = order, minutes
                break
        else:
            break
    return queue


def _neighbours(queue: list[Task], forecaster: Forecaster, slots: int) -> Iterator[list[Task]]:
    """Each order in which a task that was kept waiting goes ahead of one that started in the meantime."""
    spans = {span.id: span for span in forecaster.schedule(queue, slots)}
    if len(spans) < len(queue):
        return
    for late, task in enumerate(queue):
        able = max((spans[need].end for need in task.needs if need in spans), default=0)
        for early, rival in enumerate(queue[:late]):
            if able <= spans[rival.id].start < spans[task.id].start:
                yield [*queue[:early], task, *queue[early:late], *queue[late + 1 :]]
    depth = waves(queue)
    yield sorted(queue, key=lambda task: depth[task.id])
