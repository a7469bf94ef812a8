from hypothesis import given
from hypothesis import strategies as st

from dagmux.worker.locks.order import Order, Ticket

NAMES = st.sets(st.sampled_from("abc"), min_size=1, max_size=2)
STEPS = st.lists(
    st.tuples(st.sampled_from(["ask", "nest", "keep", "end"]), NAMES, st.integers(0, 3)), max_size=25
)


def settle(tickets):
    """Let every waiter look until nothing changes; return those that were refused."""
    for ticket in reversed(tickets):
        order = Order(tickets)
        if ticket.held:
            continue
        if order.circle(ticket):
            tickets.remove(ticket)
            return [ticket, *settle(tickets)]
        if not order.blockers(ticket):
            rivals = [holder for holder in order.holders if set(holder.names) & set(order.lacking(ticket))]
            assert not rivals
            ticket.held = 1
            return settle(tickets)
    return []


def can_end(tickets):
    return [t for t in tickets if t.held and not any(other.is_nested_in(t) for other in tickets)]


@given(STEPS)
def test_whatever_is_asked_the_locks_exclude_and_every_queue_drains(steps):
    tickets = []
    for number, (step, names, pick) in enumerate(steps):
        commands = [ticket for ticket in tickets if ticket.held and not ticket.keeper]
        worker = f"w{pick}"
        if step == "end" and (done := can_end(tickets)):
            tickets.remove(done[pick % len(done)])
        elif step == "nest" and commands:
            parent = commands[pick % len(commands)]
            inside = [*parent.inside, parent.id]
            tickets.append(Ticket(names, "t", mailbox=parent.mailbox, inside=inside, id=str(number)))
        else:
            keeper = step == "keep" and not any(t.keeper and t.mailbox == worker for t in tickets)
            tickets.append(Ticket(names, "t", mailbox=worker, keeper=keeper, id=str(number)))
        for refused in settle(tickets):
            assert any(map(refused.is_nested_in, tickets)), "only one that holds a lock can be refused"
        for name in "abc":
            assert len({t.mailbox for t in tickets if t.held and name in t.names}) <= 1
    while tickets:
        tickets.remove(can_end(tickets)[0])
        settle(tickets)


@given(st.lists(NAMES, max_size=12))
def test_plain_requests_are_served_in_the_order_of_arrival(requests):
    tickets = [Ticket(names, "t", id=str(number)) for number, names in enumerate(requests)]
    while tickets:
        assert settle(tickets) == []
        for place, ticket in enumerate(tickets):
            is_first = not any(set(ticket.names) & set(earlier.names) for earlier in tickets[:place])
            assert bool(ticket.held) == is_first
        tickets.pop(0)
