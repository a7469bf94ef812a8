"""All that a pane has printed, to scroll and to search."""

import re
from bisect import bisect_right

from rich.cells import cell_len
from textual.geometry import Size
from textual.strip import Strip

from dagmux_tui.widgets.ansi import Line, text_of
from dagmux_tui.widgets.canvas import Canvas, strip_of

MOST_MATCHES = 10_000


class Transcript(Canvas):
    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.matches: list[tuple[int, int, int]] = []
        """Each one's line, and its first and last column."""
        self.at = 0
        """The match in view."""
        self._lines: list[Line] | None = None
        self._texts: list[str] = []
        self._pattern: re.Pattern[str] | None = None

    def show(self, lines: list[Line]) -> None:
        """Show these lines from their end."""
        self._lines, self._texts = lines, [text_of(line) for line in lines]
        self.virtual_size = Size(max(map(cell_len, self._texts), default=0), len(lines))
        self.scroll_to(y=len(lines), animate=False, force=True)
        self._find()

    def search(self, words: str) -> None:
        """Mark every place that holds `words`, and go to the last. Case matters once a capital is typed."""
        self._pattern = re.compile(re.escape(words), re.I if words == words.lower() else 0) if words else None
        self._find()

    def step(self, by: int) -> None:
        """Go to a later match, or an earlier one, and round at the ends."""
        self.refresh()
        if self.matches:
            self.at = (self.at + by) % len(self.matches)
            row, start, end = self.matches[self.at]
            self.reveal(row, self.room.height // 3)
            self.scroll_to(
                x=0 if end <= self.room.width else start - self.room.width // 2, animate=False, force=True
            )

    def row(self, index: int, width: int) -> Strip:
        if not self._lines:
            return self.notice("" if self._lines is None else "It has printed nothing.", index, width)
        if index >= len(self._lines):
            return self.blank(width)
        left, style = self.scroll_offset.x, self.theme_styles.style
        whole = strip_of(self._lines[index], left + width, self.base)
        pieces, done = [], 0
        for number in range(bisect_right(self.matches, (index,)), bisect_right(self.matches, (index + 1,))):
            _, start, end = self.matches[number]
            lit = (
                style("background", on="attention", bold=True) if number == self.at else style(on="selection")
            )
            pieces += [
                whole.crop(done, start),
                strip_of([(whole.crop(start, end).text, lit)], end - start, lit),
            ]
            done = end
        return Strip.join([*pieces, whole.crop(done)]).crop(left, left + width)

    def _find(self) -> None:
        self.matches = []
        for row in reversed(range(len(self._texts)) if self._pattern else []):
            text = self._texts[row]
            found = self._pattern.finditer(text) if self._pattern else ()
            self.matches += [
                (row, cell_len(text[: one.start()]), cell_len(text[: one.end()])) for one in found
            ]
            if len(self.matches) >= MOST_MATCHES:
                break
        self.matches.sort()
        self.at = len(self.matches) - 1
        self.step(0)
