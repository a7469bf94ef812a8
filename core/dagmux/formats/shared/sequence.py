"""Tasks that run in their file's order, unless their author says otherwise."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.formats.shared.notes import aside_notes, outside_notes, started_notes
from dagmux.formats.shared.order import Order
from dagmux.formats.shared.tasks import will_run
from dagmux.plan.model import Finding, Task


class Step(NamedTuple):
    task: Task
    started: bool = False
    phase: object = None
    """What it shares with the other steps of its phase or epic, which waits for the one before it."""
    states_deps: bool = False
    """Whether its `deps` are all that it needs in its phase, so that it need not wait for its neighbour."""
    with_previous: bool = False
    """Whether its author lets it run beside the step before it."""


def in_sequence(steps: Sequence[Step], source: Path) -> tuple[tuple[Task, ...], list[Finding]]:
    """The tasks with their implied order, and the findings on those that are begun, set aside or waiting."""
    order = Order(source)
    ends: list[Task] = []
    before_phase: list[Task] = []
    open_in_phase: set[str] = set()
    phase = None
    for stage in _stages(steps):
        if stage[0].phase != phase:
            phase, before_phase, open_in_phase = stage[0].phase, ends, set()
        earlier = ends
        if plain := [step.task for step in stage if not step.states_deps]:
            ends = order.then(earlier, plain)
        for task in (step.task for step in stage if step.states_deps):
            if open_in_phase.isdisjoint(task.deps):
                order.wait(task, before_phase)
            if will_run(task):
                covered = {*task.deps, *(other.id for other in before_phase)}
                ends = [*(other for other in ends if other.id not in covered), task]
        open_in_phase.update(step.task.id for step in stage if will_run(step.task))
    if any(step.states_deps or step.with_previous for step in steps):
        order.in_turn(step.task for step in steps)
    tasks = order.applied([step.task for step in steps])
    started = [step.task.id for step in steps if step.started and will_run(step.task)]
    return tuple(tasks), [*aside_notes(tasks), *started_notes(started), *outside_notes(tasks)]


def _stages(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """The runs of neighbours that may go side by side."""
    stage: list[Step] = []
    for step in steps:
        if stage and not step.with_previous:
            yield stage
            stage = []
        stage.append(step)
    if stage:
        yield stage
