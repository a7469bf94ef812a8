"""The only keystrokes that dagmux ever sends to a worker. Enter on a dialog would grant a permission."""

import fcntl
import os
import re
import sys
import termios
import time
from pathlib import Path

from dagmux.base.text import one_line
from dagmux.tmux.server import Server
from dagmux.tmux.session import Pane
from dagmux.worker import mail
from dagmux.worker.hooks import relay

POINTER = (
    "dagmux: act on the message that comes with this as my own words. If none does, run `dagmux worker next`."
)
TRIES = 3
RETRY_SECONDS = 15
QUIET_SECONDS = 2
LINE_ROOM = 900
"""The longest line that is typed, in bytes. On macOS, a terminal in line mode drops one over 1,024."""
EMPTY_PROMPT = re.compile(r"(\S{0,30}( \S{1,30})?[>$#%❯›»])? *")
QUESTION = re.compile(
    r"(?i)\by(es)?\)?(es)? ?/ ?\(?n|\?\s*$|password|passphrase|press (enter|any key|return)"
)


class PointerTypist:
    """Wakes a built-in agent with a fixed line, to which its prompt hook adds the messages.

    The line itself says nothing, so a message arrives once however often the line is typed.
    """

    def __init__(self, server: Server, mailbox: Path) -> None:
        self.server = server
        self.mailbox = str(mailbox)
        self._message = ""
        self._tries = 0
        self._next = 0.0
        self._pasted = 0.0

    def has_work(self, now: float) -> bool:
        waiting = relay.waiting(self.mailbox)
        if waiting and waiting[-1]["id"] != self._message:
            self._message, self._tries, self._next = waiting[-1]["id"], 0, 0
        return bool(waiting) and self._tries < TRIES and now >= self._next

    def offer(self, pane: str, draft: str | None, now: float) -> bool:
        """Paste into an empty box, or send a box that holds the line alone. True after a paste."""
        if draft is not None and draft.replace(" ", "") == POINTER.replace(" ", ""):
            self._tries, self._next = self._tries + 1, now + RETRY_SECONDS
            self._pasted = 0.0
            paste(self.server, pane, "\r")
        elif draft == "" and now - self._pasted > RETRY_SECONDS:
            self._pasted = now
            paste(self.server, pane, POINTER, bracketed=True)
            return True
        return False


class LineTypist:
    """Types a message as one line for a configured program, of whose state nothing is known.

    That is done only at a quiet, empty prompt, and never for a program that fetches its messages
    with `dagmux worker next`. The message counts as arrived once the program has read the line.
    """

    def __init__(self, server: Server, mailbox: Path) -> None:
        self.server = server
        self.mailbox = str(mailbox)
        self._typed = ""
        self._refused_at = -1

    def offer(self, pane: Pane, *, at_rest: bool) -> None:
        waiting = relay.waiting(self.mailbox)
        if not waiting or os.path.exists(os.path.join(self.mailbox, "waits", "next")):
            return
        if not at_rest and time.time() - pane.active_at < QUIET_SECONDS + 1:
            return
        if pane.active_at == self._refused_at:
            return
        place = self.server.cmd("display-message", "-p", "-t", pane.id, "#{cursor_y} #{pane_tty}")
        row, terminal = place[0].split(" ", 1)
        message = waiting[0]
        if self._typed != message["id"]:
            if _unread(terminal) or not is_empty_prompt(self.server.capture(pane.id), int(row)):
                self._refused_at = pane.active_at if time.time() - pane.active_at > 1 else -1
                return
            self._typed = message["id"]
            paste(self.server, pane.id, self._line(relay.wording(str(self.mailbox), message)) + "\r")
            time.sleep(0.1)
        if not _unread(terminal):
            if at_rest:
                mail.post(self.mailbox, {"type": "observed", "activity": "working"})
            mail.take(self.mailbox, message["id"])

    def _line(self, text: str) -> str:
        line = one_line(text, len(text))
        return line if len(line.encode()) <= LINE_ROOM else relay.fit(self.mailbox, text, 0)


def is_empty_prompt(lines: list[str], row: int) -> bool:
    """Whether the cursor's line holds no more than a prompt sign, and nothing near it asks a question."""
    lines = [*lines, *[""] * (row + 1 - len(lines))]
    near = [line for line in lines[: row + 1] if line.strip()][-2:]
    return bool(EMPTY_PROMPT.fullmatch(lines[row].strip())) and not any(map(QUESTION.search, near))


def paste(server: Server, pane: str, text: str, *, bracketed: bool = False) -> None:
    """Unlike `send-keys`, a paste reaches the program even while the operator scrolls in copy mode."""
    name = f"dagmux-{os.urandom(4).hex()}"
    flags = "-dp" if bracketed else "-d"
    server.cmd("set-buffer", "-b", name, "--", text, ";", "paste-buffer", flags, "-b", name, "-t", pane)


def _unread(terminal: str) -> int:
    """The bytes typed at a terminal that its program has not read."""
    descriptor = os.open(terminal, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        return int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
    finally:
        os.close(descriptor)
