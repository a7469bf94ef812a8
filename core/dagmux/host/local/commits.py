"""Committing what a worker has left, and merging the integration branch into its worktree."""

import glob
import re
from collections.abc import Sequence

from dagmux.base.text import listing
from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.host.local import records, snapshots, submodules
from dagmux.host.local.worktree import WorkerTree
from dagmux.host.model import CaughtUp, Committed
from dagmux.merge.commits import merge_commits

CONFLICT_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


def commit(tree: WorkerTree, message: str, conflicted: Sequence[str]) -> Committed:
    git, spec = tree.git, tree.spec
    state = worktrees.state(git, refresh=True)
    if state.branch != spec.branch:
        where = f"on the branch {state.branch}" if state.branch else "on no branch"
        raise GitError(
            f"The worktree is {where}. Finish any rebase, and bring your work to the branch {spec.branch}."
        )
    if state.head is None:
        # The branch was deleted under the worktree, whose files and index are still whole.
        git.out("update-ref", "HEAD", spec.commit or spec.base or "")
    if marked := [path for path in {*state.unmerged, *conflicted} if _has_markers(tree, path)]:
        raise GitError(f"Conflict markers are left in {listing(sorted(marked), 20)}. Resolve them.")
    for submodule in state.dirty_submodules:
        worktrees.commit_all(git.at(tree.path / submodule), message)
    not_work = records.not_work(tree)  # The agent may have committed some of it.
    if state.changed or not_work or worktrees.is_merging(tree.path):
        worktrees.commit_all(git, message, not_work)
    submodules.keep_submodule_commits(tree.repo_git, tree.site.checkout, tree.path)
    head, content, *parents = git.out("rev-parse", "HEAD", "HEAD^{tree}", "HEAD^@").split()
    return Committed(head, content, tuple(parents))


def catch_up(tree: WorkerTree, message: str, conflicted: Sequence[str]) -> CaughtUp:
    """Start the merge that the worker has to finish. The next check commits it."""
    if not worktrees.is_merging(tree.path):
        _start_merge(tree, commit(tree, message, conflicted).commit)
    unmerged = worktrees.state(tree.git).unmerged
    return CaughtUp(unmerged, snapshots.content(tree) if unmerged else None)


def _start_merge(tree: WorkerTree, head: str) -> None:
    scratch, tip = tree.paths.folder / "drivers" / tree.spec.id, tree.spec.tip
    drivers = merge_commits(tree.repo_git, tree.config.merge, scratch, head, tip).git_options
    for path in records.generated(tree):
        (tree.path / path).unlink()
    options = ("--no-edit", "--no-ff", "--no-autostash", "-m", "Merge the integration branch")
    done = tree.git.run(*worktrees.QUIET, *drivers, "merge", *options, tip)
    if done.code and not worktrees.is_merging(tree.path):
        raise GitError(f"The integration branch could not be merged into its worktree: {done.stderr}")
    submodules.populate(tree.repo_git, tree.site.checkout, tree.path)


def _has_markers(tree: WorkerTree, path: str) -> bool:
    # A stored path has `?` for each byte that is not UTF-8.
    files = tree.path.glob(glob.escape(path).replace("[?]", "?"))
    return any(file.is_file() and CONFLICT_MARKER.search(file.read_bytes()) for file in files)
