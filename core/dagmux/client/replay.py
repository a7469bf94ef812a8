"""The history of a full-screen program, which tmux does not keep, rebuilt from its raw output.

Such a program scrolls by painting other text over the old. So its output is played on a grid, and each
line that leaves the screen between two frames joins the history. Colours are not kept.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise

from dagmux.base.columns import cells

MOST_ROWS, MOST_COLUMNS = 500, 1000
"""The grid is no larger than this, wherever a program puts its cursor."""

_TOKEN = re.compile(
    r"\x1b\[(?P<private>[<=>?]?)(?P<numbers>[\d;:]{0,40})[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)?"
    r"|\x1b(?P<escape>[ -/]*[0-~])"
    r"|(?P<control>[\r\n\b\t])"
    r"|(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
)
_FRAME_MODES = {"2026", "25", "1049", "1047", "47"}
"""Synchronised output, the cursor's visibility and the alternate screen are switched around a frame."""
_LOOK_AHEAD = 4
_RIGHT_HALF = "\0"
"""This stands in the second cell of a wide character."""


def scrolled_away(output: str, height: int) -> tuple[list[str], list[str]]:
    """The lines that have left a screen of `height` rows, oldest first, and the last screen."""
    grid = _Grid(height)
    for token in _TOKEN.finditer(output):
        if text := token["text"]:
            grid.write(text)
        elif token["private"]:
            if token["numbers"] in _FRAME_MODES:
                grid.switch_mode(token["numbers"], is_on=token["command"] == "h")
        elif (command := token["command"]) and command != "m":
            grid.command(command, [int(one) if one.isdigit() else 0 for one in token["numbers"].split(";")])
        elif control := token["control"] or token["escape"]:
            grid.control(control)
    grid.end_frame()
    on_screen = set(pairwise(line for line in grid.frame if line.strip()))
    lines = (pair[0] for pair in grid.history if pair not in on_screen)
    return [line for line, _ in groupby(lines)], grid.frame


class _Grid:
    def __init__(self, height: int) -> None:
        self.history: dict[tuple[str, str], None] = {}
        """Each line with the one after it. A pair counts once, since scrolling back paints it again."""
        self.frame: list[str] = []
        self._rows = [""] * height
        self._x = self._y = self._top = self._bottom = 0
        """The cursor, and the scrolling region, whose `_bottom` is 0 where it is the whole screen."""
        self._saved = (0, 0)
        self._has_changed = self._is_in_frame = False

    def write(self, text: str) -> None:
        if not text.isascii():
            text = "".join((character + _RIGHT_HALF)[: cells(character)] for character in text)
        row, end = self._rows[self._y], self._x + len(text)
        self._put((row[: self._x].ljust(self._x) + text + row[end:])[:MOST_COLUMNS])
        self._x = min(end, MOST_COLUMNS)

    def switch_mode(self, mode: str, *, is_on: bool) -> None:
        if mode == "2026":
            self._is_in_frame = False
        self.end_frame()
        if mode == "2026":
            self._is_in_frame = is_on
        elif mode != "25":
            self._rows, self._has_changed = [""] * len(self._rows), True

    def control(self, control: str) -> None:
        match control:
            case "\r":
                self._x = 0
            case "\b":
                self._x = max(0, self._x - 1)
            case "\t":
                self._go(self._x // 8 * 8 + 8, self._y)
            case "\n" | "D" if self._y == (self._bottom or len(self._rows)) - 1:
                self._scroll(self._top, 1)
            case "\n" | "D":
                self._y = min(self._y + 1, len(self._rows) - 1)
            case "M" if self._y == self._top:
                self._scroll(self._top, -1)
            case "M":
                self._go(self._x, self._y - 1)
            case "7":
                self._saved = (self._x, self._y)
            case "8":
                self._go(*self._saved)

    def command(self, command: str, numbers: list[int]) -> None:
        x, y, row = self._x, self._y, self._rows[self._y]
        count, second = min(max(1, numbers[0]), MOST_COLUMNS), max(1, [*numbers, 0][1])
        places = {
            "A": (x, y - count),
            "B": (x, y + count),
            "C": (x + count, y),
            "D": (x - count, y),
            "E": (0, y + count),
            "F": (0, y - count),
            "G": (count - 1, y),
            "d": (x, count - 1),
            **dict.fromkeys("Hf", (second - 1, count - 1)),
        }
        if command in places:
            if places[command][1] < y:  # Most programs paint downwards, so going up begins a frame.
                self.end_frame()
            self._go(*places[command])
        elif command == "K":
            self._put({0: row[:x], 1: " " * (x + 1) + row[x + 1 :]}.get(numbers[0], ""))
        elif command == "X":
            self._put(row[:x].ljust(x + count) + row[x + count :])
        elif command == "P":
            self._put(row[:x] + row[x + count :])
        elif command == "@":
            self._put((row[:x].ljust(x + count) + row[x:])[:MOST_COLUMNS])
        elif command == "J":
            self.end_frame()
            kept = [*self._rows[:y], row[:x]] if numbers[0] == 0 else []
            self._rows, self._has_changed = kept + [""] * (len(self._rows) - len(kept)), True
        elif command in "STLM":
            self._scroll(self._top if command in "ST" else y, count if command in "SM" else -count)
        elif command == "r":
            self._go(0, second - 1)
            is_region = count < second <= len(self._rows)
            self._top, self._bottom = (count - 1, second) if is_region else (0, 0)
            self._go(0, 0)

    def end_frame(self) -> None:
        if self._is_in_frame or not self._has_changed:
            return
        old, new = self.frame, list(map(_as_text, self._rows))
        self.frame, self._has_changed = new, False
        self._keep(old, _rows_that_left(old, new))

    def _keep(self, screen: list[str], rows: Iterable[int]) -> None:
        for at in rows:
            if screen[at].strip():
                following = next((line for line in screen[at + 1 :] if line.strip()), "")
                self.history[screen[at], following] = None

    def _put(self, row: str) -> None:
        self._rows[self._y], self._has_changed = row, True

    def _go(self, x: int, y: int) -> None:
        self._x, self._y = max(0, min(x, MOST_COLUMNS)), max(0, min(y, MOST_ROWS - 1))
        self._rows += [""] * (self._y + 1 - len(self._rows))

    def _scroll(self, top: int, lines: int) -> None:
        """Move the rows from `top` to the region's end up, or down where `lines` is negative."""
        bottom = self._bottom or len(self._rows)
        region, blank = self._rows[top:bottom], [""] * abs(lines)
        self._keep(list(map(_as_text, region[: abs(lines) + _LOOK_AHEAD])), range(min(lines, len(region))))
        # The last frame moves too, so that the next is not taken for the same scrolling once more.
        self.frame += [""] * (len(self._rows) - len(self.frame))
        for rows in (self._rows, self.frame):
            region = rows[top:bottom]
            rows[top:bottom] = (region + blank)[lines:] if lines > 0 else (blank + region)[: len(region)]
        self._has_changed = True


def _as_text(row: str) -> str:
    return row.replace(_RIGHT_HALF, "").rstrip()


def _rows_that_left(old: list[str], new: list[str]) -> Iterable[int]:
    """The rows of one frame that have scrolled away by the next, as opposed to a spinner or a hint."""
    counts, rows = Counter(old) + Counter(new), {line: at for at, line in enumerate(new)}
    changed = [at for at, line in enumerate(old) if line != new[at]]
    gone = [
        at for at in changed if old[at].strip() and old[at] not in rows and not new[at].startswith(old[at])
    ]
    # Spinners and hints stand near the input box, so whatever goes from the upper half is kept in any case.
    written = [at for at, line in enumerate(old) if line.strip()]
    left = {at for at in gone if 2 * at < written[-1]}
    for at in changed:
        # A line that stands once in each frame shows how far the text has moved.
        if old[at].strip() and counts[old[at]] == 2 and rows.get(old[at], at) < at:
            return sorted(left.union(range(changed[0], min(at, changed[0] + at - rows[old[at]]))))
    is_new_page = 2 * len(gone) > len(written)
    return gone if is_new_page else sorted(left)
