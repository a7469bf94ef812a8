"""Snapshots of running workers, and the collisions that they foretell.

A snapshot costs a pass over the worktree, and a comparison a merge, so each has a time budget: with many
or large worktrees they come less often. The longest wait goes first, and a snapshot that is overdue
is taken whatever the budget says.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from dagmux.base.text import listing, plain
from dagmux.engine.integrate import conflicts
from dagmux.engine.job import RunJob, WorkerJob
from dagmux.engine.monitors.time_budget import TimeBudget
from dagmux.errors import DagmuxError
from dagmux.git.trees import differences
from dagmux.host.model import NoAnswer, Snapshot
from dagmux.plan.model import HOLDS_TERRITORY, STUCK, UNDER_WAY
from dagmux.run import events
from dagmux.run.evidence import Collision
from dagmux.run.places import LOCAL
from dagmux.run.query import ahead
from dagmux.run.state import Run, Worker

FIRST_SECONDS = 2
"""A worker's first snapshot comes this soon; the interval then doubles, up to `snapshot_seconds`."""
PATIENCE_SECONDS = 2
"""How long the other workers wait for one snapshot. A slower one goes on beside theirs."""
OVERDUE_SECONDS, OVERDUE_AT_ONCE = 40, 16
"""After this long without a snapshot a worker gets one, with this many under way at most."""


class Edits(NamedTuple):
    task: str
    snapshot: Snapshot
    paths: frozenset[str]
    base: str | None


class Editor(NamedTuple):
    run: str
    task: str

    def name_in(self, run: str) -> str:
        """A task of another run is named with that run. A session has one name for both."""
        return self.task if self.run in (run, self.task) else f"{self.run}/{self.task}"


Pair = tuple[Editor, Editor]


class Compared(NamedTuple):
    at: float
    commits: tuple[str, str] | None = None
    conflicts: tuple[str, ...] = ()


@dataclass
class Tracked:
    """This record holds the last look at one worker's worktree."""

    last_began: float
    interval: float = FIRST_SECONDS
    edits: Edits | None = None
    taking: threading.Thread | None = None
    left_out: frozenset[str] = frozenset()
    """The large files of which the operator has been told."""
    with_base: tuple[Edits, Compared] | None = None
    """How a session's edits would go with its base branch, to which others land meanwhile."""

    @property
    def is_taking(self) -> bool:
        return bool(self.taking and self.taking.is_alive())


class CollisionFinder:
    def __init__(self, emit: Callable[[str, events.Event], None]) -> None:
        self._emit = emit
        self._tracked: dict[tuple[str, str], Tracked] = {}
        self._compared: dict[Pair, Compared] = {}
        self._snapshots, self._comparisons = TimeBudget(), TimeBudget()

    @property
    def next_due(self) -> float:
        """When the next snapshot falls due, on the monotonic clock."""
        return min((one.last_began + one.interval for one in self._tracked.values()), default=math.inf)

    def look(self, runs: Sequence[RunJob]) -> None:
        if runs:
            named = {job.run.name: job for job in runs}
            pause = min(job.run.config.worktree.snapshot_seconds for job in runs)
            self._take_snapshots(named, pause)
            self._compare(named, pause)

    def _take_snapshots(self, runs: dict[str, RunJob], pause: float) -> None:
        now, before, due = time.monotonic(), self._tracked, []
        self._tracked = {}
        for name, job in runs.items():
            busy = {other.worker for other in job.run.jobs.values()}
            for worker in (worker for worker in job.run.workers.values() if _is_at_work(job.run, worker)):
                tracked = self._tracked[name, worker.id] = before.get((name, worker.id)) or Tracked(now)
                tracked.interval = min(tracked.interval, job.run.config.worktree.snapshot_seconds)
                is_free = not (worker.id in busy or tracked.is_taking or worker.place in job.run.head.absent)
                if is_free and tracked.last_began + tracked.interval <= now:
                    due.append((tracked, job, worker.id))
        due.sort(key=lambda one: one[0].last_began)
        # A snapshot on another machine costs this one little, and is all that is left if that one is lost.
        for one in [one for one in due if one[1].run.workers[one[2]].place != LOCAL]:
            due.remove(one)
            self._begin(*one)
        overdue = [one for one in due if now - one[0].last_began >= OVERDUE_SECONDS]
        room = OVERDUE_AT_ONCE - sum(tracked.is_taking for tracked in self._tracked.values())
        for one in overdue[: max(1, room)]:
            self._begin(*one)
        for one in self._snapshots.turns(() if overdue else due, pause):
            self._begin(*one).join(PATIENCE_SECONDS)

    def _begin(self, tracked: Tracked, job: RunJob, worker: str) -> threading.Thread:
        tracked.last_began, tracked.interval = time.monotonic(), 2 * tracked.interval
        own = WorkerJob(job.repo, job.run, job.hosts, worker)
        tracked.taking = threading.Thread(target=self._look_at, args=(own, tracked), daemon=True)
        tracked.taking.start()
        return tracked.taking

    def _look_at(self, job: WorkerJob, tracked: Tracked) -> None:
        self._snapshot(job, tracked)
        with suppress(DagmuxError, OSError):
            _compare_with_base(job, tracked)

    def _snapshot(self, job: WorkerJob, tracked: Tracked) -> None:
        # The worktree may be going; its task's own jobs report faults.
        with suppress(DagmuxError, OSError, NoAnswer):
            previous = tracked.edits.snapshot if tracked.edits else None
            snapshot, base = job.host.snapshot(job.spec, previous), job.progress.base
            if not snapshot or (tracked.edits and (snapshot, base) == (previous, tracked.edits.base)):
                return
            if new := sorted(set(snapshot.left_out) - tracked.left_out):
                tracked.left_out = tracked.left_out.union(new)
                text = (
                    f"snapshots leave out {plain(listing(new))}: untracked, and over "
                    f"{job.run.config.worktree.snapshot_megabytes:g} MB (worktree.snapshot_megabytes)"
                )
                self._emit(job.run.name, events.Warned(text, job.task.id))
            changed = differences(job.git, base, snapshot.commit) if base and base != snapshot.commit else []
            tracked.edits = Edits(job.task.id, snapshot, frozenset(one.path for one in changed), base)

    def _compare(self, runs: dict[str, RunJob], pause: float) -> None:
        now, pairs = time.monotonic(), self._pairs(runs)
        commits = {pair: (a.snapshot.commit, b.snapshot.commit) for pair, (a, b) in pairs.items()}
        known = self._compared = {pair: self._compared.get(pair) or Compared(now) for pair in pairs}
        due = (pair for pair in pairs if known[pair].commits != commits[pair])
        for pair in self._comparisons.turns(sorted(due, key=lambda pair: known[pair].at), pause):
            known[pair] = known[pair]._replace(at=now)
            with suppress(DagmuxError):
                paths = conflicts.predict(runs[pair[0].run], *commits[pair])
                if pair[0].run != pair[1].run:  # Two runs also differ in what each has merged or landed.
                    paths = tuple(path for path in paths if all(path in one.paths for one in pairs[pair]))
                known[pair] = Compared(now, commits[pair], paths)
        found: dict[str, list[Collision]] = {name: [] for name in runs}
        for pair, compared in sorted(known.items()):
            for name in {one.run for one in pair} if compared.conflicts else ():
                first, second = (one.name_in(name) for one in pair)
                found[name].append(Collision((first, second), tuple(map(plain, compared.conflicts))))
        for (name, _), tracked in self._tracked.items():
            if paths := _conflicts_with_base(runs[name].run, tracked):
                found[name].append(Collision((name, runs[name].run.setup.base), paths))
        for name, collisions in found.items():
            if tuple(collisions) != runs[name].run.head.collisions:
                self._emit(name, events.Collided(tuple(collisions)))

    def _pairs(self, runs: dict[str, RunJob]) -> dict[Pair, tuple[Edits, Edits]]:
        """The edits of every two tasks that have changed the same path, in runs that share a base."""
        editors: dict[tuple[str, str], list[tuple[Editor, Edits]]] = {}
        for (name, _), tracked in self._tracked.items():
            run, edits = runs[name].run, tracked.edits
            if edits and run.progress[edits.task].state in HOLDS_TERRITORY:
                is_outdated = run.is_session and edits.base != run.progress[edits.task].base
                for path in () if run.tasks[edits.task].candidate or is_outdated else edits.paths:
                    editors.setdefault((run.setup.base, path), []).append((Editor(name, edits.task), edits))
        return {
            (a, b): (edits_of_a, edits_of_b)
            for some in editors.values()
            for (a, edits_of_a), (b, edits_of_b) in combinations(some, 2)
            if a.run != b.run or not ahead.share_a_stack(runs[a.run].run, a.task, b.task)
        }


def _compare_with_base(job: WorkerJob, tracked: Tracked) -> None:
    """Try a session's edits on its base branch, as a landing would."""
    run, edits, last = job.run, tracked.edits, tracked.with_base
    if not (run.head.session and edits and edits.paths) or run.head.pull_requests:
        tracked.with_base = None
        return
    tip = job.git.base_commit(run.setup.base)
    commits = (tip, edits.snapshot.commit)
    if last and (last[0], last[1].commits) == (edits, commits):
        return
    # Edits on top of commits that the base lacks would seem to conflict with it, and may not.
    is_comparable = tip != edits.base and job.git.contains(tip, run.head.session.history)
    paths = conflicts.predict(job, *commits, edits.base) if is_comparable else ()
    tracked.with_base = edits, Compared(time.monotonic(), commits, tuple(map(plain, paths)))


def _conflicts_with_base(run: Run, tracked: Tracked) -> tuple[str, ...]:
    """A finding is out of date once the session has landed or caught up."""
    if (last := tracked.with_base) is None:
        return ()
    edits, compared = last
    return compared.conflicts if edits.base == run.progress[edits.task].base else ()


def _is_at_work(run: Run, worker: Worker) -> bool:
    return not (worker.checker or worker.retired) and run.progress[worker.task].state in UNDER_WAY | STUCK
