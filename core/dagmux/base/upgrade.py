"""Noticing that dagmux was installed anew under a live process, whose next import would mix two versions."""

import os
import time

import dagmux

SETTLE_SECONDS = 2
"""The new files must have been there this long, since an installer writes them one by one."""
WAIT_SECONDS = 60


class Replaced(BaseException):
    """The engine must store nothing more. No handler of ordinary faults is to catch this."""


def is_older(version: str, than: str = dagmux.__version__) -> bool:
    """Say whether `version` came before `than`. Both have the form 0.2.0 or 0.2.0.dev0, which is earlier."""
    return _version_order(version) < _version_order(than)


def _version_order(version: str) -> tuple[list[int], bool, int]:
    release, _, development = version.partition(".dev")
    numbers = [int(part) for part in release.split(".") if part.isdigit()]
    if development.isdigit():
        return numbers, False, int(development)
    return numbers, True, 0


def _stamp() -> tuple[int, int] | None:
    try:
        status = os.stat(dagmux.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_AT_START = _stamp()


def is_replaced() -> bool:
    """Say whether the installed files have changed or gone since this module was imported."""
    return _stamp() != _AT_START


def check() -> None:
    if is_replaced():
        raise Replaced


def await_successor() -> bool:
    """Wait until dagmux is installed again, and say whether it is."""
    before = None
    for _ in range(WAIT_SECONDS // SETTLE_SECONDS):
        if (found := _stamp()) and found == before:
            return True
        before = found
        time.sleep(SETTLE_SECONDS)
    return False
