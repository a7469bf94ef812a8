"""Clearing away what a killed engine or worker left half done. The jobs themselves are simply repeated."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dagmux.base.text import slug
from dagmux.engine import processes
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError
from dagmux.git import stale
from dagmux.git.trees import git_dir
from dagmux.locks import keeper
from dagmux.repo import Repo
from dagmux.run.state import Run, Worker


def clear(repo: Repo, run: Run) -> None:
    for job in run.jobs.values():
        processes.end("DAGMUX_JOB", Context(repo, run, job.lane, job.id).mark)
    for worker in run.workers.values():
        if not worker.locks:
            keeper.release(repo.run(run.name).mailbox(worker.id))
    unlock(repo, run, run.workers.values())


def unlock(repo: Repo, run: Run, workers: Iterable[Worker]) -> None:
    """Remove git's stale locks on the run's refs and in these workers' worktrees."""
    refs, name = repo.common / "refs", slug(run.name)
    locks = [*refs.glob(f"heads/dagmux/{name}/**/*.lock"), *refs.glob(f"dagmux/*/{name}/*.lock")]
    for worker in workers:
        with suppress(DagmuxError):
            own = git_dir(Path(worker.worktree))
            locks += [*own.glob("*.lock"), *own.glob("reftable/*.lock")]
    stale.remove([*locks, repo.common / "packed-refs.lock", *repo.common.glob("reftable/*.lock")])
