"""Starts and ends the process that holds a task's own `locks` (`dagmux.worker.locks.keeper`)."""

import fcntl
import json
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from dagmux.base import atomic
from dagmux.base.text import listing, tail
from dagmux.errors import DagmuxError
from dagmux.worker import entry
from dagmux.worker.locks.queue import tickets

ORDERS = "keeper"
RELEASE_SECONDS = 5

_changing = threading.RLock()


def hold(locks: Path, names: Sequence[str], mailbox: Path, task: str, cancelled: threading.Event) -> None:
    """Block until the worker's keeper holds all of `names`. A keeper that has the same orders is adopted.

    Where `cancelled` is set during the wait, the place in the queue is given up and nothing is held.
    """
    if not names:
        release(mailbox)
        return
    home = os.path.realpath(mailbox)
    path = os.path.join(home, ORDERS)
    orders = {"locks": os.path.realpath(locks), "names": sorted(set(names)), "task": task}
    with _changing:
        if not (atomic.is_held(path) and atomic.read(path) == orders):
            release(mailbox)
            _start(path, json.dumps(orders).encode())
    pause = 0.005
    while not any(each.keeper and each.held and each.mailbox == home for each in tickets(str(locks))):
        if cancelled.wait(pause):
            release(mailbox)
            return
        if not atomic.is_held(path):
            raise DagmuxError(f"The process that waited for {task}'s locks ({listing(names)}) has ended.")
        pause = min(pause * 1.5, 0.1)


def release(mailbox: Path) -> None:
    """End the worker's keeper, if it has one, and return once its locks are free."""
    path = mailbox / ORDERS
    with _changing:
        try:
            orders = path.open("rb")
        except FileNotFoundError:
            return
        path.unlink(missing_ok=True)
    deadline = time.monotonic() + RELEASE_SECONDS
    with orders:
        while True:
            try:
                fcntl.flock(orders, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if time.monotonic() > deadline:
                    return  # A suspended keeper finds its orders gone as soon as it runs again.
                time.sleep(0.005)


def _start(path: str, orders: bytes) -> None:
    atomic.write(path, orders)
    with open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        started = subprocess.run(
            [*entry.command("lockkeeper"), path, str(file.fileno())],
            pass_fds=[file.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            start_new_session=True,
            check=False,
        )
    if started.returncode:
        cause = tail(started.stderr.decode(errors="replace")).rpartition("\n")[2]
        raise DagmuxError(f"Could not queue for the task's locks: {cause}")
