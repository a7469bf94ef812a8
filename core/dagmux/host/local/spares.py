"""Worktrees made ahead. In a large repository a checkout takes seconds, and moving a spare one does not."""

import os
import time
from pathlib import Path

from dagmux.git import worktrees
from dagmux.git.trees import git_dir
from dagmux.host.local import windows
from dagmux.host.local.worktree import Site, WorkerTree, Worktree

LARGE_INDEX_BYTES = 200_000
"""The size of an index of about 2,500 files, from which on a spare is worth its disk space."""
MOST = 2


def is_large(worktree: Path) -> bool:
    return (git_dir(worktree) / "index").stat().st_size > LARGE_INDEX_BYTES


def add(tree: Worktree, wanted: int) -> None:
    if len(_ready(tree.site)) < min(MOST, wanted):
        spare = tree.paths.spares / f"spare-{os.urandom(3).hex()}"
        worktrees.add(tree.repo_git, spare, tree.spec.tip)
        # git reads every file again that is from the same second as its index, until the index is renewed.
        time.sleep(1.05 - time.time() % 1)
        tree.repo_git.at(spare).out("update-index", "-q", "--refresh", "--force-write-index")
        spare.with_suffix(".ready").touch()


def take(tree: WorkerTree, commit: str) -> bool:
    """Make a spare the worker's worktree, if there is one."""
    for mark in _ready(tree.site):
        try:
            mark.unlink()
        except FileNotFoundError:
            continue
        windows.open_ahead(tree)
        worktrees.move(tree.repo_git, mark.with_suffix(""), tree.path)
        worktrees.switch(tree.git, commit, tree.spec.branch, pristine=True)
        return True
    return False


def discard(site: Site) -> None:
    for path in site.paths.spares.glob("spare-*"):
        if path.is_dir():
            worktrees.discard(site.repo.common, path)
        path.unlink(missing_ok=True)


def _ready(site: Site) -> list[Path]:
    return list(site.paths.spares.glob("*.ready"))
