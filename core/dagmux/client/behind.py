"""How far a run is behind its base. Scripts and the cockpit ask all the time, so git is asked seldom."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from dagmux.git.locate import count_commits
from dagmux.repo import Repo
from dagmux.run.state import Run


def commits_behind(repo: Repo, run: Run) -> int:
    """Return how many commits of the base the run lacks."""
    if not run.head.tip:
        return 0
    ref = f"refs/heads/{run.setup.base}"
    stamps = tuple(_stamp(repo.common / name) for name in (ref, "packed-refs", "reftable/tables.list"))
    return _count(repo.common, run.head.tip, ref, stamps)


@lru_cache(maxsize=256)
def _count(common: Path, tip: str, ref: str, _stamps: object) -> int:
    return count_commits(common, ref, without=tip)


def _stamp(path: Path) -> tuple[int, int] | None:
    """git replaces a ref's file whenever it moves the ref, which changes this."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns
    return None
