"""Undoing a merge that was killed while git wrote its files.

git records a merge only after that, so the files would pass for the worker's own and be merged twice.
"""

import json
import os

from dagmux.base import atomic
from dagmux.git import worktrees
from dagmux.git.trees import LITERAL, differences, write_files
from dagmux.host.local import snapshots, unresolved
from dagmux.host.local.worktree import WorkerTree

RECORD = "merging.json"


def note(tree: WorkerTree, head: str, merged_tree: str) -> None:
    """Call this before `git merge`, with the tree that it is about to write."""
    atomic.write(str(tree.private / RECORD), json.dumps({"head": head, "tree": merged_tree}).encode())


def forget(tree: WorkerTree) -> None:
    (tree.private / RECORD).unlink(missing_ok=True)


def undo(tree: WorkerTree) -> None:
    """Put back the files that such a merge has written. One that the worker has changed since is its work."""
    if not (record := atomic.read(str(tree.private / RECORD))):
        return
    git, head, merged = tree.git, record["head"], record["tree"]
    is_half_done = not worktrees.is_merging(tree.path) and git.resolve("HEAD") == head
    if is_half_done and git.resolve(f"{merged}^{{tree}}"):
        snapshots.take_last(tree)
        touched = [one.path for one in differences(git, head, merged) if not one.is_repository]
        others = {one.path for one in differences(git, merged, snapshots.content(tree))}
        others -= {*unresolved.with_markers(tree, touched), *(p for p in touched if _is_blank(tree, p))}
        if listed := b"\0".join(map(os.fsencode, touched)):
            options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            git.out("reset", *options, head, env=LITERAL, stdin=listed)
        write_files(git, head, [path for path in touched if path not in others])
    forget(tree)


def _is_blank(tree: WorkerTree, path: str) -> bool:
    """git removes a file and makes it anew before it writes the content."""
    try:
        return (tree.path / path).lstat().st_size == 0
    except OSError:
        return True
