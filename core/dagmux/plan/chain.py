"""Giving a run of small tasks to one worker, which then starts and learns the code only once."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagmux.plan.model import Task


def chained(tasks: Sequence[Task]) -> tuple[Task, ...]:
    """`tasks`, with `follows` set wherever a task waits for just one unfinished task.

    A worker keeps its slot between two tasks, so a task that also waits for something else never follows.
    Where the graph forks, the first branch keeps the worker and the others get their own.
    """
    open_tasks = {task.id: task for task in tasks if not task.done}
    followed = {task.follows for task in tasks}
    result = []
    for task in tasks:
        before = _only_wait(task, open_tasks)
        if before and before.id not in followed and not task.follows and _same_worker(before, task):
            followed.add(before.id)
            task = replace(task, follows=before.id)
        result.append(task)
    return tuple(result)


def _only_wait(task: Task, open_tasks: dict[str, Task]) -> Task | None:
    """The one task that `task` waits for, not counting those that this one waits for in turn."""
    waits = {need for need in task.needs if need in open_tasks}
    if len(waits) > 1:
        waits = waits.difference(*(open_tasks[need].needs for need in waits))
    return open_tasks[waits.pop()] if len(waits) == 1 else None


def _same_worker(first: Task, second: Task) -> bool:
    special = any(
        task.done or task.run or task.group or task.result or task.candidate or task.pick or task.until
        for task in (first, second)
    )
    return not special and (first.agent, first.model) == (second.agent, second.model)
