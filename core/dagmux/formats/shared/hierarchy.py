"""The order between a parent and its children, such as an epic and its issues."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dagmux.formats.shared.order import Order
from dagmux.plan.model import Task


def with_hierarchy(
    tasks: Sequence[Task], children: Mapping[str, Sequence[str]], source: Path | str
) -> list[Task]:
    """`tasks`, where a parent waits for its children, and they wait for whatever blocks it."""
    order = Order(source)
    add_hierarchy(order, tasks, children)
    return order.applied(tasks)


def add_hierarchy(order: Order, tasks: Sequence[Task], children: Mapping[str, Sequence[str]]) -> None:
    """Adds the waits of `with_hierarchy` to an order that has others too."""
    by_id = {task.id: task for task in tasks}
    # A parent that lists its children among its dependencies does not make them wait for each other.
    blockers = {task.id: set(task.deps).difference(children.get(task.id, ())) for task in tasks}
    queue = [id for id in children if blockers.get(id)]
    for parent in queue:
        for child in children.get(parent, ()):
            if new := sorted(blockers[parent] - blockers[child]):
                order.wait(by_id[child], [by_id[id] for id in new])
                blockers[child].update(new)
                queue.append(child)
    for task in tasks:
        order.wait(task, [by_id[id] for id in children.get(task.id, ())])
