"""Committing what a worker has left, and merging the integration branch into its worktree."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from dagmux.git import hooks, refs, staging, worktrees
from dagmux.git.command import Git, GitError
from dagmux.git.settings import identity
from dagmux.git.trees import commit_tree, unstage, with_paths_from, write_files
from dagmux.host.local import half_merged, records, setup_changes, snapshots, submodules, unresolved
from dagmux.host.local.worktree import WorkerTree
from dagmux.host.model import CaughtUp, Committed, Hooks
from dagmux.merge.commits import MergedCommits, merge_commits

DETACHED = "detached"
"""This file is in a worker's private folder while `commit_as_one` has taken the worktree off its branch."""


def commit(tree: WorkerTree, message: str, conflicted: Sequence[str], when: Hooks) -> Committed:
    git, spec = tree.git, tree.spec
    return_to_branch(tree)
    half_merged.undo(tree)
    state = worktrees.state(git, refresh=True)
    if state.branch != spec.branch:
        where = f"on the branch {state.branch}" if state.branch else "on no branch"
        remedy = f"Finish any rebase, and bring your work to the branch {spec.branch}."
        if spec.is_session and state.branch:
            remedy += (
                f" Or the operator follows it, with `dagmux rename {spec.task} --branch {state.branch}`."
            )
        raise GitError(f"The worktree is {where}. {remedy}")
    if state.head is None:
        # The branch was deleted under the worktree, whose files and index are still whole.
        git.out("update-ref", "HEAD", spec.commit or spec.base or "")
    unresolved.refuse(tree, state.unmerged, conflicted)
    for submodule in state.dirty_submodules:
        worktrees.commit_all(git.at(tree.path / submodule).with_env(identity(git)), message)
    is_merging = worktrees.is_merging(tree.path)
    is_whole = state.head == spec.base and not is_merging
    with_hooks = when == "always" or (when == "if whole" and is_whole)
    mended: tuple[str, ...] = ()
    swept_in = records.swept_in(tree)
    not_work = [*records.not_work(tree), *swept_in]  # The agent may have committed some of it.
    if state.changed or not_work or is_merging or setup_changes.has_any(tree):
        if with_hooks:
            _stage(tree, not_work, has_modified=state.has_modified)
            mended = hooks.commit(git, message, partial(_stage, tree, not_work))
        else:
            _stage(tree, not_work, has_modified=state.has_modified)
            _commit_index(git, message)
    submodules.keep_submodule_commits(tree.repo_git, tree.site.checkout, tree.path)
    return replace(_head(git, with_hooks and is_whole, mended), left_out=tuple(swept_in))


def commit_as_one(tree: WorkerTree, message: str) -> Committed:
    """Show the hooks the task's whole change as one commit on its base, and leave its own commits alone.

    Hooks compare the index with HEAD, so HEAD is detached at the base meanwhile. The files never move.
    """
    git, base = tree.git, tree.spec.base or ""
    (tree.private / DETACHED).touch()
    try:
        git.out("update-ref", "--no-deref", "HEAD", base)
        stage = partial(_stage, tree, records.not_work(tree))
        stage()
        mended = hooks.commit(git, message, stage)
        as_one = _head(git, True, mended)
    finally:
        return_to_branch(tree)
    _commit_index(git, "Keep what the hooks changed")
    head = _head(git, True, mended)
    accepted = message if as_one.commit == base else as_one.message
    return Committed(head.commit, head.tree, head.parents, accepted, True, mended)


def return_to_branch(tree: WorkerTree) -> None:
    """End the detour of `commit_as_one`, even if its job was called off or its engine was killed."""
    if (tree.private / DETACHED).exists():
        Git(tree.path, tree.git.env).out("symbolic-ref", "HEAD", f"refs/heads/{tree.spec.branch}")
        (tree.private / DETACHED).unlink()


def catch_up(tree: WorkerTree, message: str, conflicted: Sequence[str]) -> CaughtUp:
    """Start the merge that the worker has to finish. The next check commits it."""
    if worktrees.is_merging(tree.path):
        half_merged.forget(tree)
        base = tree.git.out("rev-parse", "MERGE_HEAD")
        unmerged = worktrees.state(tree.git).unmerged or _still_marked(tree, base)
    else:
        is_linear = tree.config.merge.history == "linear"
        head = commit(tree, message, conflicted, "never" if is_linear else "always").commit
        head, base = _meeting_at_base(tree, head) if is_linear else (head, tree.spec.tip)
        _start_merge(tree, head, base)
        unmerged = worktrees.state(tree.git).unmerged
    if not unmerged:
        return CaughtUp(base)
    unresolved.note(tree, unmerged)
    marked = unresolved.with_markers(tree, unmerged)
    unmarked = tuple(path for path in unmerged if path not in marked)
    # A file without markers counts as the integration branch has it, so that keeping it shows in a diff.
    content = with_paths_from(tree.git, snapshots.content(tree), base, unmarked)
    # Until the merge is committed, no ref holds its other side. None ever holds the unresolved files.
    kept = commit_tree(tree.repo_git, content, "The merge before its resolution", base, sign=False)
    refs.keep(tree.repo_git, tree.site.run, kept)
    return CaughtUp(base, unmerged, content, unmarked)


def restore_files(tree: WorkerTree, paths: Sequence[str]) -> None:
    """The index is left alone, so a job that is repeated finds the same files in conflict."""
    write_files(tree.git, tree.spec.base or "", paths)


def _stage(tree: WorkerTree, not_work: Sequence[str], *, has_modified: bool = True) -> None:
    staging.add_all(tree.git, has_modified=has_modified)
    unstage(tree.git, not_work)
    setup_changes.unstage(tree)


def _commit_index(git: Git, message: str) -> None:
    """Commit what is staged, if anything, without the hooks. Such a commit never lands."""
    if worktrees.is_merging(git.cwd) or git.run("diff-index", "--cached", "--quiet", "HEAD", "--").code:
        git.out(*worktrees.QUIET, *hooks.NO_HOOKS, "commit", "--quiet", "--allow-empty", "-m", message)


def _head(git: Git, is_accepted: bool, mended: tuple[str, ...]) -> Committed:
    options = ("-1", "--no-commit-header", "--encoding=UTF-8", "--format=%H %T %P%n%B")
    ids, _, message = git.out("rev-list", *options, "HEAD", "--").partition("\n")
    head, content, *parents = ids.split()
    return Committed(head, content, tuple(parents), message.strip(), is_accepted, mended)


def _meeting_at_base(tree: WorkerTree, head: str) -> tuple[str, str]:
    """Return the worker's head and the tip, each as a descendant of the task's base.

    git then merges from that base, though the run may have been replayed or the worker may have rebased.
    """
    git, tip, base = tree.git, tree.spec.tip, tree.spec.base or tree.spec.tip
    if not git.contains(head, base):
        joined = commit_tree(git, f"{head}^{{tree}}", "Join the task's base", head, base, sign=False)
        git.out("update-ref", "HEAD", joined, head)
        head = joined
    if not git.contains(tip, base):
        tip = commit_tree(git, f"{tip}^{{tree}}", "The integration branch", tip, base, sign=False)
    return head, tip


def _merged(tree: WorkerTree, head: str, tip: str) -> MergedCommits:
    scratch = tree.paths.folder / "drivers" / tree.spec.id
    return merge_commits(tree.repo_git, tree.config.merge, scratch, head, tip)


def _still_marked(tree: WorkerTree, other_side: str) -> tuple[str, ...]:
    """A merge that has come back from a snapshot has its conflict markers, but the index knows of none."""
    conflicts = _merged(tree, tree.git.out("rev-parse", "HEAD"), other_side).conflicts
    return tuple(unresolved.with_markers(tree, conflicts))


def _start_merge(tree: WorkerTree, head: str, tip: str) -> None:
    merged = _merged(tree, head, tip)
    for path in records.generated(tree):
        (tree.path / path).unlink()
    setup_changes.give_way(tree, merged.tree)
    options = ["--no-edit", "--no-ff", "--no-autostash", "-m", f"Merge newer commits into {tree.spec.branch}"]
    if tree.config.merge.history == "linear":
        options += ["--no-verify", "--no-gpg-sign", "--no-verify-signatures"]
    half_merged.note(tree, head, merged.tree)
    done = tree.git.run(*worktrees.QUIET, *merged.git_options, "merge", *options, tip)
    if done.code >= 0:  # No signal has ended it.
        half_merged.forget(tree)
    if done.code and not worktrees.is_merging(tree.path):
        raise GitError(f"The integration branch could not be merged into its worktree: {done.stderr}")
    submodules.populate(tree.repo_git, tree.site.checkout, tree.path)
