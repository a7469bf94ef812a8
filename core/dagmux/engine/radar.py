"""Snapshots of running workers, and the collisions that they foretell.

A snapshot costs a pass over the worktree, so the time that they take is rationed: with many or
large worktrees they come less often, and the machine is never kept busy with them.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from dagmux.engine import rescue
from dagmux.engine.context import Context
from dagmux.engine.ladder import combine
from dagmux.errors import DagmuxError
from dagmux.git import trees, worktrees
from dagmux.plan.model import IN_FLIGHT, STUCK
from dagmux.repo import Repo
from dagmux.run.evidence import Collision
from dagmux.run.state import Run, Worker
from dagmux.text import plain

SHARE, BURST_SECONDS = 0.005, 0.75
"""The share of wall time that is spent here in the long run, and how much may be spent at once."""
PAUSE_AT_MOST = 15
"""However slow a pass was, the next snapshot comes within this many seconds."""
FIRST_SECONDS = 2
"""A worker's first snapshot comes this soon; the interval then doubles, up to `snapshot_seconds`."""


class Seen(NamedTuple):
    at: float
    interval: float
    task: str = ""
    content: str = ""
    commit: str = ""
    paths: frozenset[str] = frozenset()


class Radar:
    def __init__(self, repo: Repo, collided: Callable[[str, tuple[Collision, ...]], None]) -> None:
        self._repo = repo
        self._collided = collided
        self._seen: dict[tuple[str, str], Seen] = {}
        self._conflicts: dict[tuple[str, str], tuple[str, ...]] = {}
        self._credit, self._credited = BURST_SECONDS, time.monotonic()

    def look(self, runs: Sequence[Run]) -> None:
        now = time.monotonic()
        self._credit = min(BURST_SECONDS, self._credit + (now - self._credited) * SHARE)
        self._credited = now
        watched = {
            (run.name, w.id): (run, w) for run in runs for w in run.workers.values() if _is_at_work(run, w)
        }
        self._seen = {key: self._seen.get(key) or Seen(now, FIRST_SECONDS) for key in watched}
        for key in sorted(watched, key=lambda key: self._seen[key].at):
            run, worker = watched[key]
            interval = min(self._seen[key].interval, run.config.worktree.snapshot_seconds)
            busy = any(job.lane == worker.id for job in run.jobs.values())
            if self._in_credit(now) and self._seen[key].at + interval <= now and not busy:
                self._seen[key] = self._seen[key]._replace(at=now, interval=2 * interval)
                with suppress(
                    DagmuxError, OSError
                ):  # The worktree may be going; its task's own jobs report faults.
                    self._seen[key] = self._snapshot(Context(self._repo, run, worker.id), self._seen[key])
        for run in runs:
            if (collisions := self._collisions(run, now)) != run.head.collisions:
                self._collided(run.name, collisions)
        self._credit = max(self._credit - (time.monotonic() - now), -SHARE * PAUSE_AT_MOST)

    def _in_credit(self, since: float) -> bool:
        return time.monotonic() - since < self._credit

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

    def _collisions(self, run: Run, since: float) -> tuple[Collision, ...]:
        editors: dict[str, list[Seen]] = {}
        for (name, _), seen in self._seen.items():
            if name == run.name and seen.paths and run.progress[seen.task].state in IN_FLIGHT:
                for path in seen.paths if not run.tasks[seen.task].candidate else ():
                    editors.setdefault(path, []).append(seen)
        pairs = {
            (a.task, b.task): (a.commit, b.commit)
            for some in editors.values()
            for a, b in combinations(some, 2)
        }
        context, found = Context(self._repo, run, "(radar)"), []
        earlier = {collision.tasks: collision.paths for collision in run.head.collisions}
        for tasks, commits in sorted(pairs.items()):
            if commits not in self._conflicts and self._in_credit(since):
                with suppress(DagmuxError):
                    self._conflicts[commits] = combine(context, *commits, regenerate=False).conflicts
            if paths := self._conflicts.get(commits, earlier.get(tasks)):
                found.append(Collision(tasks, tuple(map(plain, paths))))
        return tuple(found)


def _is_at_work(run: Run, worker: Worker) -> bool:
    return not (worker.checker or worker.retired) and run.progress[worker.task].state in IN_FLIGHT | STUCK
