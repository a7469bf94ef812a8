"""Holding, on this machine, the locks of `locks_on_all_hosts` for the workers of another.

A command there that is first in its own host's queue waits for a permit. For each such ticket the engine
starts a keeper in the local queue, and sends the permit once that holds the lock. The keeper outlives the
engine and the link, and goes when the host says that the ticket has ended, or when its worker is fenced.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from dagmux.base import folders
from dagmux.errors import DagmuxError
from dagmux.host.load import Wanted
from dagmux.locks import keeper


class LockProxy:
    def __init__(self, locks: Path, folder: Path, permit: Callable[[str], None]) -> None:
        self._locks = locks
        self._folder = folder
        self._permit = permit
        self._waits: dict[str, threading.Event] = {}
        self._changing = threading.Lock()

    def update(self, wanted: Sequence[Wanted]) -> None:
        """Make the keepers be for exactly these tickets. A permit is sent again, since a link may lose it."""
        with self._changing:
            for held in self._folder.glob("*/*"):
                if not any(held == self._home(one) for one in wanted):
                    self._release(held)
            for one in wanted:
                if one.ticket not in self._waits:
                    self._home(one).mkdir(parents=True, exist_ok=True)
                    cancelled = self._waits[one.ticket] = threading.Event()
                    threading.Thread(target=self._hold, args=(one, cancelled), daemon=True).start()

    def release(self, worker: str) -> None:
        with self._changing:
            for held in (self._folder / worker).glob("*"):
                self._release(held)

    def _home(self, wanted: Wanted) -> Path:
        return self._folder / wanted.worker / wanted.ticket

    def _hold(self, wanted: Wanted, cancelled: threading.Event) -> None:
        with suppress(DagmuxError, OSError):  # The keeper has been released during the wait.
            keeper.hold(self._locks, wanted.names, self._home(wanted), wanted.task, cancelled)
            if not cancelled.is_set():
                self._permit(wanted.ticket)
        with self._changing:
            self._waits.pop(wanted.ticket, None)

    def _release(self, held: Path) -> None:
        if cancelled := self._waits.get(held.name):
            cancelled.set()
        keeper.release(held)
        folders.remove(held)
