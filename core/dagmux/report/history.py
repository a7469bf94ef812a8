"""Where a run's time went, worked out from its event log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dagmux.plan.model import FINISHED_STATES, LETS_DEPENDENTS_START, LOCKING
from dagmux.run.state import FINISHED, Entry, Run

SpanKind = Literal["working", "checking", "merging", "slot", "lock", "operator", "limit"]

BUSY: tuple[SpanKind, ...] = ("working", "checking", "merging")
WAITS: tuple[SpanKind, ...] = ("slot", "lock", "operator", "limit")
"""`slot` is all the time in which a task's dependencies were met and it had not been dispatched, unless
another task held one of its own `locks`."""

_BY_STATE: dict[str, SpanKind] = {
    "running": "working",
    "checking": "checking",
    "approved": "merging",
    **dict.fromkeys(("plan_ready", "review", "failed", "blocked", "partial"), "operator"),
}


class Span(NamedTuple):
    """A stretch of one task's history, in seconds since the epoch."""

    start: float
    end: float
    kind: SpanKind

    @property
    def seconds(self) -> float:
        return self.end - self.start


class LockTotal(NamedTuple):
    name: str
    taken: int
    waited: float
    """Seconds, summed over all who queued."""
    held: float


class Contest(NamedTuple):
    """A file that several tasks wanted."""

    path: str
    tasks: tuple[str, ...]
    conflicts: int
    """How often git alone could not merge it."""
    collisions: int
    """How often two tasks in flight were seen to be heading for a conflict in it."""


def spans(run: Run, entries: Sequence[Entry], now: float) -> dict[str, list[Span]]:
    """Each task's history so far, in order and without overlaps. Waiting for a dependency is a gap."""
    return {id: history.spans for id, history in _replay(run, entries, now).items()}


def _replay(run: Run, entries: Sequence[Entry], now: float) -> dict[str, "_TaskHistory"]:
    if run.state in FINISHED and entries:
        now = min(now, run.head.ended or entries[-1].time)
    histories = {id: _TaskHistory(set(task.needs), task.locks) for id, task in run.tasks.items()}
    lockers = [history for history in histories.values() if history.locks]
    holders: Counter[str] = Counter()
    waiting_for: dict[str, list[_TaskHistory]] = {id: [] for id in histories}
    for history in histories.values():
        history.needs &= histories.keys()
        for need in history.needs:
            waiting_for[need].append(history)
    for entry in entries:
        for id in histories.keys() & entry.data.get("added", ()):
            histories[id].exists = False
    moved = {entry.task for entry in entries if entry.kind == "task"}
    for id in histories.keys() - moved:
        histories[id].state = run.progress[id].state

    dispatching = False
    for entry in entries:
        touched: Iterable[_TaskHistory] = ()
        if entry.kind == "run":
            was, dispatching = dispatching, entry.data.get("state") not in ("proposed", "paused", "aborted")
            touched = histories.values() if was != dispatching else ()
        elif entry.kind == "graph":
            touched = [histories[id] for id in histories.keys() & entry.data.get("added", ())]
            for history in touched:
                history.exists = True
        elif entry.task in histories:
            history = histories[entry.task]
            held = history.state in LOCKING
            history.apply(entry, min(entry.time, now))
            touched = [history, *waiting_for[entry.task]] if entry.kind == "task" else [history]
            if history.locks and held != (history.state in LOCKING):
                holders.update(dict.fromkeys(history.locks, -1 if held else 1))
                touched = [*touched, *(other for other in lockers if other.state == "pending")]
        for history in touched:
            history.switch_to(history.kind_now(histories, dispatching, holders), min(entry.time, now))
    for history in histories.values():
        history.switch_to(None, now)
        history.count(now)
    return histories


def lock_totals(run: Run, entries: Sequence[Entry], now: float) -> list[LockTotal]:
    """Every lock that a command or a task has used, the one most waited for first."""
    totals: dict[str, LockTotal] = {}

    def add(name: str, taken: int = 0, waited: float = 0, held: float = 0) -> None:
        known = totals.get(name) or LockTotal(name, 0, 0, 0)
        totals[name] = LockTotal(name, known.taken + taken, known.waited + waited, known.held + held)

    for data in (entry.data for entry in entries if entry.kind == "lock"):
        waited = data.get("waited", 0)
        if data["phase"] == "holding":
            add(data["name"], taken=1, waited=waited)
        elif data["phase"] in ("released", "killed"):
            # A command's `seconds` run from when it asked, so they include its wait.
            add(data["name"], held=max(0, data.get("seconds", 0) - waited))
        else:
            add(data["name"])
    if any(task.locks for task in run.tasks.values()):
        for history in _replay(run, entries, now).values():
            for name in history.locks if history.taken or history.lock_wait else ():
                add(name, history.taken, history.lock_wait, history.held)
    return sorted(totals.values(), key=lambda total: (-total.waited, total.name))


def contested_files(run: Run, entries: Iterable[Entry]) -> list[Contest]:
    """The files that several tasks changed or that conflicted, the most fought over first."""
    tasks: dict[str, dict[str, None]] = {}
    conflicts: dict[str, int] = {}
    collisions: dict[str, int] = {}
    for id, progress in run.progress.items():
        for change in progress.changes:
            tasks.setdefault(change.path, {})[id] = None
    for entry in entries:
        if entry.kind in ("conflict", "merge", "collision"):
            counts = collisions if entry.kind == "collision" else conflicts
            involved = entry.data.get("tasks") or ([entry.task] if entry.task else [])
            for path in entry.data.get("paths", ()):
                counts[path] = counts.get(path, 0) + 1
                tasks.setdefault(path, {}).update(dict.fromkeys(involved))
    found = (Contest(p, tuple(ids), conflicts.get(p, 0), collisions.get(p, 0)) for p, ids in tasks.items())
    contested = [one for one in found if len(one.tasks) > 1 or one.conflicts]
    return sorted(contested, key=lambda one: (-one.conflicts, -one.collisions, -len(one.tasks), one.path))


@dataclass
class _TaskHistory:
    """One task, as the log is played back."""

    needs: set[str]
    locks: tuple[str, ...]
    exists: bool = True
    state: str = "pending"
    limited: bool = False
    started_ahead: bool = False
    asking: set[str] = field(default_factory=set)
    """The task's open decisions, which include the pieces that it has proposed."""
    queued_for: set[str] = field(default_factory=set)
    kind: SpanKind | None = None
    since: float = 0
    spans: list[Span] = field(default_factory=list)
    taken: int = 0
    held: float = 0
    lock_wait: float = 0
    """How often it took its own `locks`, how long it held them, and how long they kept it from starting."""
    counted: float = 0

    def count(self, time: float) -> None:
        if self.state in LOCKING:
            self.held += max(0, time - self.counted)
        self.counted = time

    def apply(self, entry: Entry, time: float) -> None:
        if entry.kind == "task":
            if self.state == "pending":
                self.switch_to(None, time)
            self.count(time)
            if self.state not in LOCKING and entry.data["state"] in LOCKING:
                self.taken += 1
            self.state, self.limited = entry.data["state"], False
            self.queued_for.clear()
        elif entry.kind == "ahead":
            self.started_ahead = True
        elif entry.kind == "activity":
            self.limited = entry.data["activity"] == "limited"
        elif entry.kind == "lock" and entry.data["phase"] == "waiting":
            self.queued_for.add(entry.data["name"])
        elif entry.kind == "lock":
            self.queued_for.discard(entry.data["name"])
        elif entry.kind == "decision":
            self.asking.add(entry.data["id"])
        elif entry.kind == "decided":
            self.asking.discard(entry.data["id"])

    def kind_now(
        self, histories: dict[str, "_TaskHistory"], dispatching: bool, holders: Counter[str]
    ) -> SpanKind | None:
        if self.state == "pending":
            ready = (
                dispatching
                and self.exists
                and all(histories[n].state in LETS_DEPENDENTS_START for n in self.needs)
            )
            if not ready:
                return None
            return "lock" if any(holders[name] > 0 for name in self.locks) else "slot"
        if self.state in FINISHED_STATES:
            return None
        is_held = self.state == "approved" and self.started_ahead and not self.asking
        if is_held and any(histories[n].state not in (*FINISHED_STATES, "approved") for n in self.needs):
            return None
        if self.limited:
            return "limit"
        if self.queued_for:
            return "lock"
        return "operator" if self.asking and self.state != "checking" else _BY_STATE[self.state]

    def switch_to(self, kind: SpanKind | None, time: float) -> None:
        """End the present span, unless it goes on as `kind`. The clock may have been set back."""
        if kind == self.kind:
            return
        time = max(time, self.since)
        if (self.kind, self.state) == ("lock", "pending"):
            self.lock_wait += time - self.since
        if self.kind and time > self.since:
            last = self.spans[-1] if self.spans else None
            goes_on = last and (last.end, last.kind) == (self.since, self.kind)
            self.spans.append(Span(self.spans.pop().start if goes_on else self.since, time, self.kind))
        self.kind, self.since = kind, time
