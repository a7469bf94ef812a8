"""The commit from which a task's own change starts, and what that holds beyond the run."""

from dagmux.engine.job import RunJob, WorkerJob
from dagmux.git import refs
from dagmux.merge import task_base


def search_in(job: RunJob, tip: str) -> task_base.Search:
    return task_base.Search(
        job.git, job.run.config.merge, job.paths.folder / "drivers", job.run.setup.base, tip
    )


def find(job: WorkerJob, head: str) -> str:
    """Return the base of the worker's commit `head`. This changes no branch and no file."""
    run, progress = job.run, job.progress
    task = task_base.Task(
        progress.base, progress.earlier_base, progress.branch, run.lands_diffs, progress.merge
    )
    base = task_base.find(search_in(job, job.spec.tip), head, task)
    if base not in (progress.base, job.spec.tip):
        refs.keep(job.git, run.name, base)
    return base


def is_ahead_of(job: RunJob, task: str, tip: str) -> bool:
    """Whether the task's worker has taken in commits of the base branch that `tip` lacks."""
    git, name, start = job.git, job.run.setup.base, job.run.progress[task].base
    local = git.resolve(f"refs/heads/{name}")
    if not (job.run.lands_diffs and start and local) or git.contains(tip, start):
        return False
    # A remote's copy counts only where it is ahead, since otherwise it may hold what a rewrite has dropped.
    newer = [one for one in task_base.base_branches(git, name) if git.contains(one, local)]
    shared = git.run("merge-base", "--all", start, *newer).text.split()
    return not all(git.contains(tip, commit) for commit in shared)
