"""What working ahead has gained in a run, and what it has cost, worked out from the event log."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from dagmux.plan.graph import waves
from dagmux.plan.model import FINISHED_STATES
from dagmux.report.history import Span
from dagmux.run.state import Entry, Run

Window = tuple[float, float]


class AheadFigures(Struct, frozen=True):
    """Times are in seconds."""

    started: int
    """The tasks that started on work which had not merged."""
    gained: float
    """The work that was done before its dependencies had merged, summed along the chain that has most."""
    redone: float
    """The work and the checks that a change beneath a task made necessary, summed over the tasks."""
    restacks: int
    reruns: int


def measure_ahead(
    run: Run, entries: Sequence[Entry], histories: Mapping[str, Sequence[Span]]
) -> AheadFigures | None:
    """None for a run in which no task has started ahead."""
    began: dict[str, float] = {}
    ended: dict[str, float] = {}
    for entry in entries:
        if entry.kind == "ahead" and entry.task in run.tasks:
            began.setdefault(entry.task, entry.time)
        elif entry.kind == "task" and entry.task and entry.data["state"] in FINISHED_STATES:
            ended.setdefault(entry.task, entry.time)
    if not began:
        return None
    repeats = _repeats(entries)
    gained: dict[str, float] = {}
    depth = waves(list(run.tasks.values()))
    for id in sorted(run.tasks, key=depth.__getitem__):
        needs = run.tasks[id].needs
        gained[id] = max((gained.get(need, 0) for need in needs), default=0)
        if id in began and run.progress[id].state != "skipped":
            is_open = (
                need for need in needs if need in ended or run.progress[need].state not in FINISHED_STATES
            )
            until = max((ended.get(need, float("inf")) for need in is_open), default=began[id])
            wasted = [(start, min(end, until)) for start, end in repeats.get(id, ())]
            gained[id] += _busy(histories[id], [(began[id], until)]) - _busy(histories[id], wasted)
    moves = [entry.data["reruns"] for entry in entries if entry.kind == "restack"]
    redone = sum(_busy(histories.get(id, ()), windows) for id, windows in repeats.items())
    return AheadFigures(
        len(began), round(max(gained.values()), 3), round(redone, 3), moves.count(False), sum(moves)
    )


def _repeats(entries: Sequence[Entry]) -> dict[str, list[Window]]:
    """For each task, the stretches from a restack until it is through its checks again, or stuck."""
    windows: dict[str, list[Window]] = {}
    states: dict[str, str] = {}
    since: dict[str, float] = {}
    for entry in entries:
        task = entry.task or ""
        # A task that is restacked on its way to its own rework repeats nothing.
        if entry.kind == "restack" and (entry.data["reruns"] or states.get(task) != "running"):
            since.setdefault(task, entry.time)
        elif entry.kind == "task":
            states[task] = entry.data["state"]
            if task in since and states[task] not in ("pending", "running", "checking"):
                windows.setdefault(task, []).append((since.pop(task), entry.time))
    for task, start in since.items():
        windows.setdefault(task, []).append((start, float("inf")))
    return windows


def _busy(history: Sequence[Span], windows: Iterable[Window]) -> float:
    """The seconds of work and checks that lie in these windows."""
    spans = [span for span in history if span.kind in ("working", "checking")]
    return sum(
        max(0, min(end, span.end) - max(start, span.start)) for start, end in windows for span in spans
    )
