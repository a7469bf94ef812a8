"""Who holds each lock and who waits, read from the live `flock`s."""

import os
from pathlib import Path
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.worker.locks.order import Order
from dagmux.worker.locks.queue import tickets


class LockView(NamedTuple):
    """Somebody holds or wants this lock. Holder and waiters are task ids, `gates` or `operator`."""

    name: str
    holder: str | None
    waiting: tuple[str, ...]
    command: str = ""
    """The holder runs this command. It is empty where a task holds the lock through its own `locks`."""
    since: float | None = None
    """The holder got the lock at this time, in seconds since the epoch."""


def survey(locks: Path) -> list[LockView]:
    """Return the locks in use in the repository's lock folder, by name, each with its queue in order."""
    order = Order(tickets(str(locks)))
    views = []
    for name in sorted({name for ticket in order.holders + order.waiters for name in ticket.names}):
        waiting = tuple(one_line(ticket.task) for ticket in order.waiters if name in order.lacking(ticket))
        view = LockView(one_line(name), None, waiting)
        if holder := next((ticket for ticket in order.holders if name in ticket.names), None):
            view = LockView(view.name, one_line(holder.task), waiting, one_line(holder.command), holder.held)
        views.append(view)
    return views


def describe_use(locks: Path, mailbox: Path) -> str:
    """Return what this worker's commands are doing with a lock, as the rest of a sentence, or nothing."""
    order, own = Order(tickets(str(locks))), os.path.realpath(mailbox)
    for ticket in order.waiters + order.holders:
        if ticket.mailbox != own or ticket.keeper:
            continue
        if ticket.held:
            return one_line(f"holds lock {ticket.names[0]}")
        for name in order.lacking(ticket):
            for holder in order.holders:
                if name in holder.names:
                    return one_line(f"waits for lock {name}, held by {holder.task}")
        return one_line(f"waits for lock {ticket.names[0]}")
    return ""
