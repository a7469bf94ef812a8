"""Clearing away what an engine that was killed left half done. The jobs themselves are simply repeated."""

import time
from contextlib import suppress
from pathlib import Path

from dagmux.engine import processes
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError
from dagmux.git.trees import git_dir
from dagmux.locks import keeper
from dagmux.repo import Repo
from dagmux.run.state import Run
from dagmux.text import slug

SETTLE_SECONDS = 2
"""How long a git command that outlived its engine has to finish, before its lock file counts as stale."""


def clear(repo: Repo, run: Run) -> None:
    for job in run.jobs.values():
        processes.end("DAGMUX_JOB", Context(repo, run, job.lane, job.id).mark)
    paths, name = repo.run(run.name), slug(run.name)
    refs = repo.common / "refs"
    locks = [*refs.glob(f"heads/dagmux/{name}/**/*.lock"), *refs.glob(f"dagmux/*/{name}/*.lock")]
    lanes = {job.lane for job in run.jobs.values()}
    for worker in run.workers.values():
        running = processes.is_running(paths.private(worker.id), paths.mailbox(worker.id), worker.launch)
        if worker.id in lanes or not running:
            with suppress(DagmuxError):
                locks += git_dir(Path(worker.worktree)).glob("*.lock")
        if not worker.locks:
            keeper.release(paths.mailbox(worker.id))
    before = {lock: _identity(lock) for lock in locks}
    deadline = time.monotonic() + SETTLE_SECONDS
    while (
        stale := [lock for lock in before if before[lock] == _identity(lock) != 0]
    ) and time.monotonic() < deadline:
        time.sleep(0.05)
    for lock in stale:
        lock.unlink(missing_ok=True)


def _identity(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return 0
