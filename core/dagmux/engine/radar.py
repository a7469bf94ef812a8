"""Snapshots of running workers, and the collisions that they foretell.

A snapshot costs a pass over the worktree, and a comparison a merge, so both are rationed: with many or
large worktrees they come less often. Each has its own ration, in which the longest wait goes first,
so that none is put off for ever.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from dagmux.base.text import plain
from dagmux.engine import rescue
from dagmux.engine.context import Context
from dagmux.engine.ladder import combine
from dagmux.engine.ration import Ration
from dagmux.errors import DagmuxError
from dagmux.git import trees, worktrees
from dagmux.plan.model import IN_FLIGHT, STUCK
from dagmux.repo import Repo
from dagmux.run.evidence import Collision
from dagmux.run.state import Run, Worker

FIRST_SECONDS = 2
"""A worker's first snapshot comes this soon; the interval then doubles, up to `snapshot_seconds`."""


class Seen(NamedTuple):
    at: float
    interval: float
    task: str = ""
    content: str = ""
    commit: str = ""
    paths: frozenset[str] = frozenset()


class Compared(NamedTuple):
    at: float
    commits: tuple[str, str] | None = None
    conflicts: tuple[str, ...] = ()


class Radar:
    def __init__(self, repo: Repo, collided: Callable[[str, tuple[Collision, ...]], None]) -> None:
        self._repo = repo
        self._collided = collided
        self._seen: dict[tuple[str, str], Seen] = {}
        self._compared: dict[tuple[str, str, str], Compared] = {}
        self._snapshots, self._comparisons = Ration(), Ration()

    def look(self, runs: Sequence[Run]) -> None:
        if runs:
            named = {run.name: run for run in runs}
            pause = min(run.config.worktree.snapshot_seconds for run in runs)
            self._take_snapshots(named, pause)
            self._compare(named, pause)

    def _take_snapshots(self, runs: dict[str, Run], pause: float) -> None:
        now = time.monotonic()
        watched = [
            (name, w.id) for name, run in runs.items() for w in run.workers.values() if _is_at_work(run, w)
        ]
        self._seen = {key: self._seen.get(key) or Seen(now, FIRST_SECONDS) for key in watched}
        busy = {(name, job.lane) for name, run in runs.items() for job in run.jobs.values()}
        intervals = {
            key: min(seen.interval, runs[key[0]].config.worktree.snapshot_seconds)
            for key, seen in self._seen.items()
        }
        due = (key for key in watched if key not in busy and self._seen[key].at + intervals[key] <= now)
        for key in self._snapshots.turns(sorted(due, key=lambda key: self._seen[key].at), pause):
            self._seen[key] = self._seen[key]._replace(at=now, interval=2 * intervals[key])
            # The worktree may be going; its task's own jobs report faults.
            with suppress(DagmuxError, OSError):
                self._seen[key] = self._snapshot(Context(self._repo, runs[key[0]], key[1]), self._seen[key])

    def _snapshot(self, context: Context, before: Seen) -> Seen:
        git, state = context.local, worktrees.state(context.local)
        tree = trees.snapshot(git, rescue.not_work(context)) if state.changed else ""
        if (content := f"{state.head}:{tree}") == before.content or not state.head:
            return before
        commit = rescue.commit_snapshot(context, tree, state.head) if tree else state.head
        paths: frozenset[str] = frozenset()
        if (base := context.progress.base) and commit != base:
            rescue.note_snapshot(context, commit)
            paths = frozenset(one.path for one in trees.differences(git, base, commit))
        return before._replace(task=context.worker.task, content=content, commit=commit, paths=paths)

    def _compare(self, runs: dict[str, Run], pause: float) -> None:
        now = time.monotonic()
        pairs = {(name, *ids): two for name, run in runs.items() for ids, two in self._pairs(run).items()}
        known = self._compared = {key: self._compared.get(key) or Compared(now) for key in pairs}
        due = (key for key, commits in pairs.items() if known[key].commits != commits)
        for key in self._comparisons.turns(sorted(due, key=lambda key: known[key].at), pause):
            context, commits = Context(self._repo, runs[key[0]], "(radar)"), pairs[key]
            known[key] = known[key]._replace(at=now)
            with suppress(DagmuxError):
                known[key] = Compared(now, commits, combine(context, *commits, regenerate=False).conflicts)
        found: dict[str, list[Collision]] = {name: [] for name in runs}
        for (name, a, b), compared in sorted(known.items()):
            if compared.conflicts:
                found[name].append(Collision((a, b), tuple(map(plain, compared.conflicts))))
        for name, collisions in found.items():
            if tuple(collisions) != runs[name].head.collisions:
                self._collided(name, tuple(collisions))

    def _pairs(self, run: Run) -> dict[tuple[str, str], tuple[str, str]]:
        """The snapshots of every two tasks that have changed the same path."""
        editors: dict[str, list[Seen]] = {}
        for (name, _), seen in self._seen.items():
            if name == run.name and seen.paths and run.progress[seen.task].state in IN_FLIGHT:
                for path in seen.paths if not run.tasks[seen.task].candidate else ():
                    editors.setdefault(path, []).append(seen)
        return {
            (a.task, b.task): (a.commit, b.commit)
            for some in editors.values()
            for a, b in combinations(some, 2)
        }


def _is_at_work(run: Run, worker: Worker) -> bool:
    return not (worker.checker or worker.retired) and run.progress[worker.task].state in IN_FLIGHT | STUCK
