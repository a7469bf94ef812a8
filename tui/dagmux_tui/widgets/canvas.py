"""What every widget that draws its own lines shares."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, Self

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from dagmux_tui.textual_private import ThriftyScrollView
from dagmux_tui.theme.styles import ThemeStyles, theme_styles_of
from dagmux_tui.widgets.repaint import Titled

Direction = Literal["up", "down", "left", "right", "first", "last", "page_up", "page_down"]
SIDEWAYS = 8
"""The columns that one step left or right scrolls."""


def stepped(index: int, direction: Direction, count: int, page: int) -> int:
    """Where a cursor at `index`, among `count` rows, stands after a move."""
    steps = {"up": -1, "down": 1, "page_up": -page, "page_down": page, "first": -count, "last": count}
    return max(0, min(count - 1, index + steps.get(direction, 0)))


def strip_of(
    parts: Iterable[tuple[str, Style | None]], width: int, base: Style, cut: Style | None = None
) -> Strip:
    """A line of exactly `width` cells. `base` fills it, and whatever its parts leave unsaid.

    Given the style `cut`, a line that is too long ends in an ellipsis.
    """
    return _strip(tuple(parts), width, base, cut)


@lru_cache(512)
def _strip(parts: tuple[tuple[str, Style | None], ...], width: int, base: Style, cut: Style | None) -> Strip:
    segments = [Segment(text, base + style) for text, style in parts if text]
    whole = "".join([segment.text for segment in segments])
    cells, width = len(whole) if whole.isascii() else cell_len(whole), max(0, width)
    if cells < width:
        segments.append(Segment(" " * (width - cells), base))
    elif cells > width:
        end = [Segment("…", base + cut)] if cut and width else []
        segments = Segment.adjust_line_length(segments, width - len(end), base) + end
    return Strip(segments, width)


class Canvas(ThriftyScrollView, Titled, can_focus=False, inherit_bindings=False):
    """A view that draws only the rows on show. It takes no keys: its screen calls its methods."""

    DEFAULT_CSS = """
    Canvas { scrollbar-size-vertical: 1; background: $background; }
    """
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.styles.scrollbar_size_horizontal = 0
        self.base = Style()
        """The style of an empty cell."""
        self._width = self._top = 0
        self._ready: dict[int, Strip] = {}
        """The rows that `redraw` has made, which hold for the next paint unless `_view` changes first."""
        self._ready_for: object = None
        self._drawn: dict[int, Strip] = {}

    @property
    def theme_styles(self) -> ThemeStyles:
        return theme_styles_of(self)

    @property
    def room(self) -> Region:
        """Where the lines go, inside any border and scrollbar."""
        return self.scrollable_content_region

    @property
    def _view(self) -> object:
        return self.room.size, self.scroll_offset, self.base

    def row(self, index: int, width: int) -> Strip:
        """The row `index` of the whole content, which may lie past its end."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        self.base = self.theme_styles.style() + Style(bgcolor=self.background_colors[1].rich_color)
        self._width, self._top = self.room.width, self.scroll_offset.y
        if self._ready_for != self._view:
            self._ready = {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        self._drawn[y] = self._ready.pop(y) if y in self._ready else self.row(y + self._top, self._width)
        return self._drawn[y]

    def refresh(
        self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False
    ) -> Self:
        self._ready = {}
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        # The scroll bar costs as much to paint as all the rows, so it moves by whole cells only.
        if self.show_vertical_scrollbar:
            rows_a_cell = max(1, self.virtual_size.height // max(1, self.size.height))
            at_end = new_value >= self.max_scroll_y
            self.vertical_scrollbar.position = new_value if at_end else new_value - new_value % rows_a_cell
        if round(old_value) != round(new_value):
            self.refresh(self.size.region)

    def redraw(self) -> int:
        """Paint the rows that would now look different, and count them. Comparing costs far less."""
        (width, height), top = self.room.size, self.scroll_offset.y
        rows = {y: self.row(y + top, width) for y in range(height)}
        if changed := [y for y, row in rows.items() if row != self._drawn.get(y)]:
            self.refresh(*(Region(0, y, width, 1) for y in changed))
        self._ready, self._ready_for = {y: rows[y] for y in changed}, self._view
        return len(changed)

    def blank(self, width: int) -> Strip:
        return strip_of((), width, self.base)

    def notice(self, words: str, index: int, width: int) -> Strip:
        """The row `index` of a view that has nothing to show but `words`, which stand in its middle."""
        if not words:
            return self.blank(width)
        import textwrap

        lines = textwrap.wrap(words, max(1, width - 4))
        at = index - (self.room.height - len(lines)) // 2
        if not 0 <= at < len(lines):
            return self.blank(width)
        return strip_of([(lines[at].center(width), self.theme_styles.style("muted"))], width, self.base)

    def reveal(self, index: int, margin: int = 2) -> None:
        """Scroll no further than it takes to show a row, with a little of what surrounds it."""
        height = self.room.height
        margin = min(margin, max(0, height - 1) // 2)
        top = min(max(self.scroll_offset.y, index + margin + 1 - height), index - margin)
        self.scroll_to(y=max(0, top), animate=False, force=True)

    def slide(self, direction: Direction) -> None:
        """Scroll one step in a direction."""
        if direction in ("left", "right"):
            step = SIDEWAYS if direction == "right" else -SIDEWAYS
            self.scroll_to(x=self.scroll_offset.x + step, animate=False, force=True)
        else:
            top = stepped(self.scroll_offset.y, direction, self.max_scroll_y + 1, self.room.height - 1)
            self.scroll_to(y=top, animate=False, force=True)
