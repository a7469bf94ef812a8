"""The tasks that `--only` and `--wave` choose."""

from collections.abc import Sequence

from dagmux.base.text import listing
from dagmux.errors import Invalid
from dagmux.plan.graph import waves
from dagmux.plan.model import Task


def select(tasks: Sequence[Task], only: Sequence[str] | None, wave: int | None) -> list[Task]:
    """`only` names tasks or groups. A task's wave is its own label, or else its depth in the graph."""
    depth = waves(tasks)
    labels = {task.id: depth[task.id] if task.wave is None else task.wave for task in tasks}
    chosen = [
        task
        for task in tasks
        if (only is None or task.id in only or task.group in only) and wave in (None, labels[task.id])
    ]
    if not chosen:
        known = [str(label) for label in sorted(set(labels.values()))]
        raise Invalid("No task is selected.", f"The plan's waves are {listing(known, 20)}.")
    return chosen
