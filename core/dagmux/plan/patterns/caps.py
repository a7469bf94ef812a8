"""The number of every loop, fan-out and fan-in of a graph, in words for Gate 1."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dagmux.columns import counted
from dagmux.plan.model import Task


def numbers(tasks: Sequence[Task]) -> list[tuple[str, str]]:
    """Each number with the task or group that it applies to. A group's members say the same only once."""
    by_id = {task.id: task for task in tasks}
    sizes = Counter(task.group for task in tasks if task.group)
    for task in tasks:
        if task.lines and task.group:
            sizes[task.group] += task.lines.max_items - 1
    open_ended = {task.group for task in tasks if task.lines}
    found = [(id, f"{'at most ' * (id in open_ended)}{counted(n, 'task')} in all") for id, n in sizes.items()]
    found += [(task.group or task.id, words) for task in tasks for words in _numbers(task, by_id)]
    order = {label: at for at, label in enumerate(dict.fromkeys(task.group or task.id for task in tasks))}
    return sorted(dict.fromkeys(found), key=lambda row: order[row[0]])


def _numbers(task: Task, tasks: Mapping[str, Task]) -> Iterator[str]:
    if task.until:
        yield f"repeated for at most {counted(task.max_rounds, 'round')}"
    if task.lines:
        yield f"its list becomes at most {counted(task.lines.max_items, 'task')}"
    if task.pick:
        count = sum(_size(tasks.get(id)) for id in task.pick.among)
        if count > task.pick.at_least:
            yield f"a judge keeps at most {task.pick.keep} of {count}, and is asked at most twice"
        return
    gathered: Counter[str] = Counter()
    for need in (tasks[id] for id in task.needs if id in tasks):
        if (need.group or need.lines) and not (task.group and need.group == task.group):
            gathered[need.group or need.id] += need.lines.max_items if need.lines else 1
    for group, count in gathered.items():
        if count > 1:
            yield f"gathers at most {counted(count, 'task')} of {group}"


def _size(task: Task | None) -> int:
    """The most contenders that one name in a judge's `among` can stand for."""
    if task is None:
        return 1
    return (task.lines.max_items if task.lines else 1) * (task.pick.keep if task.pick else 1)
