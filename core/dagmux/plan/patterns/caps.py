"""The number of every loop, fan-out and fan-in of a graph, in words for Gate 1."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dagmux.base.columns import counted
from dagmux.plan.model import Task


def numbers(tasks: Sequence[Task], max_rework: int) -> list[tuple[str, str]]:
    """The numbers of each task or group, with its id beside the first. `max_rework` is the usual one."""
    by_id = {task.id: task for task in tasks}
    sizes = Counter(task.group for task in tasks if task.group)
    for task in tasks:
        if task.lines and task.group:
            sizes[task.group] += task.lines.max_items - 1
    open_ended = {task.group for task in tasks if task.lines}
    found: dict[str, dict[str, None]] = {}
    for task in tasks:
        said = found.setdefault(task.group or task.id, {})
        if task.group:
            size = f"{counted(sizes[task.group], 'task')} in all"
            said[f"at most {size}" if task.group in open_ended else size] = None
        said |= dict.fromkeys(_numbers(task, by_id, max_rework))
    return [("" if row else id, words) for id, said in found.items() for row, words in enumerate(said)]


def _numbers(task: Task, tasks: Mapping[str, Task], max_rework: int) -> Iterator[str]:
    if task.max_rework is not None and task.max_rework != max_rework:
        yield f"sent back at most {counted(task.max_rework, 'time')} by checks"
    if task.until:
        yield f"repeated for at most {counted(task.max_rounds, 'round')}"
    if task.lines:
        yield f"its list becomes at most {counted(task.lines.max_items, 'task')}"
    if task.pick:
        count = sum(_size(tasks.get(id)) for id in task.pick.among)
        if count > task.pick.at_least:
            choice = (
                f"keeps at most {task.pick.keep} of {count}" if count > 1 else "passes or drops one entry"
            )
            yield f"a judge {choice}, and is asked at most twice"
        return
    gathered: Counter[str] = Counter()
    for need in (tasks[id] for id in task.needs if id in tasks):
        if (need.group or need.lines) and (need.group or need.id) != task.group:
            gathered[need.group or need.id] += need.lines.max_items if need.lines else 1
    for group, count in gathered.items():
        if count > 1:
            yield f"gathers at most {counted(count, 'task')} of {group}"


def _size(task: Task | None) -> int:
    """The most contenders that one name in a judge's `among` can stand for."""
    if task is None:
        return 1
    return (task.lines.max_items if task.lines else 1) * (task.pick.keep if task.pick else 1)
