"""Files that appear whole, by a rename, and the ways to wait for them.

Every worker command imports this module, so it loads as little as it can.
"""

import fcntl
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def write(path: str, data: bytes) -> None:
    """Replace the file at `path` in one step, readable by this user alone."""
    folder, name = os.path.split(path)
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}")
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        try:
            file.write(data)
            file.flush()
            os.rename(partial, path)
        except OSError:
            os.unlink(partial)
            raise


def names(folder: str) -> list[str]:
    """Return the finished files in `folder`, oldest first."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def read(path: str) -> "dict[str, Any] | None":
    """Return the JSON object at `path`, or None where it is not there, or a power cut has left it empty."""
    import json

    try:
        with open(path, "rb") as file:
            found: dict[str, Any] = json.load(file)
            return found
    except (FileNotFoundError, ValueError):
        return None


def is_held(path: str) -> bool:
    """Say whether a live process holds an exclusive `flock` on `path`."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, PermissionError):
        pass
    return False


def poll(look: "Callable[[], dict[str, Any] | None]", seconds: float) -> "dict[str, Any] | None":
    """Call `look`, less and less often, until it finds something or `seconds` have passed."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while (found := look()) is None and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.3, 0.2)
    return found
