"""`python -m dagmux.engine GIT_COMMON_DIR`: the repository's one engine, which clients start on demand."""

import fcntl
import gc
import logging
import os
import sys
import time
from pathlib import Path

from dagmux import __version__
from dagmux.errors import DagmuxError
from dagmux.repo import Repo

LOCK_TRIES = 20
"""A client that asks whether an engine is up holds the lock for an instant, so one refusal proves nothing."""


def main() -> int:
    common = Path(sys.argv[1])
    repo = Repo.at(common, common).create()
    lock = os.open(repo.engine_lock, os.O_WRONLY | os.O_CREAT, 0o600)
    if not _take(lock):
        return 0
    os.ftruncate(lock, 0)
    os.write(lock, f"{os.getpid()} {__version__}".encode())
    logging.basicConfig(format="%(asctime)s %(message)s")

    gc.disable()  # Imports make no garbage, and searching them for it is a tenth of their time.
    from dagmux.engine.loop import Engine

    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.001)  # Threads here mostly wait for a process, and should get on when it ends.
    try:
        Engine(repo).serve()
    except (DagmuxError, OSError) as error:
        logging.error("The engine stops: %s", error)
        return 1
    return 0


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
