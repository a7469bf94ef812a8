"""What a kill leaves behind: lock files that would refuse every later command, and a git with no engine."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from dagmux.base.text import slug
from dagmux.git.locate import git_folder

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


def remove(common: Path, locks: Iterable[Path]) -> None:
    """Remove those of these locks that no living git command can hold. The others get a moment to go."""
    made = {lock: at for lock in locks if (at := _made(lock))}
    deadline = time.monotonic() + WAIT_SECONDS
    while made and time.monotonic() < deadline:
        # Whoever holds a lock was started before it was made; start times are only good to a second.
        before = min(_oldest_git(common) - 1, time.time() - MIN_AGE)
        for lock, at in list(made.items()):
            if _made(lock) != at:
                del made[lock]
            elif at < before:
                lock.unlink(missing_ok=True)
        time.sleep(0.05)


def end_orphan(common: Path, arguments: tuple[str, ...]) -> None:
    """End each git in this repository whose command line ends so, and that this process has not started."""
    for process in _gits():
        with suppress(psutil.Error):
            is_that_command = tuple(process.cmdline()[-len(arguments) :]) == arguments
            if (
                not is_that_command
                or psutil.Process() in process.parents()
                or _works_elsewhere(process, common)
            ):
                continue
            process.terminate()  # On this signal git removes its lock files.
            deadline = time.monotonic() + WAIT_SECONDS
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()


def _gits() -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.name().startswith("git") and process.status() != psutil.STATUS_ZOMBIE:
                yield process


def _oldest_git(common: Path) -> float:
    starts = [float("inf")]
    for process in _gits():
        with suppress(psutil.Error):
            if NEVER_LOCK.isdisjoint(process.cmdline()) and not _works_elsewhere(process, common):
                starts.append(process.create_time())
    return min(starts)


def _works_elsewhere(process: psutil.Process, common: Path) -> bool:
    """Whether git is plainly at work in another repository, as a pager that was left open may be all day."""
    with suppress(psutil.Error, OSError):
        folder = Path(process.cwd())
        told = _told_folder(process)
        folder = folder / told if told else git_folder(folder) or folder
        return (folder / "HEAD").is_file() and not folder.resolve().is_relative_to(common)
    return False


def _told_folder(process: psutil.Process) -> str:
    """The repository that a git was given by `--git-dir` or GIT_DIR, as the git of a hook is."""
    for word, following in pairwise([*process.cmdline(), ""]):
        if word.startswith("--git-dir"):
            return word.partition("=")[2] or following
    return process.environ().get("GIT_DIR", "")


def _made(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_ctime
    return 0
