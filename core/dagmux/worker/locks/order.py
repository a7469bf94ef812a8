"""Who may take a lock next. Pure: `queue` keeps the tickets.

Each request for one or more locks is a ticket, and tickets are served in the order of arrival. A ticket
is *nested* in the holders on whose behalf it asks: the locked commands that started it, and the keeper of
its own task's `locks`. What those hold, it may use at once; and they cannot end before it does, which is
the one way in which a wait can come round in a circle.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence


class Ticket:
    """One request. `held` is the time at which it was granted, and 0 while it waits."""

    def __init__(
        self,
        names: "Iterable[str]",
        task: str,
        command: str = "",
        run: str = "",
        mailbox: str = "",
        inside: "Iterable[str]" = (),
        keeper: bool = False,
        asked: float = 0,
        held: float = 0,
        id: str = "",
    ) -> None:
        self.names = sorted(set(names))
        self.task = task
        self.command = command
        self.run = run
        self.mailbox = mailbox
        self.inside = list(inside)
        self.keeper = keeper
        self.asked = asked
        self.held = held
        self.id = id

    def is_nested_in(self, other: "Ticket") -> bool:
        """Whether `other` holds its locks on this ticket's behalf."""
        own_keeper = other.keeper and not self.keeper and other.mailbox == self.mailbox
        return bool(other.held) and (own_keeper or other.id in self.inside)


class Order:
    """The waits among the live tickets, which are given oldest first."""

    def __init__(self, tickets: "Sequence[Ticket]") -> None:
        self.holders = [ticket for ticket in tickets if ticket.held]
        self.waiters = [ticket for ticket in tickets if not ticket.held]

    def lacking(self, ticket: Ticket) -> list[str]:
        """The locks that `ticket` asks for and that nobody holds on its behalf."""
        lent = {name for holder in self.holders if ticket.is_nested_in(holder) for name in holder.names}
        return [name for name in ticket.names if name not in lent]

    def blockers(self, ticket: Ticket) -> list[Ticket]:
        """Whom a waiting ticket must let finish: holders, then earlier waiters. None means go.

        It passes an earlier waiter that could never move before it does, since that would be a deadlock
        made by good manners alone.
        """
        ahead = self._ahead(ticket)
        if ahead and any(self._needs(holder) for holder in self.holders):
            waits = {each: self._needs(each) + self._ahead(each) for each in self.holders + self.waiters}
            ahead = [earlier for earlier in ahead if not _path(earlier, ticket, waits.__getitem__)]
        return self._needs(ticket) + ahead

    def circle(self, ticket: Ticket) -> list[Ticket]:
        """The deadlock that a waiting ticket is part of, as waiter, holder, waiter...; or empty."""
        return _path(ticket, ticket, self._needs)

    def _needs(self, ticket: Ticket) -> list[Ticket]:
        """The tickets that have to end before this one can."""
        if ticket.held:
            return [waiter for waiter in self.waiters if waiter.is_nested_in(ticket)]
        lacking = set(self.lacking(ticket))
        return [holder for holder in self.holders if lacking.intersection(holder.names)]

    def _ahead(self, ticket: Ticket) -> list[Ticket]:
        if ticket.held:
            return []
        lacking = set(self.lacking(ticket))
        earlier = self.waiters[: self.waiters.index(ticket)]
        return [waiter for waiter in earlier if lacking.intersection(waiter.names)]


def _path(start: Ticket, goal: Ticket, following: "Callable[[Ticket], list[Ticket]]") -> list[Ticket]:
    """A shortest chain of waits from `start` to `goal`, without `goal`; empty where there is none."""
    paths, seen = [[start]], {start}
    for path in paths:
        for ticket in following(path[-1]):
            if ticket is goal:
                return path
            if ticket not in seen:
                seen.add(ticket)
                paths.append([*path, ticket])
    return []
