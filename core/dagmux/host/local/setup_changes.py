"""What set-up changed in tracked files, such as a refreshed lock file. That is not the worker's work.

The changes stay in the worktree, where the worker needs them, and are taken out of what is committed.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dagmux.base import atomic
from dagmux.git import refs
from dagmux.git.command import Git
from dagmux.git.trees import (
    children_of,
    commit_tree,
    differences,
    git_dir,
    merge_trees,
    scratch_index,
    stage_from,
    with_paths_from,
)
from dagmux.host.local.worktree import WorkerTree

RECORD = "setup-changes.json"


class Changed(NamedTuple):
    """One run of set-up that changed tracked files."""

    base: str
    """The task's base at that time."""
    before: str
    after: str
    """`before` and `after` are the trees of the tracked files."""
    paths: Sequence[str]


@contextmanager
def noted(tree: WorkerTree, base: str) -> Iterator[None]:
    """Remember what the commands inside this block do to tracked files, even if they then fail."""
    if not tree.config.worktree.setup:
        yield
        return
    in_conflict = {row.partition("\t")[2] for row in tree.git.fields("ls-files", "-z", "--unmerged")}
    before = _tracked(tree)
    try:
        yield
    finally:
        if (after := _tracked(tree)) != before:
            paths = [one.path for one in differences(tree.git, before, after) if one.path not in in_conflict]
            earlier = commit_tree(tree.repo_git, before, "Before set-up", sign=False)
            both = commit_tree(tree.repo_git, after, "After set-up", earlier, sign=False)
            refs.keep(tree.repo_git, tree.site.run, both)
            _save(tree, [*_read(tree.private), Changed(base, before, after, paths)])


def forget(tree: WorkerTree) -> None:
    """Start anew, since the worktree has been checked out afresh."""
    (tree.private / RECORD).unlink(missing_ok=True)


def without(tree: WorkerTree, content: str) -> str:
    """Return the tree `content` with set-up's changes taken out. Lines that the worker changed again stay."""
    return taken_out(tree.repo_git, tree.private, tree.spec.base, content)


def taken_out(git: Git, private: Path, base: str | None, content: str) -> str:
    """As `without`, for a caller that has only the worker's private folder and the task's base."""
    for changed in reversed(_read(private)):
        if not git.resolve(f"{changed.after}^{{tree}}"):
            continue  # Somebody has deleted the ref that kept the record's trees, and git has pruned them.
        after = commit_tree(git, changed.after, "After set-up", sign=False)
        ours, theirs = children_of(git, after, content, changed.before)
        undone = merge_trees(git, ours, theirs)
        # Where the base has changed a file since, the same change may now be part of the base.
        moved = {one.path for one in differences(git, changed.base, base or changed.base)}
        paths = [path for path in changed.paths if path not in moved and path not in undone.conflicts]
        content = with_paths_from(git, content, undone.tree, paths)
    return content


def unstage(tree: WorkerTree) -> None:
    """Take set-up's changes out of the worktree's index."""
    if paths := [path for changed in _read(tree.private) for path in changed.paths]:
        stage_from(tree.git, without(tree, tree.git.out("write-tree")), paths)


def give_way(tree: WorkerTree, merged: str) -> None:
    """Undo set-up's changes to the files that a merge will write, since git would refuse to begin it."""
    if known := _read(tree.private):
        changed = {path for one in known for path in one.paths}
        paths = [one.path for one in differences(tree.git, "HEAD", merged) if one.path in changed]
        for path in paths:
            tree.git.run("checkout-index", "--force", "-u", "--", path)
        _save(tree, [one._replace(paths=[p for p in one.paths if p not in paths]) for one in known])


def has_any(tree: WorkerTree) -> bool:
    return bool(_read(tree.private))


def _tracked(tree: WorkerTree) -> str:
    with scratch_index(git_dir(tree.path) / "index") as env:
        tree.git.out("add", "--update", "--sparse", env=env)
        return tree.git.out("write-tree", env=env)


def _read(private: Path) -> list[Changed]:
    return [Changed(*row) for row in (atomic.read(str(private / RECORD)) or {}).get("runs", ())]


def _save(tree: WorkerTree, runs: Sequence[Changed]) -> None:
    atomic.write(str(tree.private / RECORD), json.dumps({"runs": runs}).encode())
