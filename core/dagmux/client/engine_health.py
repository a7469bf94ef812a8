"""Telling an engine that holds its lock but does nothing from one that is at work."""

import time
from pathlib import Path

from dagmux.base.text import duration

SILENT_SECONDS = 10
"""The engine's loop touches its lock file in each round, so this long a pause means that it stands still."""


def why_stalled(pid: int, lock: Path) -> str:
    """Return the engine's trouble with its remedy, or nothing while the engine is healthy."""
    remedy = f"`kill -9 {pid}` and then `dagmux resume` start it anew, and lose nothing."
    if _is_suspended(pid):
        return f"The engine (pid {pid}) is stopped. `kill -CONT {pid}` lets it go on; or {remedy}"
    if (silent := time.time() - lock.stat().st_mtime) > SILENT_SECONDS:
        return f"The engine (pid {pid}) has been stopped or stuck for {duration(silent)}. {remedy}"
    return ""


def _is_suspended(pid: int) -> bool:
    """Linux tells at once. Elsewhere the lock file's age shows it a little later."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"T"
    except (OSError, IndexError):
        return False
