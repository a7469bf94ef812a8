"""Kiro's order: the waves of its "Task Dependency Graph", or else the order of the file."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from dagmux.formats.shared.order import Order
from dagmux.plan.model import Task

Parents = Mapping[str, Sequence[str]]
"""For each task, the groups that it is in, from the outside in."""

_GRAPH = re.compile(r"^```json[ \t]*+\n(\s*+\{[^`]*?\"waves\"[^`]*+(?:`(?!``)[^`]*+)*+)", re.MULTILINE)


class _Wave(msgspec.Struct):
    tasks: list[str]


class _Graph(msgspec.Struct):
    waves: list[_Wave | list[str]]


def read_waves(text: str) -> dict[str, int] | None:
    """The wave of each task that the file's graph lists; `None` where it has one that cannot be read."""
    if not (block := _GRAPH.search(text)):
        return {}
    try:
        # Numbers stay text, or task 1.10 would be task 1.1.
        graph = msgspec.convert(json.loads(block[1], parse_int=str, parse_float=str), _Graph)
    except (ValueError, RecursionError):
        return None
    waves = [wave.tasks if isinstance(wave, _Wave) else wave for wave in graph.waves]
    return {id: number for number, wave in enumerate(waves) for id in wave}


def by_waves(work: Sequence[Task], parents: Parents, waves: Mapping[str, int]) -> list[list[Task]]:
    """The steps of a file with a graph.

    The members of a listed group run in turn. A task that the graph leaves out, as it does checkpoints,
    runs by itself, after the last wave that holds a task above it.
    """
    steps: dict[tuple[int, int], list[Task]] = {}
    latest, turns = -1, Counter[str]()
    for number, task in enumerate(work):
        if listed := next((id for id in (task.id, *reversed(parents[task.id])) if id in waves), None):
            place = waves[listed], turns[listed]
            turns[listed] += 1
            latest = max(latest, waves[listed])
        else:
            place = latest, len(work) + number
        steps.setdefault(place, []).append(task)
    return [steps[place] for place in sorted(steps)]


def by_file(work: Sequence[Task], parents: Parents, parallel: Collection[str]) -> Iterator[list[Task]]:
    """The steps of a file without a graph: one task each, but neighbours marked `(P)` together."""
    for (_, together), run in groupby(work, lambda task: (parents[task.id], task.id in parallel)):
        tasks = list(run)
        yield from [tasks] if together else ([task] for task in tasks)


def ordered(
    tasks: Mapping[str, Task], steps: Sequence[list[Task]], parents: Parents, optional: set[str], path: Path
) -> list[Task]:
    """Each step waits for the one before, and a group for its members. Nothing waits for an optional task."""
    order = Order(path)
    earlier: list[Task] = []
    for step in steps:
        needed = [task for task in step if task.id not in optional]
        extra = [task for task in step if task.id in optional]
        order.in_turn([*needed, *extra])
        order.then(earlier, extra)
        earlier = order.then(earlier, needed)
    for id, task in tasks.items():
        for parent in parents[id]:
            if id not in optional or parent in optional:
                order.wait(tasks[parent], [task])
    return order.applied(list(tasks.values()))
