"""Copying, measuring and deleting large folders.

The system's own programs do this. They are several times faster than Python, and they hold no lock
that the caller's other threads need.
"""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from dagmux.base.text import tail

CLONING_COPY = ("cp", "-a", "-c") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")
"""This shares the files' blocks where the file system can, as APFS, Btrfs and XFS do."""


def copy(source: Path, target: Path, env: Mapping[str, str] | None = None) -> None:
    """Copy a file or a folder to the new path `target`, with its links, modes and times."""
    done = _run(*CLONING_COPY, source, target, env=env)
    # BusyBox has no such option, and older versions of macOS fail where they cannot clone.
    if done.returncode > 0:
        remove(target)
        done = _run("cp", "-a", source, target, env=env)
    if done.returncode:
        raise OSError(tail(done.stderr, 500) or "cp was ended")


def remove(path: Path) -> str:
    """Delete a folder, also where its owner has made parts read-only. Return why it is still there, if so."""
    if not os.path.lexists(path) or _run("rm", "-rf", path).returncode == 0:
        return ""
    # Only folders are unlocked, since a file may be a hard link into a package manager's store.
    _run("find", path, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";")
    return _run("rm", "-rf", path).stderr.strip().partition("\n")[0]


def size(path: Path) -> int:
    """The bytes that a folder takes on disk, as far as it can be read; 0 for one that is not there."""
    kilobytes = _run("du", "-sk", path).stdout.partition("\t")[0]
    return int(kilobytes) * 1024 if kilobytes.isdigit() else 0


def existing(folder: Path) -> Path:
    """Return `folder`, or where that is yet to be made, the nearest one above it."""
    return next(one for one in (folder, *folder.parents) if one.exists())


def _run(*command: str | Path, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
