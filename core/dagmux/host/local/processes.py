"""Finding and ending the processes of one worker or job, and nobody else's.

They are known by a variable in their environment, which survives `setsid` and a dead parent; by
their Unix session, which survives a cleared or hidden environment; and by descent from any of those.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from dagmux.base import atomic
from dagmux.base.marks import WORKER_MARKS
from dagmux.host.local import process_sessions
from dagmux.repo import RunPaths

GRACE_SECONDS = 3
"""How long a process has between SIGTERM and SIGKILL."""
SWEEPS = 5
"""How often the search is repeated, for children that were born while their parents died."""
CACHE_SECONDS = 10


class _ProcessTable:
    """Reading every environment for every task would cost more than the task, so settled ones are cached."""

    def __init__(self) -> None:
        self._scanning = threading.Lock()
        self._scan_began = float("-inf")
        self._marks: dict[int, dict[str, str]] = {}
        self._read_at: dict[int, float] = {}

    def marks(self) -> dict[int, dict[str, str]]:
        """Return each process's marks, from a scan that began after this call. Callers that wait share it."""
        asked = time.monotonic()
        with self._scanning:
            if self._scan_began <= asked:
                self._scan()
            return self._marks

    def _scan(self) -> None:
        began, now, marks, read_at = time.monotonic(), time.time(), {}, {}
        for pid in psutil.pids():
            if now - self._read_at.get(pid, 0) <= CACHE_SECONDS:
                marks[pid], read_at[pid] = self._marks[pid], self._read_at[pid]
                continue
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                marks[pid] = _marks_of(process)
                if marks[pid] or now - process.create_time() > 2:  # A young one may yet `exec`.
                    read_at[pid] = now
        self._scan_began, self._marks, self._read_at = began, marks, read_at


_table = _ProcessTable()


def is_running(paths: RunPaths, worker: str, launch: int) -> bool:
    """Whether a launch's wrapper lives, or its program has outlived the wrapper."""
    private, mailbox = paths.private(worker), str(paths.mailbox(worker))
    if atomic.is_held(str(private / "alive")):
        return True
    try:
        pid = int((private / f"started-{launch}").read_bytes())
    except (OSError, ValueError):
        return False
    if _marks(pid).get("DAGMUX_MAILBOX") == mailbox:
        return True
    return pid in process_sessions.members(paths, lambda marks: marks.get("DAGMUX_MAILBOX") == mailbox)


def end(paths: RunPaths, name: str, value: str, also: str | None = None) -> None:
    """End the processes whose variable `name` is `value`, and that have `also` set, gently first."""

    def is_wanted(marks: dict[str, str]) -> bool:
        return marks.get(name) == value and (also is None or also in marks)

    for _ in range(SWEEPS):
        pids = {*_marked(is_wanted), *process_sessions.members(paths, is_wanted)} - {os.getpid()}
        found = _with_descendants(list(pids))
        if not found:
            return
        _signal(found, "terminate")
        deadline = time.monotonic() + GRACE_SECONDS
        while (found := [process for process in found if _lives(process)]) and time.monotonic() < deadline:
            time.sleep(0.01)
        _signal(found, "kill")


def _marked(is_wanted: Callable[[dict[str, str]], bool]) -> list[int]:
    """A pid may have been given out again since its marks were cached, so a match is read anew."""
    return [pid for pid, marks in _table.marks().items() if is_wanted(marks) and is_wanted(_marks(pid))]


def _marks(pid: int) -> dict[str, str]:
    try:
        return _marks_of(psutil.Process(pid))
    except (psutil.Error, OSError):
        return {}


def _marks_of(process: psutil.Process) -> dict[str, str]:
    try:
        env = process.environ()
    except (psutil.Error, OSError):
        return {}
    return {name: env[name] for name in WORKER_MARKS if name in env}


def _with_descendants(pids: list[int]) -> list[psutil.Process]:
    """Each parent comes before its children: a script that saw its command end would run the next one."""
    if not pids:
        return []
    children: dict[int, list[int]] = {}
    processes: dict[int, psutil.Process] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error):
            processes[pid] = psutil.Process(pid)
            children.setdefault(processes[pid].ppid(), []).append(pid)
    found = list(pids)
    for pid in found:
        found += [child for child in children.get(pid, ()) if child not in found]
    beneath = {child for pid in found for child in children.get(pid, ())}
    ordered = [pid for pid in found if pid not in beneath]
    for pid in ordered:
        ordered += children.get(pid, ())
    return [processes[pid] for pid in ordered if pid in processes and _lives(processes[pid])]


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal(processes: Iterable[psutil.Process], how: str) -> None:
    for process in processes:
        with suppress(psutil.Error):
            getattr(process, how)()
