"""The conversation in the pane.

Finished lines scroll away as ordinary output, so tmux's history and the pane's log hold them. Only the
rows at the bottom are drawn again: the line that the agent is writing, the state, and the draft.
"""

import os
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dagmux.base.columns import cells, counted
from dagmux.base.text import one_line, plain

NORMAL, BOLD, DIM, RED, GREEN, YELLOW, CYAN = "0", "1", "2", "31", "32", "33", "36"
"""These are the terminal's own styles, which follow the operator's colours."""
DRAFT_ROWS = 6
EXCERPT_LINES = 6
CURSOR = "\0"
NEXT_ROW = "\r\x1bD"
"""This moves down without a line feed, so that `dagmux logs` sees the bottom rows as one redrawn line."""


@contextmanager
def raw_terminal() -> Iterator[None]:
    """Keys come one by one, Ctrl-C among them, and a paste is marked. The cursor is drawn by `View`."""
    saved = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    _write("\x1b[?2004h\x1b[?25l")
    try:
        yield
    finally:
        with suppress(OSError, termios.error):
            _write("\x1b[?2004l\x1b[?25h")
            termios.tcsetattr(0, termios.TCSANOW, saved)


class View:
    def __init__(self) -> None:
        self._finished: list[str] = []
        self._open, self._style = "", ""
        """The unfinished line of streamed text, and that text's style while there is such a text."""
        self._bottom: list[str] = []
        self._drawn_width = 0

    def stream(self, text: str, style: str = NORMAL) -> None:
        """Add a piece to the text that the agent is writing."""
        if style != self._style:
            if not (text := text.lstrip("\n")):
                return
            self._start_block()
        *rows, self._open = wrap(self._open + plain(text), _width())
        self._finished += [_styled(row, style) for row in rows]
        self._style = style

    def end_stream(self) -> None:
        if self._open:
            self._finished.append(_styled(self._open, self._style))
        self._open = self._style = ""

    def block(self, mark: str, text: str, style: str) -> None:
        """Add a paragraph, with `mark` in its margin."""
        self._start_block()
        for number, row in enumerate(wrap(plain(text).strip("\n"), _width() - 2)):
            self._finished.append(_styled(f"{' ' if number else mark} {row}", style))

    def excerpt(self, text: str, style: str = DIM) -> None:
        """Add the first and last lines of a tool's output below its call, each cut to the pane's width."""
        self.end_stream()
        lines, half, room = text.strip("\n").splitlines(), EXCERPT_LINES // 2, _width() - 4
        if len(lines) > EXCERPT_LINES + 1:
            lines[half:-half] = [f"… {counted(len(lines) - EXCERPT_LINES, 'more line')}"]
        for line in lines:
            first, *rest = wrap(plain(line[: room * 4]), room, at_words=False)
            self._finished.append(_styled(f"  {first}{'…' if rest else ''}", style))

    def draw(self, state: str, style: str, before: str, after: str) -> None:
        """Print what is new, then the state, and the draft with its cursor between `before` and `after`."""
        width = _width()
        rows = wrap(before[-2000:] + CURSOR + after[:2000], width - 3)
        at = next(number for number, row in enumerate(rows) if CURSOR in row)
        left, _, right = rows[at].partition(CURSOR)
        rows[at] = left + _styled(right[:1] or " ", "7") + right[1:]
        rows = [f"{' ' if number else '>'} {row}" for number, row in enumerate(rows)]
        bottom = [_styled(self._open, self._style)] if self._open else []
        bottom += [
            "",
            _styled(one_line(state, width), style),
            *rows[max(0, at + 1 - DRAFT_ROWS) :][:DRAFT_ROWS],
        ]
        self._print(bottom)

    def close(self) -> None:
        self.end_stream()
        self._print([])

    def _print(self, bottom: list[str]) -> None:
        width = _width()
        if not self._finished and (bottom, width) == (self._bottom, self._drawn_width):
            return
        # Where the pane has become narrower, tmux has wrapped the rows that were drawn before.
        height = sum(max(1, -(-cells(plain(row)) // (width + 1))) for row in self._bottom)
        up = f"\x1b[{height - 1}A" if height > 1 else ""
        # The blank moves the cursor off the pane's corner, where tmux would keep the erased rows as history.
        erase = f"\r{up} \x1b[J\r\x1b[K"
        _write(erase + "".join(f"{row}\r\n" for row in self._finished) + NEXT_ROW.join(bottom))
        self._finished, self._bottom, self._drawn_width = [], bottom, width

    def _start_block(self) -> None:
        self.end_stream()
        self._finished.append("")


def wrap(text: str, width: int, *, at_words: bool = True) -> list[str]:
    """The rows of `text`, none wider than `width` cells. Blanks are kept, so the last row can be added to."""
    rows = []
    for line in text.expandtabs(4).split("\n"):
        row, used = "", 0
        for char in line:
            while row and used + cells(char) > width:
                cut = (row.rfind(" ") + 1 if at_words else 0) or len(row)
                rows.append(row[:cut])
                row, used = row[cut:], cells(row[cut:])
            row, used = row + char, used + cells(char)
        rows.append(row)
    return rows


def _styled(text: str, style: str) -> str:
    return text if style == NORMAL else f"\x1b[{style}m{text}\x1b[0m"


def _width() -> int:
    """The last column stays empty, since terminals differ on where the cursor is after it."""
    return max(10, os.get_terminal_size(1).columns - 1)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()
