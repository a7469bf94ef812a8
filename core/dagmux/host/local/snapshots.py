"""Keeping work safe: snapshots while a worker lives, and a rescue ref before anything is removed."""

import os
from collections.abc import Sequence

from dagmux.git import large_files, refs, trees, worktrees
from dagmux.host.local import records, setup_changes
from dagmux.host.local.worktree import WorkerTree
from dagmux.host.model import Snapshot


def content(tree: WorkerTree, unread: Sequence[str] = ()) -> str:
    """The tree that a commit of the worktree would have."""
    return setup_changes.without(tree, trees.snapshot(tree.git, records.not_work(tree), unread))


def take(tree: WorkerTree, previous: Snapshot | None) -> Snapshot | None:
    """The periodic snapshot. It costs one `git status` where nothing is uncommitted."""
    state = worktrees.state(tree.git)
    most = tree.config.worktree.snapshot_megabytes * 10**6
    large = large_files.untracked(tree.git, most) if most and state.changed else []
    uncommitted = content(tree, large) if state.changed else ""
    token = f"{state.head}:{uncommitted}:{large!a}"
    if not state.head or (previous and previous.content == token):
        return previous
    commit = _commit(tree, uncommitted, state.head) if uncommitted else state.head
    if tree.spec.base and commit != tree.spec.base:
        _store(tree, commit)
    not_work = records.not_work(tree) if large else []
    left_out = (os.fsencode(path).decode(errors="replace") for path in large if path not in not_work)
    return Snapshot(commit, token, tuple(left_out))


def take_last(tree: WorkerTree) -> None:
    """The snapshot of a worker that is retired and keeps its worktree."""
    if commit := unmerged_work(tree, worktrees.state(tree.git)):
        _store(tree, commit)


def drop(tree: WorkerTree) -> None:
    if (tree.private / "snapshotted").exists():
        tree.repo_git.out("update-ref", "-d", _ref(tree))


def unmerged_work(tree: WorkerTree, state: worktrees.State) -> str | None:
    """A commit that holds whatever in the worktree is not in the integration branch, if anything is."""
    commit = _as_it_stands(tree, state)
    if commit is None or state.head is None:
        return commit
    if commit != state.head:
        changed = {change.path for change in trees.differences(tree.repo_git, state.head, commit)}
        if not changed.issubset(records.generated(tree)):
            return commit
    return None if _is_merged(tree, state.head) else commit


def rescue(tree: WorkerTree, commit: str | None) -> str:
    """Put the commit, if there is one, under a rescue ref, and say where."""
    if commit is None:
        return ""
    return f"Unmerged work is saved under {refs.rescue(tree.repo_git, tree.site.run, tree.spec.id, commit)}."


def rescue_last_snapshot(tree: WorkerTree) -> str:
    """Rescue the work of a worktree that is gone, of which only a snapshot is left."""
    last = _last(tree)
    return rescue(tree, last) if last and not _is_merged(tree, last) else ""


def has_any(tree: WorkerTree) -> bool:
    return _last(tree) is not None


def last_paths(tree: WorkerTree) -> set[str]:
    """The files of the last snapshot, which `restore` may have brought back as untracked ones."""
    last = _last(tree) if (tree.private / "snapshotted").exists() else None
    return set(tree.repo_git.fields("ls-tree", "-rz", "--name-only", last)) if last else set()


def adopt(tree: WorkerTree, snapshot: str) -> None:
    """Take another worker's snapshot for this one's last, from which `restore` then makes the worktree."""
    if not _last(tree):
        _store(tree, snapshot)


def restore(tree: WorkerTree, record: records.Record) -> None:
    """Make a deleted worktree again, from its branch and its last snapshot."""
    git, last = tree.repo_git, _last(tree)
    is_uncommitted = last and refs.is_uncommitted_subject(git.out("log", "-1", "--format=%s", last))
    head = git.resolve(f"{last}^") if is_uncommitted else last
    # For the case that the branch is gone too: a checked commit may be newer than the last snapshot.
    checked = tree.spec.commit
    start = checked if checked and not (head and git.contains(head, checked)) else head
    worktrees.add(git, tree.path, start or record["base"], record["branch"])
    if last and is_uncommitted and tree.git.resolve("HEAD") == head:
        tree.git.out("restore", "--source", last, "--worktree", "--", ".")
        if other_side := git.resolve(f"{last}^2"):
            (trees.git_dir(tree.path) / "MERGE_HEAD").write_text(f"{other_side}\n", encoding="ascii")
    elif last and tree.git.resolve("HEAD^{tree}") != git.resolve(f"{last}^{{tree}}"):
        rescue(tree, last)


def _as_it_stands(tree: WorkerTree, state: worktrees.State) -> str | None:
    """A commit of the worktree, generated files included: its head, where nothing is uncommitted."""
    if not state.changed:
        return state.head
    everything = setup_changes.without(tree, trees.snapshot(tree.git, records.brought(tree)))
    if state.head and everything == tree.git.resolve(f"{state.head}^{{tree}}"):
        return state.head
    return _commit(tree, everything, state.head)


def _commit(tree: WorkerTree, files: str, head: str | None) -> str:
    """In the middle of a merge, its other side is the second parent, so that `restore` can go on with it."""
    parents = [head] if head else []
    if head and worktrees.is_merging(tree.path):
        parents += filter(None, [tree.git.resolve("MERGE_HEAD")])
    return trees.commit_tree(
        tree.repo_git, files, refs.uncommitted_subject(tree.spec.id), *parents, sign=False
    )


def _ref(tree: WorkerTree) -> str:
    return refs.snapshot(tree.site.run, tree.spec.id)


def _store(tree: WorkerTree, commit: str) -> None:
    """The reflog keeps the earlier snapshots, for work that the worker itself has thrown away."""
    _mark_snapshotted(tree)
    tree.repo_git.out("update-ref", "--create-reflog", "-m", "snapshot", _ref(tree), commit)


def _last(tree: WorkerTree) -> str | None:
    if last := tree.repo_git.resolve(_ref(tree)):
        _mark_snapshotted(tree)  # The mark may have gone the way of the worktree.
    return last


def _mark_snapshotted(tree: WorkerTree) -> None:
    """Most tasks end before their first snapshot, and the mark's absence spares them a call to git."""
    tree.private.mkdir(mode=0o700, parents=True, exist_ok=True)
    (tree.private / "snapshotted").touch()


def _is_merged(tree: WorkerTree, commit: str) -> bool:
    spec = tree.spec
    return commit in (spec.base or spec.tip, *spec.merged) or tree.repo_git.contains(spec.tip, commit)
