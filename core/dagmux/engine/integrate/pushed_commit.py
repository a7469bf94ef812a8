"""The commit that a session pushes to its pull request.

Its history names each commit of the base branch that the session has taken in, so its files must hold
those commits' changes too. Otherwise the pull request would undo them, and no review would show that.
"""

from dagmux.engine.integrate.conflicts import combine, without_commands
from dagmux.engine.job import RunJob
from dagmux.git.trees import commit_tree, differences, with_paths_from
from dagmux.merge.commits import MergedCommits
from dagmux.merge.task_base import base_branches
from dagmux.run.jobs import MergeResult
from dagmux.run.query import sessions


def build(job: RunJob, onto: str) -> MergeResult:
    """Return the branch as it is, or its merge with `onto`, which is what the remote has."""
    git, name = job.git, job.run.name
    progress = job.run.progress[name]
    commit, base = progress.commit or "", progress.base or onto
    remotes = f"refs/remotes/*/{job.run.setup.base}"
    if git.contains(onto, commit) or git.out("for-each-ref", f"--contains={commit}", remotes):
        return MergeResult(name, "merged")
    if git.contains(commit, onto):
        return _as_it_is(job, onto, commit, base)
    start = _with_base_commits(job, onto, commit, base)
    merged = combine(job, start, commit, base) if start else combine(job, onto, commit)
    if not merged.conflicts and merged.tree == git.resolve(f"{onto}^{{tree}}"):
        return MergeResult(name, "merged")
    return _result(job, merged, f"Merge commit '{onto[:12]}' into {progress.branch}", commit, onto)


def to_merge(job: RunJob, onto: str, head: str, base: str) -> tuple[str, str]:
    """Return a base and a commit by which the worktree takes in `onto`, and keeps all of the base branch."""
    git = job.git
    fork = git.run("merge-base", head, onto).text or base
    if fork == onto or not (start := _with_base_commits(job, onto, head, base)):
        return fork, onto
    merged = without_commands(job, head, start, base)
    # Where there is nothing to take in, a merge would only add commits to the pull request.
    has_news = merged.conflicts or merged.tree != git.resolve(f"{head}^{{tree}}")
    return (base, start) if has_news else (fork, fork)


def _with_base_commits(job: RunJob, onto: str, head: str, base: str) -> str | None:
    """Merge into `onto` the base branch's commits that the session's `head` has. Its diff starts at `base`.

    The session has resolved their conflicts with its own work. Return None for one with anybody else's.
    """
    git, run, start = job.git, job.run, onto
    for commit in _base_commits(job, onto, head):
        merged = without_commands(job, start, commit)
        if merged.conflicts:
            own = sessions.of(run).pushed_own or sessions.of(run).start
            if any(one.path in merged.conflicts for one in differences(git, own, onto)):
                return None
        tree = with_paths_from(git, merged.tree, base, merged.conflicts)
        message = f"Merge branch '{run.setup.base}' into {run.progress[run.name].branch}"
        start = commit if git.contains(commit, start) else commit_tree(git, tree, message, start, commit)
    return start


def _as_it_is(job: RunJob, onto: str, commit: str, base: str) -> MergeResult:
    """A sync drops the files of pulled commits that the base lacks. One more commit brings them back."""
    git, whole = job.git, base
    for newer in _base_commits(job, onto, commit):
        merged = without_commands(job, whole, newer, git.run("merge-base", onto, newer).text or None)
        tree = with_paths_from(git, merged.tree, whole, merged.conflicts)
        if tree != git.resolve(f"{whole}^{{tree}}"):
            whole = commit_tree(git, tree, "What the session took in", whole, sign=False)
    merged_in = whole != base and combine(job, whole, commit, base)
    if not merged_in or (not merged_in.conflicts and merged_in.tree == git.resolve(f"{commit}^{{tree}}")):
        return MergeResult(job.run.name, "merged", commit)
    return _result(job, merged_in, f"Keep the newer changes of {job.run.setup.base}", commit)


def _base_commits(job: RunJob, onto: str, head: str) -> list[str]:
    """The newest commits of the base branch, here or on a remote, that `head` has and `onto` lacks."""
    copies = base_branches(job.git, job.run.setup.base)
    shared = job.git.run("merge-base", "--all", head, *copies).text.split()
    return [commit for commit in shared if not job.git.contains(onto, commit)]


def _result(job: RunJob, merged: MergedCommits, subject: str, *parents: str) -> MergeResult:
    if merged.conflicts:
        return MergeResult(job.run.name, "conflict", paths=merged.conflicts)
    commit = commit_tree(job.git, merged.tree, subject, *parents)
    return MergeResult(job.run.name, "merged", commit, merged.resolver)
