"""Clearing away what a killed engine or worker left half done. The jobs themselves are simply repeated."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from dagmux.errors import DagmuxError
from dagmux.git import stale
from dagmux.git.trees import git_dir
from dagmux.host.local import processes
from dagmux.host.local.worktree import Site
from dagmux.host.model import WorkerSpec
from dagmux.locks import keeper


def recover(site: Site, jobs: Iterable[str], workers: Sequence[WorkerSpec]) -> None:
    for job in jobs:
        processes.end(site.paths, "DAGMUX_JOB", site.job_mark(job))
    for worker in workers:
        if not worker.locks:
            keeper.release(site.paths.mailbox(worker.id))
    remove_git_locks(site, [worker.id for worker in workers])


def remove_git_locks(site: Site, workers: Iterable[str]) -> None:
    """Remove git's stale locks on the run's refs and in these workers' worktrees."""
    locks = stale.ref_locks(site.repo.common, site.run)
    for worker in workers:
        with suppress(DagmuxError):
            own = git_dir(site.paths.trees / worker)
            locks += [*own.glob("*.lock"), *own.glob("reftable/*.lock")]
    stale.remove(site.repo.common, locks)
