"""Working out the commit from which a task's own change starts.

A task is the difference between its base and its checked commit. The base holds all that the worker
took in from the integration branch and from the run's base branch, whether by a merge, a rebase, a
cherry-pick or an amended commit. Where no one commit holds just that, a throwaway commit is made.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dagmux.engine.integrate import conflicts
from dagmux.engine.job import WorkerJob
from dagmux.git.trees import commit_tree, differences, with_paths_from


class Copy(NamedTuple):
    """A commit on the worker's branch that a rebase or a cherry-pick made of somebody else's."""

    original: str
    commit: str


def find(job: WorkerJob, head: str) -> str:
    """Return the base of the worker's commit `head`. This changes no ref and no file."""
    git, progress = job.git, job.progress
    # While a merge is unfinished, `base` is what the worker should take in, and may yet have refused.
    had = progress.earlier_base or progress.base or job.spec.tip
    run_commits = [job.spec.tip, had, progress.base or had]
    shared = git.run("merge-base", "--all", head, *run_commits, *_base_branches(job)).text.split()
    if not shared:
        return had
    shared.sort(key=lambda commit: not git.contains(job.spec.tip, commit))
    base = shared[0]
    for other in shared[1:]:
        base = _joined(job, base, other)
    copies = _copies(job, head, shared, run_commits, had)
    for copy in copies:
        base = _with_copy(job, base, copy)
    if copies or git.contains(head, had):
        return base
    # The worker has squashed or dropped the commits that it began with, and only its content says which.
    return min(base, _joined(job, had, base), key=lambda candidate: _distance(job, candidate, head))


def _base_branches(job: WorkerJob) -> list[str]:
    """Return the base branch as it is here and on each remote, which the worker may have fetched."""
    name = job.run.setup.base
    query = ("for-each-ref", "--format=%(objectname) %(upstream)", f"refs/heads/{name}")
    names = job.git.out(*query, f"refs/remotes/*/{name}").split()
    return [name for name in names if not name.startswith("refs/") or job.git.resolve(name)]


def _copies(
    job: WorkerJob, head: str, shared: Sequence[str], run_commits: Sequence[str], had: str
) -> list[Copy]:
    """Return the copies, oldest first. A copy keeps its original's author, date and subject."""
    git = job.git
    originals = _identities(job, *run_commits, f"^{head}")
    own = _identities(job, head, "--not", *shared) if originals else {}
    copy_of = {identity: commit for commit, identity in reversed(own.items())}
    alike = (Copy(commit, copy_of[identity]) for commit, identity in originals.items() if identity in copy_of)
    # Two workers can commit under one subject in one second, so a commit that is new to it must be held too.
    return [copy for copy in alike if git.contains(had, copy.original) or _holds_original(job, copy)]


def _identities(job: WorkerJob, *revisions: str) -> dict[str, str]:
    options = ("--reverse", "--topo-order", "--min-parents=1", "--max-parents=1", "--no-commit-header")
    rows = job.git.out("rev-list", *options, "--format=%H %at %ae %s", *revisions, "--").split("\n")
    return dict(row.split(" ", 1) for row in rows if row)


def _holds_original(job: WorkerJob, copy: Copy) -> bool:
    picked = conflicts.without_commands(job, copy.commit, copy.original, f"{copy.original}^")
    return not picked.conflicts and picked.tree == job.git.resolve(f"{copy.commit}^{{tree}}")


def _with_copy(job: WorkerJob, base: str, copy: Copy) -> str:
    """Add the original's change. Where that conflicts, the worker has resolved it in its copy."""
    for commit in copy:
        picked = conflicts.without_commands(job, base, commit, f"{commit}^")
        if not picked.conflicts:
            return commit_tree(job.git, picked.tree, "What the task took in", base, sign=False)
    return base


def _joined(job: WorkerJob, ours: str, theirs: str) -> str:
    """Merge two commits. A file in conflict stays as in `ours`, so its resolution counts as the worker's."""
    git = job.git
    if git.contains(ours, theirs):
        return ours
    merged = conflicts.without_commands(job, ours, theirs)
    tree = with_paths_from(git, merged.tree, ours, merged.conflicts)
    return commit_tree(git, tree, "What the task took in", ours, theirs, sign=False)


def _distance(job: WorkerJob, base: str, head: str) -> int:
    return sum(1 + one.added + one.removed for one in differences(job.git, base, head))
