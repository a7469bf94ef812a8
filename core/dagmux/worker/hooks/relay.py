"""The hooks' side of the mailbox: messages for the model, rulings on permissions, notes for the watcher."""

import fcntl
import os

from dagmux.base import atomic
from dagmux.worker import mail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROOM = 8000
"""The characters that one hook may say. Claude Code cuts at 10,000."""
RULING_SECONDS = 23 * 3600
"""Just under the time-out that the hooks are given."""


def waiting(mailbox: str) -> "list[dict[str, Any]]":
    """The messages for the model that no blocked `dagmux worker` command is about to print."""
    if atomic.is_held(os.path.join(mailbox, "waits", "next")):
        return []
    return [message for message in mail.unclaimed(mailbox) if message["kind"] != "permission"]


def collect(mailbox: str) -> str:
    """Take the waiting messages, as one text for the model."""
    drop_rulings(mailbox)
    return as_text(mailbox, [message for message in waiting(mailbox) if mail.take(mailbox, message["id"])])


def drop_rulings(mailbox: str) -> None:
    """Take the rulings that no hook awaits, since their dialogs were answered in the pane."""
    for message in mail.unclaimed(mailbox):
        if message["kind"] == "permission":
            mail.take(mailbox, message["id"])


def as_text(mailbox: str, messages: "list[dict[str, Any]]") -> str:
    return fit(mailbox, "\n\n".join(wording(mailbox, message) for message in messages), ROOM)


def wording(mailbox: str, message: "dict[str, Any]") -> str:
    """A message as the model reads it. It stands by itself, since the conversation may have been cleared."""
    lines = [f"Message from dagmux ({message['kind']}, task {message['task']}):"]
    if question := message.get("question"):
        lines += [f"You asked: {question}", "The operator answers:"]
    lines.append(message["text"])
    if title := message.get("title"):
        lines.append(f'Your task is "{title}". Its brief is in {os.path.join(mailbox, "brief.md")}.')
    return "\n".join(lines)


def fit(mailbox: str, text: str, room: int) -> str:
    """`text` where it is short enough, else a pointer to a file that holds it."""
    if len(text) <= room:
        return text
    path = os.path.join(mailbox, f"message-{os.urandom(4).hex()}.md")
    atomic.write(path, text.encode(errors="replace"))
    return f"Message from dagmux: read all of {path} now, and act on it."


def await_ruling(mailbox: str, request: str, about: str) -> "dict[str, Any] | None":
    """The operator's answer to a permission request; None once the agent's own dialog has taken over."""
    path = os.path.join(mailbox, "waits", request)

    def look() -> "dict[str, Any] | None":
        for message in mail.messages(mailbox):
            if message["reply_to"] == request and mail.take(mailbox, message["id"]):
                return message
        return None if os.path.exists(path) and os.getppid() == parent else {}

    parent = os.getppid()
    note(mailbox, "asked", f"{request} {_gist(about)}")
    with open(path, "ab") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        return atomic.poll(look, RULING_SECONDS) or None


def release(mailbox: str, about: str | None = None) -> bool:
    """End the wait for a ruling (on the call `about`, if given), so that no hook outlives its question."""
    request, _, gist = noted(mailbox, "asked").partition(" ")
    if request not in atomic.names(os.path.join(mailbox, "waits")) or (
        about is not None and _gist(about) != gist
    ):
        return False
    try:
        os.unlink(os.path.join(mailbox, "waits", request))
    except FileNotFoundError:
        return False
    return True


def _gist(call: str) -> str:
    return ascii(call)[:1000]


def is_asking(mailbox: str) -> bool:
    """Whether a hook awaits a ruling."""
    return atomic.is_held(os.path.join(mailbox, "asking"))


def note(mailbox: str, name: str, text: str) -> None:
    """Leave a fact for the watcher, unless it is there already."""
    if noted(mailbox, name) != text:
        atomic.write(os.path.join(mailbox, name), os.fsencode(text))


def noted(mailbox: str, name: str) -> str:
    try:
        with open(os.path.join(mailbox, name), "rb") as file:
            return os.fsdecode(file.read(4096))
    except OSError:
        return ""


def runs_locked_command(mailbox: str) -> bool:
    from dagmux.worker.locks.queue import tickets

    own = os.path.realpath(mailbox)
    return any(t.mailbox == own and not t.keeper for t in tickets(os.environ.get("DAGMUX_LOCKS", "")))
