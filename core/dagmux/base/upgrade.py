"""Noticing that dagmux was installed anew under a live process, whose next import would mix two versions."""

import os
import time

import dagmux

SETTLE_SECONDS = 2
"""How long the new files must have been there, since an installer writes them one by one."""
WAIT_SECONDS = 60


class Replaced(BaseException):
    """The engine must store nothing more. No handler of ordinary faults is to catch this."""


def _stamp() -> tuple[int, int] | None:
    try:
        status = os.stat(dagmux.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_AT_START = _stamp()


def is_replaced() -> bool:
    """Whether the installed files have changed or gone since this module was imported."""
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
