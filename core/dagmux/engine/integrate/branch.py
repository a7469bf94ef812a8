"""The integration branch. It moves only here, by compare-and-swap, to what the gates have passed."""

from dagmux.base.text import listing
from dagmux.engine.integrate import pushing, run_commits
from dagmux.engine.job import RunJob
from dagmux.errors import DagmuxError, Refused
from dagmux.git import foreign, refs, worktrees
from dagmux.git.base_history import SyncPoint
from dagmux.git.trees import commit_tree
from dagmux.run import jobs
from dagmux.run.evidence import ForeignCommit


def open_branch(job: RunJob, _: jobs.Open) -> jobs.AtCommit:
    """Begin at the base. A run that has landed and is given more work begins there again."""
    git, run, base = job.git, job.run, job.git.base_commit(job.run.setup.base)
    old, new = git.resolve(_ref(job)), base
    if old and not git.contains(base, old):
        if run_commits.unlanded(job, old, base) and not _only_records_a_squash(job, old, base):
            published = run.head.landed or base
            return jobs.AtCommit("", old, foreign.find(git, old, published, run.setup.base, run.head.foreign))
        if run.config.merge.history == "merge":
            # It was squashed: the base has its content, and only its history is to be kept.
            new = commit_tree(git, f"{base}^{{tree}}", f"Begin again at {run.setup.base}", old, base)
    job.base_history.note(SyncPoint(base, new))
    move(job, old or "", new)
    return jobs.AtCommit(commit=new)


def _only_records_a_squash(job: RunJob, tip: str, base: str) -> bool:
    shared = job.git.run("merge-base", base, tip).text
    return shared not in ("", base) and not job.git.run("diff-tree", "--quiet", shared, tip).code


def tip(job: RunJob) -> str:
    """The branch's commit. A deleted branch is put back, and commits that the operator added are kept."""
    run = job.run
    if (known := run.head.tip or "") and refs.is_loose_at(job.repo.common, _ref(job), known):
        return known
    found = job.git.resolve(_ref(job))
    if found is None:
        move(job, "", known)
    else:
        foreign.require_held(job.git, run.integration, found, known)
    return found or known


def foreign_commits(job: RunJob, commit: str | None = None) -> tuple[ForeignCommit, ...]:
    """The commits of `commit`, or of the branch as it is, that dagmux did not publish."""
    head = job.run.head
    if not head.tip or not (commit := commit or job.git.resolve(_ref(job))):
        return head.foreign
    return foreign.find(job.git, commit, head.tip, job.run.setup.base, head.foreign)


def publish(job: RunJob, work: jobs.Publish) -> jobs.Published:
    built = work.built
    found = foreign_commits(job, built.old)
    if built.old != built.new:
        move(job, built.old, built.new)
    if not (isinstance(work.origin, jobs.Sync) and work.origin.force_push):
        return jobs.Published("", found)
    moved = {name: new for name, old in job.run.head.pushed.items() if (new := _replayed(job, built, old))}
    if not moved:
        return jobs.Published("dagmux has pushed no branch that this changes.", found)
    try:
        pushing.push(job, moved, force=True)
    except DagmuxError as error:
        # The branch has moved, so the job must end well whatever the remote says.
        return jobs.Published(f"Nothing was pushed: {error.message}", found)
    return jobs.Published(f"Pushed {listing([*moved])} with a lease.", found, moved)


def _replayed(job: RunJob, built: jobs.Built, pushed: str) -> str | None:
    """The replayed commit that holds the same tasks as a commit that was pushed."""
    return next((new for old, new in reversed(built.replayed.items()) if job.git.contains(pushed, old)), None)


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
