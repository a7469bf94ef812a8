"""How the main page shares its room between the lists and the preview.

A worker's pane is sized to the preview, so the lists' share only grows while the terminal keeps its size.
"""

from collections.abc import Mapping

from textual.geometry import Size
from textual.widget import Widget

from dagmux_tui.widgets.sizing import Divider, shares

WIDE = 120
"""On a narrower terminal, a list of a few rows lies above the preview, which then has the whole width."""
MOST_SHARE = 0.46
"""Of the terminal's width, the most that the lists take unasked."""
LEAST_WIDTH = 44
_BORDER = 2
_BARS = 3
"""The rows of the header and the footer."""


class Layout:
    def __init__(self, lists: Widget, divider: Divider) -> None:
        self._lists, self._divider = lists, divider
        self._terminal = Size()
        self._width = self._rows = 0
        self._applied: object = None
        self.is_stacked = False

    def most_width(self, terminal: Size) -> int:
        return int(terminal.width * MOST_SHARE)

    def arrange(self, terminal: Size, rows: Mapping[Widget, int], width: int, *, has_divider: bool) -> None:
        """`rows` has what each list wants, the queue of decisions last; `width` is for the widest."""
        if terminal != self._terminal:
            self._terminal, self._width, self._rows = terminal, 0, 0
        shown = {panel: wanted for panel, wanted in rows.items() if panel.display}
        lists = [panel for panel in list(rows)[:-1] if panel.display]
        self._width = max(self._width, width + _BORDER, LEAST_WIDTH)
        self._rows = max(self._rows, sum(rows[panel] for panel in lists), 2)
        is_short = len(lists) == 1 and self._rows <= (terminal.height - _BARS) // 4
        self.is_stacked = has_divider and is_short and terminal.width < WIDE and not self._divider.chosen
        placed = self._divider.place(min(self._width, self.most_width(terminal)), terminal.width)
        heights = shares([wanted + _BORDER for wanted in shown.values()], terminal.height - _BARS)
        wanted = (self.is_stacked, has_divider, placed, self._rows, [*shown], heights[1:])
        if wanted == self._applied:
            return
        self._applied = wanted
        self._lists.screen.set_class(self.is_stacked, "-stacked")
        self._lists.styles.width = placed if has_divider and not self.is_stacked else "1fr"
        self._lists.styles.height = self._rows + _BORDER if self.is_stacked else "1fr"
        for at, (panel, height) in enumerate(zip(shown, heights, strict=True)):
            panel.styles.height = "1fr" if at == 0 or self.is_stacked else height
