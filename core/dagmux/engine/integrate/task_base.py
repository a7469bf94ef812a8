"""The commit from which a task's own change starts, and what that holds beyond the run."""

from dagmux.engine.job import RunJob, WorkerJob
from dagmux.git import refs
from dagmux.git.trees import differences
from dagmux.merge import task_base
from dagmux.merge.commits import MergedCommits


def search_in(job: RunJob, tip: str) -> task_base.Search:
    return task_base.Search(
        job.git, job.run.config.merge, job.paths.folder / "drivers", job.run.setup.base, tip
    )


def find(job: WorkerJob, head: str) -> str:
    """Return the base of the worker's commit `head`. This changes no branch and no file."""
    run, progress = job.run, job.progress
    base = task_base.find(search_in(job, job.spec.tip), head, run.known_base(job.task.id))
    if base not in (progress.base, job.spec.tip):
        refs.keep(job.git, run.name, base)
    return base


def newer_commits(job: RunJob, task: str, tip: str) -> list[str]:
    """The newest commits of the base branch that the task's worker has taken in, and that `tip` lacks."""
    git, name, start = job.git, job.run.setup.base, job.run.progress[task].base
    local = git.resolve(f"refs/heads/{name}")
    if not (job.run.lands_diffs and start and local) or git.contains(tip, start):
        return []
    # A remote's copy counts only where it is ahead, since otherwise it may hold what a rewrite has dropped.
    # A session's own landings put its base ahead too, so there every copy counts.
    copies = task_base.base_branches(git, name)
    newer = [one for one in copies if job.run.is_session or git.contains(one, local)]
    shared = git.run("merge-base", "--all", start, *newer).text.split()
    return [commit for commit in shared if not git.contains(tip, commit)]


def lacking(job: RunJob, task: str, onto: str, merged: MergedCommits) -> tuple[str, ...]:
    """The files in which the task's change cannot apply as reviewed, since `onto` lacks those newer commits.

    git sees no conflict where the task removes what they add. That would come back along with them.
    """
    git, theirs = job.git, set[str]()
    for commit in newer_commits(job, task, onto):
        theirs.update(one.path for one in differences(git, git.out("merge-base", onto, commit), commit))
    applied = {one[:4] for one in differences(git, onto, merged.tree)} if theirs else set()
    return tuple(
        one.path
        for one in job.run.progress[task].changes
        if one.path in theirs
        and (one.path in merged.conflicts or (one.path, one.status, one.added, one.removed) not in applied)
    )
