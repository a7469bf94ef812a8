"""The tickets of a repository's locks, as files in one folder.

A ticket counts for as long as its owner has a `flock` on its file, so a killed owner leaves nothing that
matters, and no pid is needed: a sandboxed agent's pids mean nothing outside. The file holds the request and,
once that is granted, the time. Tickets are issued and granted under one more `flock`, the guard; looking
needs none.

`json` and `signal` import `re` and `enum`, which would make a free lock cost half as much again, so the
modules that take locks do without them.
"""

import fcntl
import marshal
import os
import time

from dagmux.base import atomic
from dagmux.worker.locks.order import Order, Ticket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

POLL_SECONDS = 0.02
POLLS_BETWEEN_LOOKS = 50
ALL_HOSTS = ".all-hosts"
"""On a host, this file names the locks that cover all hosts."""
WANTED, PERMIT = ".wanted", ".permit"
"""After a ticket's name, these ask for the engine's permit, and give it."""


class Deadlock(Exception):
    """The wait would never end. `circle` alternates waiter and holder, from the refused ticket on."""

    def __init__(self, circle: list[Ticket]) -> None:
        self.circle = circle


def tickets(folder: str) -> list[Ticket]:
    """The live tickets, oldest first."""
    return [ticket for name in _files(folder) if (ticket := _read(os.path.join(folder, name)))]


def _files(folder: str) -> list[str]:
    return [name for name in atomic.names(folder) if name.endswith(".ticket")]


def _read(path: str) -> Ticket | None:
    ticket = None
    try:
        with open(path, "rb") as file:
            if atomic.is_held(path):
                ticket = Ticket(**marshal.load(file))
                ticket.held = marshal.load(file)
    except (FileNotFoundError, EOFError):
        pass  # The ticket is gone, is still being written, or is not granted yet.
    return ticket


class Place:
    """This process's own ticket. Making one joins the queue."""

    def __init__(self, folder: str, ticket: Ticket) -> None:
        self.folder = folder
        self.ticket = ticket
        os.makedirs(folder, 0o700, exist_ok=True)
        with self._guard():
            live = [each.id for each in tickets(folder)]
            for dead in set(_files(folder)).difference(live):
                _remove_ticket(os.path.join(folder, dead))
            number = int(live[-1].partition("-")[0]) + 1 if live else 0
            ticket.id = f"{number:012}-{os.urandom(6).hex()}.ticket"
            ticket.asked = time.time()
            # Python opens files close-on-exec, so a daemon that the command leaves has no share in the lock.
            self._file = os.open(os.path.join(folder, ticket.id), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            os.write(self._file, marshal.dumps(vars(ticket)))

    def wait(self) -> "Iterator[list[Ticket]]":
        """End once the locks are held. Until then yield the blockers, often enough to give up promptly."""
        while blockers := self._advance():
            nearest = os.path.join(self.folder, blockers[-1].id)
            for _ in range(POLLS_BETWEEN_LOOKS):
                yield blockers
                time.sleep(POLL_SECONDS)
                if not atomic.is_held(nearest):
                    break

    def leave(self) -> None:
        """Give up the locks, or the place in their queues. Safe to repeat."""
        _remove_ticket(os.path.join(self.folder, self.ticket.id))
        if self._file >= 0:
            os.close(self._file)
            self._file = -1

    def _advance(self) -> list[Ticket]:
        with self._guard():
            others = [each for each in tickets(self.folder) if each.id != self.ticket.id]
            order = Order(sorted([*others, self.ticket], key=lambda each: each.id))
            if circle := order.circle(self.ticket):
                self.leave()  # The guard is still held, so only one party gives way.
                raise Deadlock(circle)
            blockers = order.blockers(self.ticket) or self._elsewhere(order.lacking(self.ticket))
            if not blockers:
                self.ticket.held = time.time()
                os.write(self._file, marshal.dumps(self.ticket.held))
            return blockers

    def _elsewhere(self, lacking: list[str]) -> list[Ticket]:
        """On a host, a lock of all hosts also needs the engine's permit. Until then a stand-in blocks."""
        try:
            with open(os.path.join(self.folder, ALL_HOSTS), encoding="utf-8") as file:
                names = set(file.read().splitlines()).intersection(lacking)
        except FileNotFoundError:
            return []
        own = os.path.join(self.folder, self.ticket.id)
        if not names or os.path.exists(own + PERMIT):
            return []
        if not os.path.exists(own + WANTED):
            atomic.write(own + WANTED, "\n".join(names).encode())
        return [Ticket(names, "the queue of all hosts", "through the engine", id=ALL_HOSTS)]

    def _guard(self) -> "BinaryIO":
        guard = open(os.path.join(self.folder, ".guard"), "ab")  # noqa: SIM115 (the caller's `with` ends it)
        fcntl.flock(guard, fcntl.LOCK_EX)
        return guard


def _remove_ticket(path: str) -> None:
    for suffix in ("", WANTED, PERMIT):
        _remove(path + suffix)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return
