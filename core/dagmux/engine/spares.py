"""Worktrees made ahead. In a large repository a checkout takes seconds, and moving a spare one does not."""

import os
import time
from pathlib import Path

from dagmux.engine.context import Context
from dagmux.git import worktrees
from dagmux.git.trees import git_dir
from dagmux.run import jobs

LARGE_INDEX_BYTES = 200_000
"""The size of an index of about 2,500 files, from which on a spare is worth its disk space."""
MOST = 2


def is_large(worktree: Path) -> bool:
    return (git_dir(worktree) / "index").stat().st_size > LARGE_INDEX_BYTES


def stock(context: Context, _: jobs.Stock) -> jobs.Outcome:
    run = context.run
    pending = sum(progress.state == "pending" for progress in run.progress.values())
    if len(_ready(context)) < min(MOST, pending, run.head.slots):
        spare = context.paths.spares / f"spare-{os.urandom(3).hex()}"
        worktrees.add(context.git, spare, run.head.tip or "")
        # git reads every file again that is from the same second as its index, until the index is renewed.
        time.sleep(1.05 - time.time() % 1)
        context.git.at(spare).out("update-index", "-q", "--refresh", "--force-write-index")
        spare.with_suffix(".ready").touch()
    return jobs.Outcome()


def take(context: Context, commit: str, branch: str | None) -> bool:
    """Make a spare the worker's worktree, if there is one."""
    for mark in _ready(context):
        try:
            mark.unlink()
        except FileNotFoundError:
            continue
        worktrees.move(context.git, mark.with_suffix(""), context.worktree)
        worktrees.switch(context.local, commit, branch, pristine=True)
        return True
    return False


def discard(context: Context) -> None:
    for path in context.paths.spares.glob("spare-*"):
        if path.is_dir():
            worktrees.discard(context.repo.common, path)
        path.unlink(missing_ok=True)


def _ready(context: Context) -> list[Path]:
    return list(context.paths.spares.glob("*.ready"))
