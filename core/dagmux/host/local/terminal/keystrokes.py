"""Typing to a built-in agent. Enter would answer a dialog, so only its input box gets keys."""

import os
from pathlib import Path

from dagmux.tmux.server import Server
from dagmux.worker.hooks import relay

POINTER = (
    "dagmux: act on the message that comes with this as my own words. If none does, run `dagmux worker next`."
)
TRIES = 3
RETRY_SECONDS = 15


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


def paste(server: Server, pane: str, text: str, *, bracketed: bool = False) -> None:
    """Unlike `send-keys`, a paste reaches the program even while the operator scrolls in copy mode."""
    name = f"dagmux-{os.urandom(4).hex()}"
    flags = "-dp" if bracketed else "-d"
    server.cmd("set-buffer", "-b", name, "--", text, ";", "paste-buffer", flags, "-b", name, "-t", pane)
