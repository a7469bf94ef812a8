"""`dagmux lock NAME... -- COMMAND...`, which is also what a shim runs for a command that matches a lock."""

import os
import time

from dagmux.base import atomic
from dagmux.worker import mail
from dagmux.worker.locks import queue
from dagmux.worker.locks.child import KILLED, Supervisor, become, finish, say
from dagmux.worker.locks.order import Order, Ticket

USAGE = "dagmux lock NAME... -- COMMAND..."
HELD = "DAGMUX_LOCKS_HELD"
"""This variable lists the tickets of the locked commands that started this process."""
REMINDER_SECONDS = 30
"""A waiting command speaks this often, because some agents kill a command that stays silent."""


def main(arguments: list[str]) -> int:
    divide = arguments.index("--") if "--" in arguments else len(arguments)
    names, command = arguments[:divide], arguments[divide + 1 :]
    if {"-h", "--help"}.intersection(names):
        print(f"Usage: {USAGE}\n\nWait for the named locks, then run COMMAND while holding them.")
        return 0
    if not (names and command and command[0] and all(name and name[0] != "-" for name in names)):
        say(f"name a lock, then `--`, then the command.\nUsage: {USAGE}")
        return 2
    folder = os.environ["DAGMUX_LOCKS"]
    ticket = _ticket(names, command)
    try:
        if ticket.inside:
            outer = [each for each in queue.tickets(folder) if not each.keeper]
            if not Order(outer).lacking(ticket):
                return become(command, os.environ)
        return finish(_run(queue.Place(folder, ticket), command))
    except OSError as error:
        say(f"cannot take {_locks(ticket.names)}: {error}\nThis command must be able to write in {folder}.")
        return 1


def _ticket(names: list[str], command: list[str]) -> Ticket:
    mailbox = os.environ.get("DAGMUX_MAILBOX", "")
    return Ticket(
        names,
        task=_current_task(mailbox) or os.environ.get("DAGMUX_TASK") or "operator",
        command=" ".join([os.path.basename(command[0]), *command[1:]])[:200],
        run=os.environ.get("DAGMUX_RUN", ""),
        mailbox=mailbox and os.path.realpath(mailbox),
        inside=os.environ.get(HELD, "").split(),
    )


def _current_task(mailbox: str) -> str:
    """The mailbox's own record, since DAGMUX_TASK is out of date after a sequential split."""
    try:
        with open(mailbox and os.path.join(mailbox, "task"), encoding="utf-8") as file:
            return file.read().rstrip("\n")
    except OSError:
        return ""


def _run(place: queue.Place, command: list[str]) -> int:
    ticket = place.ticket

    def end(phase: str, code: int) -> int:
        place.leave()  # Whoever reads the report must find the lock free.
        _report(ticket, phase, exit=code if code >= 0 else 128 - code)
        return code

    def if_killed() -> None:
        ticket.held = next((t.held for t in queue.tickets(place.folder) if t.id == ticket.id), 0)
        end("killed", KILLED)

    supervisor = Supervisor(if_killed)
    try:
        if number := _wait(place, supervisor):
            phase, code = "killed", -number
        else:
            _report(ticket, "holding")
            code = supervisor.run(command, {**os.environ, HELD: " ".join([*ticket.inside, ticket.id])})
            phase = "killed" if supervisor.interrupted else "released"
    except queue.Deadlock as deadlock:
        say(_explain(deadlock.circle))
        phase, code = "deadlock", 3
    finally:
        supervisor.dismiss()
    return end(phase, code)


def _wait(place: queue.Place, supervisor: Supervisor) -> int:
    """Wait for the locks, saying for whom. Return the signal that cut the wait short, or 0."""
    ticket, told, told_at = place.ticket, "", 0.0
    for blockers in place.wait():
        if number := supervisor.pending():
            return number
        first = blockers[0]
        if not told:
            _report(ticket, "waiting", holder=first.task)
        if first.id != told or time.monotonic() - told_at > REMINDER_SECONDS:
            told, told_at = first.id, time.monotonic()
            names = _locks([name for name in ticket.names if name in first.names])
            others = sum(not each.held for each in blockers[1:])
            say(
                f"waiting for {names}, {'held by' if first.held else 'promised to'} {_who(first, ticket)}"
                + (f", with {others} more ahead" if others else "")
                + ". The command starts by itself."
            )
    if told:
        say(f"got {_locks(ticket.names)} after {ticket.held - ticket.asked:.1f}s.")
    return 0


def _report(ticket: Ticket, phase: str, **details: object) -> None:
    if not ticket.mailbox:
        return
    now = time.time()
    report = {
        "type": "lock",
        "phase": phase,
        "command": ticket.command,
        "waited": round((ticket.held or now) - ticket.asked, 3),
        "seconds": round(now - ticket.asked, 3),
        **details,
    }
    try:
        for name in ticket.names:
            path = os.path.join(ticket.mailbox, "requests", mail.new_id())
            atomic.write(path, _json({**report, "name": name}))
    except OSError:
        return  # A retired worker has no mailbox, and the lock works without one.


def _json(report: dict[str, object]) -> bytes:
    """A flat object of texts and numbers as `mail.post` would write it, without the import of `json`."""

    def value(each: object) -> str:
        if not isinstance(each, str):
            return repr(each)
        return '"' + _printable(each).replace("\\", "\\\\").replace('"', '\\"') + '"'

    return ("{" + ", ".join(f'"{key}": {value(each)}' for key, each in report.items()) + "}").encode()


def _explain(circle: list[Ticket]) -> str:
    me = circle[0]
    steps = [
        f"  {_who(waiter, me)} needs {_locks([name for name in waiter.names if name in holder.names])},"
        f" held by {_who(holder, me)}"
        for waiter, holder in zip(circle[::2], circle[1::2], strict=True)
    ]
    names = " ".join(sorted({_printable(name) for ticket in circle for name in ticket.names}))
    remedy = f"Take these locks in one order everywhere, or together: dagmux lock {names} -- COMMAND"
    return "\n".join([f"deadlock, so `{_printable(me.command)}` was not run:", *steps, remedy])


def _who(ticket: Ticket, asker: Ticket) -> str:
    run = f" of run {ticket.run}" if ticket.run and ticket.run != asker.run else ""
    return _printable(f"{ticket.task}{run} ({'the whole task' if ticket.keeper else ticket.command})")


def _locks(names: list[str]) -> str:
    noun = "locks" if len(names) > 1 else "lock"
    return _printable(f"{noun} {', '.join(names)}")


def _printable(text: str) -> str:
    """Like `dagmux.base.text.plain`, whose patterns take too long to compile for every locked command."""
    return "".join(character if character.isprintable() else " " for character in text)
