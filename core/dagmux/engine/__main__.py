"""A repository's one engine, which clients start on demand. It reads the git common folder from its input."""

import fcntl
import gc
import logging
import os
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from dagmux import __version__
from dagmux.base import upgrade
from dagmux.errors import DagmuxError
from dagmux.repo import Repo

LOCK_TRIES = 20
"""A client that asks whether an engine is up holds the lock for an instant, so one refusal proves nothing."""


def main() -> int:
    # Imports make no garbage, so searching them for it is wasted time. benchmarks/startup.py measures that.
    gc.disable()
    with suppress(ImportError):  # It is raised again where the module is used, and then reported.
        import_module("dagmux.engine.loop")
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.001)  # Threads here mostly wait for a process, and should get on when it ends.

    if not (named := os.fsdecode(sys.stdin.buffer.read())):
        return 0
    repo = Repo.at(Path(named), Path(named)).create()
    log = os.open(repo.engine_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, sys.stderr.fileno())
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        _serve(repo)
    except (DagmuxError, OSError) as error:
        logging.error("The engine stops: %s", error)
        return 1
    return 0


def _serve(repo: Repo) -> None:
    from dagmux.client import spawn
    from dagmux.engine.loop import Engine

    lock = os.open(repo.engine_lock, os.O_WRONLY | os.O_CREAT, 0o600)
    if _take(lock):
        os.ftruncate(lock, 0)
        os.write(lock, f"{os.getpid()} {__version__}".encode())
        try:
            Engine(repo).serve()
        except upgrade.Replaced:
            if not upgrade.await_successor():
                raise DagmuxError("dagmux is no longer installed here.") from None
            spawn.start(repo.common)
            os._exit(0)  # At once, as in a crash, since the next engine needs the lock and repeats the jobs.


def _take(lock: int) -> bool:
    for _ in range(LOCK_TRIES):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            time.sleep(0.005)
    return False


if __name__ == "__main__":
    sys.exit(main())
