"""The figures of a report. These structs are also its JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from dagmux.plan.model import STUCK, TaskState
from dagmux.report.ahead import AheadFigures, measure_ahead
from dagmux.report.history import BUSY, WAITS, Span, SpanKind, contested_files, lock_totals, spans
from dagmux.run.query.scheduling import spent
from dagmux.run.state import Entry, Run, RunState


class Stretch(Struct, frozen=True):
    """In seconds from the start of the run."""

    start: float
    end: float
    kind: SpanKind


class TaskFigures(Struct, frozen=True):
    id: str
    title: str
    state: TaskState
    deps: tuple[str, ...]
    attempts: int
    rung: str | None
    tokens: int
    cost: float | None
    seconds: dict[SpanKind, float]
    spans: list[Stretch]


class LockFigures(Struct, frozen=True):
    name: str
    taken: int
    waited: float
    held: float


class FileFigures(Struct, frozen=True):
    path: str
    tasks: tuple[str, ...]
    conflicts: int


class Report(Struct, frozen=True):
    """Times are in seconds, and rates are shares of the tasks that were started."""

    run: str
    state: RunState
    total: int
    merged: int
    started: int
    failure_rate: float
    """Tasks that were failed, blocked or partial at some time."""
    rework_rate: float
    """Tasks that were sent back at least once."""
    sent_back: dict[str, int]
    elapsed: float
    active: float
    """The part of `elapsed` in which some task was at work, being checked or being merged."""
    serial: float
    """What the same work, checks and merges take one after another."""
    speedup: float | None
    """`serial` over `active`. Time in which all waited for the operator counts on neither side."""
    waiting: dict[SpanKind, float]
    """Summed over the tasks."""
    merges_by_rung: dict[str, int]
    gate_runs: int
    red_gate_runs: int
    flaky_gate_runs: int
    """The red runs whose content passed afterwards."""
    tokens: int
    cost: float | None
    locks: list[LockFigures]
    contested_files: list[FileFigures]
    tasks: list[TaskFigures]
    ahead: AheadFigures | None = None


def measure(run: Run, entries: Sequence[Entry], now: float) -> Report:
    histories = spans(run, entries, now)
    every = [span for history in histories.values() for span in history]
    origin = min((span.start for span in every), default=now)
    tasks = [_task(run, id, history, origin) for id, history in histories.items()]

    moves = [(entry.task, entry.data["state"]) for entry in entries if entry.kind == "task"]
    returns = [entry for entry in entries if entry.kind == "sent_back" and entry.data["cause"] != "round"]
    failed = {task for task, state in moves if state in STUCK}
    started = failed | {task for task, state in moves if state == "running"}
    gates = [entry.data for entry in entries if entry.kind == "gate"]

    active = _covered(span for span in every if span.kind in BUSY)
    # Tasks share the merge queue's time, so it counts once.
    serial = (
        _sum(every, "working") + _sum(every, "checking") + _covered(s for s in every if s.kind == "merging")
    )
    usage = spent(run)
    return Report(
        run=run.name,
        state=run.state,
        total=len(tasks),
        merged=sum(task.state == "merged" for task in tasks),
        started=len(started),
        failure_rate=round(len(failed) / (len(started) or 1), 4),
        rework_rate=round(len({entry.task for entry in returns}) / (len(started) or 1), 4),
        sent_back=dict(Counter(entry.data["cause"] for entry in returns)),
        elapsed=round(max((span.end for span in every), default=origin) - origin, 3),
        active=round(active, 3),
        serial=round(serial, 3),
        speedup=round(serial / active, 2) if active else None,
        waiting={kind: _sum(every, kind) for kind in WAITS},
        merges_by_rung=dict(Counter(task.rung for task in tasks if task.rung and task.state == "merged")),
        gate_runs=len(gates),
        red_gate_runs=sum(not ran["passed"] for ran in gates),
        flaky_gate_runs=sum(ran.get("flaky", False) for ran in gates),
        tokens=usage.tokens,
        cost=usage.cost,
        locks=[
            LockFigures(k.name, k.taken, round(k.waited, 3), round(k.held, 3))
            for k in lock_totals(run, entries, now)
        ],
        contested_files=[FileFigures(f.path, f.tasks, f.conflicts) for f in contested_files(run, entries)],
        tasks=tasks,
        ahead=measure_ahead(run, entries, histories),
    )


def _task(run: Run, id: str, history: Sequence[Span], origin: float) -> TaskFigures:
    task, progress = run.tasks[id], run.progress[id]
    return TaskFigures(
        id=id,
        title=task.title,
        state=progress.state,
        deps=task.needs,
        attempts=progress.attempt if any(span.kind in BUSY for span in history) else 0,
        rung=progress.rung or None,
        tokens=progress.spent.tokens,
        cost=progress.spent.cost,
        seconds={kind: _sum(history, kind) for kind in BUSY + WAITS},
        spans=[Stretch(round(s.start - origin, 3), round(s.end - origin, 3), s.kind) for s in history],
    )


def _sum(history: Iterable[Span], kind: SpanKind) -> float:
    return round(sum(span.seconds for span in history if span.kind == kind), 3)


def _covered(overlapping: Iterable[Span]) -> float:
    """The seconds that lie in at least one span."""
    total, reached = 0.0, 0.0
    for span in sorted(overlapping):
        total += max(0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return total
