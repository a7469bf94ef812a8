"""The integration branch. It moves only here, by compare-and-swap, to what the gates have passed."""

from dagmux.engine.integrate import base_history
from dagmux.engine.job import RunJob
from dagmux.errors import DagmuxError, Refused
from dagmux.git import worktrees
from dagmux.git.trees import commit_tree
from dagmux.run import jobs


def open_branch(job: RunJob, _: jobs.Open) -> jobs.AtCommit:
    """Begin at the base. A run that has landed and is given more work begins there again."""
    git, base = job.git, job.git.base_commit(job.run.setup.base)
    old, new = git.resolve(_ref(job)), base
    if old and not git.contains(base, old):
        shared = git.run("merge-base", base, old).text
        if shared in ("", base) or git.run("diff-tree", "--quiet", shared, old).code:
            return jobs.AtCommit(commit=old)
        # It was squashed: the base has its content, and only its history is to be kept.
        new = commit_tree(git, f"{base}^{{tree}}", f"Begin again at {job.run.setup.base}", old, base)
    base_history.note(job, base_history.SyncPoint(base, new))
    move(job, old or "", new)
    return jobs.AtCommit(commit=new)


def tip(job: RunJob) -> str:
    """The branch's commit. A deleted branch is put back, and commits that the operator added are kept."""
    run = job.run
    known, found = run.head.tip or "", job.git.resolve(_ref(job))
    if found is None:
        move(job, "", known)
    elif not job.git.contains(found, known):
        raise Refused(
            f"The branch {run.integration} has been moved, and no longer holds what was merged.",
            f"Put it back with `git branch -f {run.integration} {known}`.",
        )
    return found or known


def publish(job: RunJob, work: jobs.Publish) -> jobs.Outcome:
    if work.built.old != work.built.new:
        move(job, work.built.old, work.built.new)
    return jobs.Outcome()


def move(job: RunJob, old: str, new: str) -> None:
    branch = job.run.integration
    if old and (folder := worktrees.checkout_of(job.repo.common, branch)):
        raise Refused(
            f"{branch} is checked out in {folder}, where moving it would look like your own changes.",
            "Switch to another branch there, or use `git switch --detach`.",
        )
    done = job.git.run("update-ref", "--create-reflog", "-m", "dagmux", _ref(job), new, old)
    if done.code and job.git.resolve(_ref(job)) != new:
        for name in ("dagmux", branch.rpartition("/")[0]):
            if job.git.resolve(f"refs/heads/{name}"):
                hint = f"Rename it with `git branch -m {name} NEW`, then run `dagmux resume`."
                raise Refused(f"The branch `{name}` keeps git from making {branch}.", hint)
        raise DagmuxError(f"{branch} could not be moved: {done.stderr}")


def _ref(job: RunJob) -> str:
    return f"refs/heads/{job.run.integration}"
