"""Which task goes first: the one with the longest chain of work behind it."""

from collections.abc import Sequence

from dagmux.plan.graph import dependents, topological
from dagmux.plan.model import Task

TYPICAL_MINUTES = 5.0
"""The median of real agents' tasks, for plans that estimate nothing."""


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
