"""The dependency graph: its implied edges, its faults and its shape. Nothing here recurses."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dagmux.base.text import listing, nearest, one_line
from dagmux.plan.model import RESERVED_IDS, Finding, Task
from dagmux.plan.result_faults import result_faults

MAX_TASKS = 10_000
MAX_ID_LENGTH = 100
VERDICT = "verdict.json"
"""What a judge hands in, unless its `result` names another file."""
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def link(tasks: Sequence[Task]) -> tuple[Task, ...]:
    """`tasks`, each waiting for the producers of what it consumes and for the tasks that it builds on."""
    producers = {output: task.id for task in reversed(tasks) for output in task.outputs}
    linked = []
    for task in tasks:
        sources = [producers[name] for name in task.consumes if producers.get(name, task.id) != task.id]
        sources += [task.follows] if task.follows else []
        sources += [task.lines.task] if task.lines else []
        sources += task.pick.among if task.pick else []
        if task.pick and not task.result:
            task = replace(task, result=VERDICT)
        known = set(task.needs)
        new = tuple(source for source in dict.fromkeys(sources) if source not in known)
        linked.append(replace(task, implied=task.implied + new) if new else task)
    return tuple(linked)


def validate(tasks: Sequence[Task]) -> list[Finding]:
    """The errors that keep a linked graph from running."""
    faults = (_id_faults, _unknown_deps, _duplicate_outputs, _cycles, result_faults)
    return [finding for find in faults for finding in find(tasks)]


def ancestors(tasks: Mapping[str, Task], id: str) -> set[str]:
    """Every task that `id` waits for, directly or through others."""
    return _reach(id, lambda one: (need for need in tasks[one].needs if need in tasks))


def descendants(tasks: Mapping[str, Task], id: str) -> set[str]:
    """Every task that waits for `id`, directly or through others."""
    return _reach(id, dependents(tasks.values()).__getitem__)


def dependents(tasks: Iterable[Task]) -> dict[str, list[str]]:
    """For each task, those that wait for it directly."""
    by_id = {task.id: task for task in tasks}
    waiting: dict[str, list[str]] = {id: [] for id in by_id}
    for task in by_id.values():
        for need in dict.fromkeys(task.needs):
            if need in waiting:
                waiting[need].append(task.id)
    return waiting


def topological(tasks: Iterable[Task]) -> list[str]:
    """The ids, each after all that it waits for. Those on or behind a cycle are left out."""
    waiting = dependents(tasks)
    unmet = dict.fromkeys(waiting, 0)
    for ids in waiting.values():
        for id in ids:
            unmet[id] += 1
    order = [id for id, count in unmet.items() if not count]
    for id in order:
        for later in waiting[id]:
            unmet[later] -= 1
            if not unmet[later]:
                order.append(later)
    return order


def waves(tasks: Sequence[Task]) -> dict[str, int]:
    """Each task's depth: the length of the longest chain that ends in it, from 1."""
    by_id = {task.id: task for task in tasks}
    depth = dict.fromkeys(by_id, 1)
    for id in topological(tasks):
        depth[id] = 1 + max((depth.get(need, 0) for need in by_id[id].needs), default=0)
    return depth


def cycles(tasks: Sequence[Task]) -> Iterator[list[str]]:
    """Cycles that share no task, each as a path on which every task waits for the next."""
    by_id = {task.id: task for task in tasks}
    tangled = by_id.keys() - topological(tasks)
    seen: set[str] = set()
    for id in filter(tangled.__contains__, by_id):
        path = []
        while id not in seen:
            seen.add(id)
            path.append(id)
            id = next(need for need in by_id[id].needs if need in tangled)
        if id in path:
            yield path[path.index(id) :]


def _reach(start: str, neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, queue = {start}, [start]
    for id in queue:
        for other in neighbours(id):
            if other not in found:
                found.add(other)
                queue.append(other)
    return found - {start}


def _id_faults(tasks: Sequence[Task]) -> Iterator[Finding]:
    counts: dict[str, int] = {}
    for task in tasks:
        counts[task.id] = counts.get(task.id, 0) + 1
    for id, count in counts.items():
        if count > 1:
            message = f"{count} tasks have the id `{one_line(id, 100)}`. Give each an id of its own."
            yield Finding("error", "duplicate_id", (id,), message)
        if id in RESERVED_IDS:
            message = f"The id `{id}` is reserved for a gate's decision. Rename the task."
            yield Finding("error", "reserved_id", (id,), message)
        elif not id.strip() or len(id) > MAX_ID_LENGTH or _CONTROL.search(id):
            message = (
                f"{id[:MAX_ID_LENGTH]!r} cannot be a task's id."
                f" Use 1 to {MAX_ID_LENGTH} characters, none of them a control character."
            )
            yield Finding("error", "bad_id", (id,), message)


def _unknown_deps(tasks: Sequence[Task]) -> Iterator[Finding]:
    ids = {task.id for task in tasks}
    # Each suggestion compares with every id, so a large plan gets only a few.
    suggestions = 1 + 5000 // max(1, len(ids))
    for task in tasks:
        for need in dict.fromkeys(task.needs):
            if need not in ids:
                name = one_line(need, 100)
                hint = nearest(name, ids - {task.id}) if (suggestions := suggestions - 1) >= 0 else ""
                message = f"Task `{task.id}` depends on `{name}`, which does not exist."
                remedy = hint or "Add that task or remove the dependency."
                yield Finding("error", "unknown_dep", (task.id,), f"{message} {remedy}")


def _duplicate_outputs(tasks: Sequence[Task]) -> Iterator[Finding]:
    producers: dict[str, list[str]] = {}
    for task in tasks:
        for output in dict.fromkeys(task.outputs):
            producers.setdefault(output, []).append(task.id)
    for output, ids in producers.items():
        if len(ids) > 1:
            message = (
                f"The output `{one_line(output)}` has {len(ids)} producers: {listing(ids)}."
                " Keep it in the `outputs` of one, and let the others list it in `consumes`."
            )
            yield Finding("error", "duplicate_output", tuple(ids), message)


def _cycles(tasks: Sequence[Task]) -> Iterator[Finding]:
    for path in cycles(tasks):
        message = f"Dependency cycle: {cycle_text(path)}. Remove one of these dependencies."
        yield Finding("error", "cycle", tuple(path), message)


def cycle_text(path: Sequence[str]) -> str:
    """A cycle from its first task back to it, with the middle of a long one left out."""
    shown = path if len(path) <= 30 else [*path[:20], f"({len(path) - 25} more)", *path[-5:]]
    return " -> ".join([*shown, path[0]])
