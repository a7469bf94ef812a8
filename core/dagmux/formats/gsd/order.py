"""The order that GSD states outside `depends_on`: by waves, by gap closure and in the roadmap."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from dagmux.base.text import listing
from dagmux.errors import Invalid
from dagmux.formats.gsd.layout import Key, in_order, key, phase_of
from dagmux.formats.gsd.plan_file import Parsed
from dagmux.formats.gsd.roadmap import Phase
from dagmux.formats.shared.notes import note
from dagmux.formats.shared.order import Order, after
from dagmux.plan.model import Finding, Task

_WHY = {
    "implied_wave": "is in a later wave but declares no dependency in its phase",
    "gap_closure": "closes gaps in the plans before it",
    "overview": "looks like an overview of its phase",
}


def order_plans(plans: Sequence[Parsed], source: Path, findings: list[Finding]) -> list[Task]:
    """The tasks of one phase, with a finding for each that waits for more than it declares."""
    order = Order(source)
    kinds: dict[str, str] = {}
    # Gap-closure plans are written later, and count their waves from 1 again.
    for gaps in (False, True):
        waiting = _order_waves([plan.task for plan in plans if plan.gap_closure == gaps], plans, order)
        kinds |= dict.fromkeys(waiting, "implied_wave")
    numbered = [plan.task for plan in plans if plan.file.has_phase and not plan.gap_closure]
    before: list[Task] = []
    for plan in plans:
        if plan.gap_closure:
            order.wait(plan.task, before)
            kinds[plan.task.id] = "gap_closure"
        elif numbered and key(plan.file.id) == key(plan.file.phase) and not plan.task.files:
            if not any(plan.task.id in other.deps for other in numbered):
                order.wait(plan.task, numbered)
                kinds[plan.task.id] = "overview"
        else:
            before.append(plan.task)
    tasks = order.applied([plan.task for plan in plans])
    for task in tasks:
        if task.implied:
            kind, waits = kinds[task.id], listing([f"`{id}`" for id in task.implied])
            findings += note(kind, [task.id], f"{{}} {_WHY[kind]}, so it waits for {waits}.")
    return tasks


def _order_waves(tasks: Sequence[Task], phase: Sequence[Parsed], order: Order) -> list[str]:
    ids = {plan.task.id for plan in phase}
    waves: dict[int, list[Task]] = {}
    for task in tasks:
        if task.wave is not None:
            waves.setdefault(task.wave, []).append(task)
    earlier: list[Task] = []
    waiting = []
    for _, wave in sorted(waves.items()):
        loose = [task for task in wave if ids.isdisjoint(task.deps)]
        for task in loose:
            order.wait(task, earlier)
            waiting.append(task.id)
        # An unfinished plan that waits for all earlier waves stands for them from here on.
        earlier = wave if any(not task.done for task in loose) else [*earlier, *wave]
    return waiting


def order_phases(
    folders: Mapping[Path, list[Task]], roadmap: Mapping[Key, Phase], source: Path, findings: list[Finding]
) -> list[Task]:
    """All tasks, with each phase after those that the roadmap names, or else after the one before it."""
    phases: dict[Key, list[Task]] = {number: [] for number in roadmap}
    for folder, tasks in folders.items():
        phases.setdefault(key(phase_of(folder)), []).extend(tasks)
    numbers = sorted(phases, key=lambda number: in_order(".".join(number)))
    needs = {number: numbers[max(0, place - 1) : place] for place, number in enumerate(numbers)}
    for number, phase in roadmap.items():
        if phase.needs is not None:
            needs[number] = [need for need in phase.needs if need in phases and need != number]
    order = Order(source)
    ends: dict[Key, list[Task]] = {}
    for number in _sorted(needs, source):
        earlier = [task for need in needs[number] for task in ends[need]]
        first, last = _edges(phases[number])
        for task in first:
            order.wait(task, earlier)
        ends[number] = after(earlier, last)
        unplanned = [roadmap[need] for need in needs[number] if not phases[need] and not roadmap[need].ticked]
        if unplanned:
            names = listing([phase.number for phase in unplanned])
            message = f"{{}} would run before phase {names}, which has no plans yet. Plan that phase first."
            findings += note("unplanned_phase", [t.id for t in first if not t.done], message, warn=True)
    return order.applied([task for tasks in folders.values() for task in tasks])


def _sorted(needs: Mapping[Key, list[Key]], source: Path) -> list[Key]:
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        cycle = " -> ".join(".".join(number) for number in reversed(error.args[1]))
        raise Invalid(
            f"{source}: these phases wait in a cycle: {cycle}", "Correct a `Depends on` line."
        ) from None


def _edges(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The tasks with which a phase starts and ends. A finished task passes no wait on."""
    by_id = {task.id: task for task in tasks}
    pairs = [(by_id[need], task) for task in tasks for need in task.needs if need in by_id]
    later = {task.id for need, task in pairs if task.done or not need.done}
    sooner = {need.id for need, task in pairs if need.done or not task.done}
    return [task for task in tasks if task.id not in later], [task for task in tasks if task.id not in sooner]
