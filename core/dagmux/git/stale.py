"""Lock files that a killed git command left behind, which would refuse every later one."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from dagmux.base.text import slug

MIN_AGE = 1
"""A younger lock is left alone, since a program that is not called git may hold it."""
WAIT_SECONDS = 3
NEVER_LOCK = frozenset({"cat-file", "fsmonitor--daemon", "credential-cache--daemon", "daemon"})
"""Commands that editors keep running all day."""


def ref_locks(common: Path, run: str) -> list[Path]:
    """The lock files that would keep a run's refs from moving."""
    refs, name = common / "refs", slug(run)
    own = [*refs.glob(f"heads/dagmux/{name}/**/*.lock"), *refs.glob(f"dagmux/*/{name}/*.lock")]
    return [*own, common / "packed-refs.lock", *common.glob("reftable/*.lock")]


def remove(locks: Iterable[Path]) -> None:
    """Remove those of these locks that no living git command can hold. The others get a moment to go."""
    made = {lock: at for lock in locks if (at := _made(lock))}
    deadline = time.monotonic() + WAIT_SECONDS
    while made and time.monotonic() < deadline:
        # Whoever holds a lock was started before it was made; start times are only good to a second.
        before = min(_oldest_git() - 1, time.time() - MIN_AGE)
        for lock, at in list(made.items()):
            if _made(lock) != at:
                del made[lock]
            elif at < before:
                lock.unlink(missing_ok=True)
        time.sleep(0.05)


def _oldest_git() -> float:
    starts = [float("inf")]
    for process in psutil.process_iter(["name"]):
        if (process.info["name"] or "").startswith("git"):
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE and NEVER_LOCK.isdisjoint(process.cmdline()):
                    starts.append(process.create_time())
    return min(starts)


def _made(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_ctime
    return 0
