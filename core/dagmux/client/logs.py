"""Reading a pane's log, which holds the raw output of the programs in it."""

import os
import re
from pathlib import Path
from typing import BinaryIO

from dagmux.base.text import plain
from dagmux.tmux import pane_log

# Full-screen programs move the cursor where others print a space or a line break.
_MOVES_ALONG = re.compile(r"\x1b\[\d*[CG]")
_MOVES_DOWN = re.compile(r"\x1b\[[\d;]*[BEHfd]")
_ERASES_LINE = "\r\x1b[K"
_REPAINTS = re.compile(rb"\x1b\[(?:\d*[AF]|\d+;\d+[Hf])")
REPLAYED_BYTES = 256 * 1024
"""Such a program paints only what has changed, so its last screen may have begun this long before the end."""


class LogFollower:
    """Reads a log piece by piece, also across the moments at which its start is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def read(self) -> bytes:
        """Return what has been added since the last call."""
        if not self._path.exists():
            return b""
        if self._file is None:
            self._file = self._path.open("rb")
        is_replaced = not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
        added = self._file.read()
        if is_replaced:
            self._file.close()
            self._file = self._path.open("rb")
            # The new file begins with a notice and the end of the old one.
            self._file.seek(len(self._file.readline()) + pane_log.KEPT_BYTES)
            added += self._file.read()
        return added


def log_tail(path: Path, most_bytes: int) -> list[str]:
    """The last lines of a log, with their colours. Of a line that was redrawn, the last state stays.

    The output of a program that paints over its earlier lines is replayed, which loses the colours.
    """
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, 2) - most_bytes))
            output = file.read(most_bytes)
            if _REPAINTS.search(output):
                file.seek(max(0, file.tell() - max(most_bytes, REPLAYED_BYTES)))
                return _replayed(file.read(max(most_bytes, REPLAYED_BYTES)))
    except OSError:
        return []
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in _without_cursor_moves(output).split("\n")]
    return lines[1:] if start and len(lines) > 1 else lines


def transcript(output: bytes) -> str:
    """The lines of `output`, without escapes. Of a line that was redrawn, the last text stays."""
    text = _without_cursor_moves(output)
    lines = []
    for line in text.removesuffix("\n").split("\n") if text else ():
        kept = line.rpartition(_ERASES_LINE)[2]
        versions = (plain(version).rstrip() for version in reversed(kept.split("\r")))
        lines.append(next(filter(None, versions), "") + "\n")
    return "".join(lines)


def _replayed(output: bytes) -> list[str]:
    from dagmux.client.replay import scrolled_away
    from dagmux.tmux.session import SIZE

    earlier, last = scrolled_away(output.decode(errors="replace"), SIZE[1])
    return "\n".join(earlier + last).strip("\n").split("\n")


def _without_cursor_moves(output: bytes) -> str:
    return _MOVES_DOWN.sub("\n", _MOVES_ALONG.sub(" ", output.decode(errors="replace")))
