"""The line that the operator types in the pane."""

import codecs
import re
from collections.abc import Iterator

from dagmux.base.text import plain

KEY = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\[O\x1b]|\x1b(?=\x1b)|[^\x00-\x1f\x7f]+|[^\x1b]", re.S
)
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"


class Interrupt:
    """The operator has pressed Esc or Ctrl-C."""


class Editor:
    def __init__(self) -> None:
        self.before = self.after = ""
        """The draft on each side of the cursor."""
        self._last = ""
        self._unread = ""
        self._is_pasting = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> Iterator[str | Interrupt]:
        """The lines that these keys finish. No data means a pause, which tells Esc from a longer key."""
        self._unread += self._decoder.decode(data)
        while self._unread:
            if self._is_pasting:
                if PASTE_END not in self._unread:
                    return
                pasted, _, self._unread = self._unread.partition(PASTE_END)
                self.before += plain(re.sub(r"\r\n?", "\n", pasted))
                self._is_pasting = False
            elif key := KEY.match(self._unread):
                self._unread = self._unread[key.end() :]
                yield from self._press(key[0])
            elif data:
                return
            else:
                unfinished, self._unread = self._unread, ""
                yield from self._press(unfinished)

    def _press(self, key: str) -> Iterator[str | Interrupt]:
        before, after = self.before, self.after
        match key.replace("\x1bO", "\x1b["):
            case "\r":
                before = after = ""
                if line := (self.before + self.after).strip():
                    self._last = line
                    yield line
            case "\x03" if before or after:  # Ctrl-C
                before = after = ""
            case "\x03" | "\x1b":
                yield Interrupt()
            case "\n" | "\x1b\r":  # Ctrl-J, Alt-Enter
                before += "\n"
            case "\x7f" | "\x08":  # Backspace
                before = before[:-1]
            case "\x1b[3~":  # Delete
                after = after[1:]
            case "\x17" | "\x1b\x7f":  # Ctrl-W, Alt-Backspace
                before = before.rstrip().removesuffix("".join(before.split()[-1:]))
            case "\x15":  # Ctrl-U
                before = ""
            case "\x0b":  # Ctrl-K
                after = ""
            case "\x1b[D":  # Left
                before, after = before[:-1], before[-1:] + after
            case "\x1b[C":  # Right
                before, after = before + after[:1], after[1:]
            case "\x01" | "\x1b[H" | "\x1b[1~":  # Ctrl-A, Home
                before, after = "", before + after
            case "\x05" | "\x1b[F" | "\x1b[4~":  # Ctrl-E, End
                before, after = before + after, ""
            case "\x1b[A" if not (before or after):  # Up
                before = self._last
            case _:
                self._is_pasting = key == PASTE_START
                before += plain(key) if key[0] != "\x1b" else ""
        self.before, self.after = before, after
