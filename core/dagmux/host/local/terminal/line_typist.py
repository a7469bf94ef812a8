"""Typing a message to a configured program, of whose state only its terminal tells."""

import fcntl
import os
import re
import sys
import termios
import time
from pathlib import Path
from typing import NamedTuple

from dagmux.agents.screen import FRAME, MENU, Screen
from dagmux.base.text import one_line
from dagmux.host.local.terminal.keystrokes import paste
from dagmux.tmux.server import Server
from dagmux.tmux.session import Pane
from dagmux.worker import mail
from dagmux.worker.hooks import relay

QUIET_SECONDS = 3
LINE_ROOM = 700
"""The longest line that is typed, in bytes. An input box may fold a longer one, and macOS drops 1,024."""
ECHO_CHARACTERS = 16
"""The typed line is known on the screen by this many of its last characters."""
PROMPT = re.compile(r"\S{0,30}( \S{1,30})?[>$#%❯›»]")
BOX_SIGNS = (">", "❯", "›", "»")
QUESTION = re.compile(
    r"(?i)\by(es)?\)?(es)? ?/ ?\(?n|\?\s*$|password|passphrase|press (enter|any key|return)"
    r"|\b(type|enter) \S.{0,40} to (confirm|continue|proceed)|^\d+/\d+$"  # The last is a picker's count.
)
CHOICE = re.compile(r"([❯›→▶▸●○◉◯]|[\[(]?\d[.)\]]|[\[(][ x*][\])]) +\S.{0,38}")
"""A short line that begins with a pointer, a radio button or a number."""


class Terminal(NamedTuple):
    lines: list[str]
    """The screen without frames, and without the faint text of hints."""
    row: int
    has_cursor: bool = True
    is_raw: bool = False
    """The program reads each key, as a menu or an input box does, and not whole lines."""
    hides_input: bool = False
    has_unread: bool = False
    shows_menu: bool = False

    @classmethod
    def of(cls, screen: Screen, row: int, **modes: bool) -> "Terminal":
        lines = [line.strip(FRAME) for line in screen.solid]
        lines += [""] * (row + 1 - len(lines))
        return cls(lines, row, shows_menu=bool(MENU.search("\n".join(screen.words(4)))), **modes)

    def is_at_empty_prompt(self) -> bool:
        """Whether the program shows that it wants a line, and nothing near that asks for a choice."""
        row = self.row
        if self.is_raw and not self.has_cursor:  # The program draws a cursor of its own, in an input box.
            last = [n for n, line in enumerate(self.lines) if line][-5:]
            row = next((n for n in reversed(last) if self.lines[n] in BOX_SIGNS), -1)
        # A blank line is a prompt only in line mode, since a menu leaves the cursor on one too.
        if row < 0 or not (PROMPT.fullmatch(self.lines[row]) or not (self.lines[row] or self.is_raw)):
            return False
        above = [line for line in self.lines[:row] if line][-2:]
        below = [line for line in self.lines[row + 1 :] if line][:2]
        has_choices = any(len(two) == 2 and all(map(CHOICE.fullmatch, two)) for two in (above, below))
        asks = any(map(QUESTION.search, above[-1:] if self.lines[row] else above))
        return not (self.shows_menu or self.hides_input or has_choices or asks)

    def echoes(self, line: str) -> int:
        """How often the end of `line` stands on the screen, wherever that wraps it."""
        return _squashed("".join(self.lines)).count(_squashed(line)[-ECHO_CHARACTERS:])

    def lines_after(self, line: str) -> int | None:
        """How many lines of text follow the last echo of `line`; None where there is no echo."""
        end = r"\s*".join(map(re.escape, _squashed(line)[-ECHO_CHARACTERS:]))
        *before, after = re.split(end, "\n".join(self.lines))
        return sum(1 for text in after.split("\n")[1:] if text) if before else None


class Typed(NamedTuple):
    message: str
    line: str
    before: Terminal
    """The terminal just before the line was typed."""
    at_enter: Terminal | None
    """The terminal just before Enter was pressed; None while that is owed."""
    since: float
    """When the worker's activity had last changed at that time."""


class LineTypist:
    """Types a message as one line, once, at a quiet and empty prompt.

    A program that reads whole lines has taken the message once it has read the line. One that reads keys
    gets Enter only after it has shown the line, and has taken the message once its screen has moved on.
    A program that fetches its messages with `dagmux worker next` is never typed to.
    """

    def __init__(self, server: Server, mailbox: Path) -> None:
        self.server = server
        self.mailbox = str(mailbox)
        self._typed: Typed | None = None
        self._unchanged_at = -1

    def offer(self, pane: Pane, *, at_rest: bool, since: float) -> bool:
        """Take the next step with the oldest message. True where another should follow in a moment."""
        waiting = relay.waiting(self.mailbox)
        if not waiting or os.path.exists(os.path.join(self.mailbox, "waits", "next")):
            return False
        message = waiting[0]
        typed = self._typed if self._typed and self._typed.message == message["id"] else None
        quiet = time.time() - pane.active_at
        if typed is None and (
            (not at_rest and quiet < QUIET_SECONDS) or pane.active_at == self._unchanged_at
        ):
            return False
        terminal = self._read(pane)
        if typed is None:
            if terminal.has_unread or not terminal.is_at_empty_prompt():
                self._unchanged_at = pane.active_at if quiet > 1 else -1
                return False
            line = self._line(relay.wording(self.mailbox, message))
            at_enter = None if terminal.is_raw else terminal
            self._typed = Typed(message["id"], line, terminal, at_enter, since)
            paste(self.server, pane.id, line if terminal.is_raw else f"{line}\r", bracketed=terminal.is_raw)
            return True
        if typed.at_enter is None:
            if terminal.echoes(typed.line) > typed.before.echoes(typed.line) and not terminal.shows_menu:
                self._typed = typed._replace(at_enter=terminal)
                paste(self.server, pane.id, "\r")
        elif has_taken(typed.line, typed.at_enter, terminal):
            if at_rest:
                mail.post(self.mailbox, {"type": "observed", "activity": "working", "if_since": typed.since})
            mail.take(self.mailbox, message["id"])
        return False

    def _line(self, text: str) -> str:
        line = one_line(text, len(text))
        return line if len(line.encode()) <= LINE_ROOM else relay.fit(self.mailbox, text, 0)

    def _read(self, pane: Pane) -> Terminal:
        place = self.server.cmd(
            "display-message", "-p", "-t", pane.id, "#{cursor_y} #{cursor_flag} #{pane_tty}"
        )
        row, cursor, device = place[0].split(" ", 2)
        descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            unread = int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
            flags = termios.tcgetattr(descriptor)[3]
        except termios.error as error:
            raise OSError(*error.args) from None
        finally:
            os.close(descriptor)
        return Terminal.of(
            Screen.parse(self.server.capture(pane.id, colour=True)),
            int(row),
            has_cursor=cursor == "1",
            is_raw=not flags & termios.ICANON,
            hides_input=flags & (termios.ICANON | termios.ECHO) == termios.ICANON,
            has_unread=unread > 0,
        )


def has_taken(line: str, at_enter: Terminal, now: Terminal) -> bool:
    """Whether the program has accepted `line`, which it may instead be holding in its input box."""
    if now.has_unread:
        return False
    if not (at_enter.is_raw and now.is_raw):
        return True
    after = now.lines_after(line)
    return after is None or after > (at_enter.lines_after(line) or 0) or now.is_at_empty_prompt()


def _squashed(text: str) -> str:
    return "".join(text.split())
