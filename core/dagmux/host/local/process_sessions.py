"""Knowing a process by its Unix session, since macOS hides the environment of programs such as /bin/sh.

Each command and each pane leads a session of its own, and all that it starts stays in that unless it calls
`setsid`. A file in the run's folder, named after the session's id, holds the session's marks.
"""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil

from dagmux.base import atomic
from dagmux.base.marks import WORKER_MARKS
from dagmux.repo import RunPaths

CLOCK_SECONDS = 2
"""Two readings of one process's start may differ by this much."""


def note(paths: RunPaths, leader: int, env: Mapping[str, str], *, spare_leader: bool = False) -> None:
    """Record that all in the session of `leader` have the marks in `env`."""
    record = {
        "marks": {name: env[name] for name in WORKER_MARKS if name in env},
        "started": _start_of(leader),
        "spare_leader": spare_leader,
    }
    with suppress(OSError):  # A full disk must not keep a command from running.
        _folder(paths).mkdir(exist_ok=True)
        atomic.write(str(_folder(paths) / str(leader)), json.dumps(record).encode())


def forget_if_over(paths: RunPaths, leader: int) -> None:
    if leader not in _by_session():
        (_folder(paths) / str(leader)).unlink(missing_ok=True)


def members(paths: RunPaths, is_wanted: Callable[[dict[str, str]], bool]) -> list[int]:
    """Return the processes of the sessions whose marks are wanted, and forget those that are over."""
    folder = str(_folder(paths))
    records = {int(name): _record(f"{folder}/{name}") for name in atomic.names(folder)}
    wanted = {leader: record for leader, record in records.items() if record and is_wanted(record["marks"])}
    sessions, found = _by_session() if wanted else {}, []
    for leader, record in wanted.items():
        pids, started = sessions.get(leader, []), _start_of(leader)
        # A session's id is given out again once it is over, so more than the id has to agree.
        if started is None:
            pids = [pid for pid in pids if _works_in(pid, paths.folder)]
        elif abs(started - (record["started"] or 0)) > CLOCK_SECONDS:
            pids = []
        if not pids:
            (_folder(paths) / str(leader)).unlink(missing_ok=True)
        found += [pid for pid in pids if pid != leader or not record["spare_leader"]]
    return found


def _folder(paths: RunPaths) -> Path:
    return paths.folder / "process-sessions"


def _record(path: str) -> dict[str, Any] | None:
    """Each worker's end looks at the records of all the others, so each version of one is read once."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return _read(path, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=1024)
def _read(path: str, _version: object) -> dict[str, Any] | None:
    return atomic.read(path)


def _by_session() -> dict[int, list[int]]:
    sessions: dict[int, list[int]] = {}
    for pid in psutil.pids():
        with suppress(OSError):
            sessions.setdefault(os.getsid(pid), []).append(pid)
    return sessions


def _start_of(pid: int) -> float | None:
    """Return when a process started, or None where it has ended."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return process.create_time()
    return None


def _works_in(pid: int, folder: Path) -> bool:
    try:
        return Path(psutil.Process(pid).cwd()).is_relative_to(folder)
    except psutil.Error:
        return False
