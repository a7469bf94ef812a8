"""Removing what is left of an old run, once the base holds all its work."""

from dagmux.base import folders
from dagmux.base.text import slug
from dagmux.engine.integrate import pull_requests
from dagmux.engine.job import RunJob
from dagmux.engine.jobs import branches
from dagmux.errors import DagmuxError, Refused
from dagmux.git import refs
from dagmux.git.trees import LITERAL, merge_trees

MAX_PATHS, MAX_COMMITS = 500, 200
"""A run that was squashed is looked for in this many commits of the base, by this many of its files."""
KEPT = ("ignored",)
"""These folders of a run outlast it: they hold the ignored files that were saved from its worktrees."""


def remove_remains(job: RunJob) -> int:
    """Delete the run's branches and files, and return the bytes freed. `Refused` says why it must stay."""
    run, git = job.run, job.git
    if run.is_session:
        raise Refused("it is a session, which can be resumed")
    if run.workers or run.head.trials or run.head.untidy or run.head.unclosed:
        raise Refused(f"it still has worktrees (`dagmux clean --run {run.name}` removes them)")
    prefix = f"refs/heads/dagmux/{slug(run.name)}"
    tip = git.resolve(f"refs/heads/{run.integration}") or git.resolve(f"{run.head.tip}^{{commit}}")
    if tip and not _base_holds(job, tip):
        raise Refused(f"{run.setup.base} does not hold its work")
    for url in run.head.pull_requests:
        try:
            is_open = pull_requests.is_open(git, url)
        except (DagmuxError, OSError):
            raise Refused(f"gh cannot tell whether its pull request {url} is open") from None
        if is_open:
            raise Refused(f"its pull request {url} is open")
    branches.delete_finished(job, (), force=False, base_holds_all=True)
    if git.out("for-each-ref", "--count=1", prefix):
        raise Refused("one of its branches holds unmerged commits, or is checked out")
    refs.release(git, run.name)

    own = [path for path in job.paths.folder.glob("*") if path.name not in KEPT]
    freed = 0
    for path in (*own, job.paths.mail):
        freed += folders.size(path)
        if problem := folders.remove(path):
            raise Refused(problem)
    if job.paths.folder.exists() and not any(job.paths.folder.iterdir()):
        job.paths.folder.rmdir()
    return freed


def _base_holds(job: RunJob, tip: str) -> bool:
    """Whether the base has the commit, or had its change at some time, as after a squash or a rebase.

    This is stricter than `run_commits.unlanded`, which passes over merge commits and over what a rewritten
    base has dropped. The branch that is about to be deleted may hold the only copy of those.
    """
    git = job.git
    if not (base := git.resolve(f"refs/heads/{job.run.setup.base}")):
        return False
    if git.contains(base, tip):
        return True
    # Later commits may have changed the same lines again, so the base is asked as it was at each commit
    # that touched the run's files.
    paths = git.fields("diff", "-z", "--name-only", "--no-renames", f"{base}...{tip}")[:MAX_PATHS]
    touching = git.out(
        "rev-list", "--first-parent", "--reverse", f"{tip}..{base}", "--", *paths, env=LITERAL
    ).split()
    for commit in (base, *touching[:MAX_COMMITS]):
        merged = merge_trees(git, commit, tip)
        if not merged.conflicts and merged.tree == git.resolve(f"{commit}^{{tree}}"):
            return True
    return False
