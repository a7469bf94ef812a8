"""Holds a task's own `locks`, so that they outlast the engine.

The locks to hold are named in a file in the worker's mailbox, on which this process inherits a `flock`.
The process ends when that file goes.
"""

import json
import os
import time

from dagmux.worker.locks.order import Ticket
from dagmux.worker.locks.queue import Place

POLL_SECONDS = 0.05


def main(arguments: list[str]) -> int:
    path, descriptor = arguments[0], int(arguments[1])
    mine = os.fstat(descriptor)
    wanted = json.loads(os.pread(descriptor, mine.st_size, 0))

    def is_wanted() -> bool:
        try:
            return os.path.samestat(mine, os.stat(path))
        except OSError:
            return False

    place = Place(
        wanted["locks"], Ticket(wanted["names"], wanted["task"], mailbox=os.path.dirname(path), keeper=True)
    )
    if os.fork():
        os._exit(0)  # The caller learns that the ticket is issued, and has no child to reap.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    if all(is_wanted() for _ in place.wait()):
        while is_wanted():
            time.sleep(POLL_SECONDS)
    place.leave()
    return 0
