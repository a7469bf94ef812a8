"""Three widgets for text: fixed rows, a view that wraps and scrolls, and a list with a cursor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from dagmux_tui.text.spans import Line, Para, clean, line, width
from dagmux_tui.theme.styles import ThemeStyles, theme_styles_of
from dagmux_tui.widgets.canvas import Canvas, Direction, stepped, strip_of


class Row(NamedTuple):
    """One row, with a part at each edge. Where both do not fit, the left one is cut."""

    left: Line = ()
    right: Line = ()
    key: str | None = None
    """What the row stands for. The cursor passes over a row without one."""


def rich_text(widget: Widget, spans: Line) -> Text:
    """Spans as the styled text of a border's title."""
    return Text.assemble(*_styled(theme_styles_of(widget), spans))


@lru_cache(512)
def paint(theme_styles: ThemeStyles, row: Row, cells: int, base: Style) -> Strip:
    right = min(cells, width(row.right) + 1) if row.right else 0
    left = strip_of(_styled(theme_styles, row.left), cells - right, base, theme_styles.style("muted"))
    return left + strip_of(_styled(theme_styles, line(" ", *row.right)), right, base) if right else left


class FixedRows(Widget):
    """A few fixed rows, as high as they are many."""

    rows: Sequence[Row] = ()
    _prefix: Line = ()

    def show_prefix(self, prefix: Line) -> None:
        """Put words before the first row, whatever that is."""
        if prefix != self._prefix:
            self._prefix = prefix
            self.refresh()

    def show(self, rows: Sequence[Row]) -> None:
        if rows != self.rows:
            # Textual keeps an automatic height that it has measured while a layout is pending.
            self.rows, self.styles.height = rows, len(rows)
            self.refresh()

    def render_line(self, y: int) -> Strip:
        row = self.rows[y] if y < len(self.rows) else Row()
        if y == 0:
            row = row._replace(left=self._prefix + row.left)
        return paint(theme_styles_of(self), row, self.size.width, self.rich_style)


class TextView(Canvas):
    """Paragraphs that wrap and scroll. A column stays free, so a scroll bar's coming wraps nothing anew."""

    _paras: Sequence[Para] = ()
    _rows: Sequence[Line] = ()
    _wrapped_at = 0
    _follow = False

    def show(self, paras: Sequence[Para], *, follow: bool = False) -> None:
        """With `follow`, it stays at its end while it is there."""
        paras = list(paras)
        while paras and paras[-1] == Para():
            paras.pop()
        if paras != self._paras:
            self._paras, self._wrapped_at = paras, 0
            self._follow = follow and self.scroll_y >= self.max_scroll_y
            self._lay_out()
            if self.size.height:
                self.redraw()
            else:
                self.refresh(layout=True)

    def move(self, direction: Direction) -> None:
        self._follow = False
        self.slide(direction)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrap(width - 1))

    def on_resize(self) -> None:
        self._lay_out()

    def render_lines(self, crop: Region) -> list[Strip]:
        # What it was given while hidden is yet to be wrapped, and no resize is sure to come.
        if not self._wrapped_at:
            self._lay_out()
        return super().render_lines(crop)

    def row(self, index: int, width: int) -> Strip:
        if index >= len(self._rows):
            return self.blank(width)
        return paint(self.theme_styles, Row(self._rows[index]), width, self.base)

    def _lay_out(self) -> None:
        if self.size.width:
            # Another virtual size lays the whole screen out again, so a text that fits asks for none.
            least = 0 if self.styles.is_auto_height else self.size.height
            self.virtual_size = Size(self.size.width - 1, max(least, len(self._wrap(self.size.width - 1))))
        if self._follow:
            self.scroll_end(animate=False)

    def _wrap(self, cells: int) -> Sequence[Line]:
        if cells != self._wrapped_at:
            self._wrapped_at = cells
            self._rows = [row for para in self._paras for row in _wrapped(para, cells)]
        return self._rows


class RowList(Canvas):
    """A list. Its cursor stays on its row's key when the rows change."""

    @dataclass
    class Clicked(Message):
        key: str
        twice: bool
        source: "RowList"

    rows: Sequence[Row] = ()
    cursor: str | None = None

    def show(self, rows: Sequence[Row], *, cursor: bool = True) -> None:
        """With `cursor`, some row always has it."""
        if rows != self.rows:
            self.rows = rows
            self.virtual_size = Size(0, len(rows))
            self.redraw()
        if cursor and self.cursor not in (keys := self._keys()):
            self.select(next(iter(keys), None))

    def select(self, key: str | None) -> None:
        if key != self.cursor:
            self.cursor = key
            self.keep_cursor_in_view()
            self.redraw()

    def move(self, direction: Direction) -> None:
        if keys := self._keys():
            at = keys.index(self.cursor) if self.cursor in keys else 0
            self.select(keys[stepped(at, direction, len(keys), self.size.height - 1)])

    def on_resize(self) -> None:
        self.keep_cursor_in_view()

    def keep_cursor_in_view(self) -> None:
        if self.cursor is not None and self.size.height:
            self.reveal(next((at for at, row in enumerate(self.rows) if row.key == self.cursor), 0))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        at = len(self.rows) if offset is None else offset.y + self.scroll_offset.y
        if at < len(self.rows) and (key := self.rows[at].key) is not None:
            self.select(key)
            self.post_message(self.Clicked(key, event.chain > 1, self))

    def row(self, index: int, width: int) -> Strip:
        row = self.rows[index] if index < len(self.rows) else Row()
        chosen = row.key is not None and row.key == self.cursor
        return paint(
            self.theme_styles, row, width, self.theme_styles.style(on="selection") if chosen else self.base
        )

    def _keys(self) -> list[str]:
        return [row.key for row in self.rows if row.key is not None]


def _styled(theme_styles: ThemeStyles, spans: Line) -> list[tuple[str, Style]]:
    styled = []
    for text, words in spans:
        front, _, back = words.partition(" on ")
        styled.append(
            (clean(text), theme_styles.style(front.removeprefix("bold "), on=back, bold="bold " in front))
        )
    return styled


@lru_cache(maxsize=2048)
def _wrapped(para: Para, cells: int) -> list[Line]:
    indent = width(para.lead)
    if para.crop or indent + width(para.text) <= cells:
        return [para.lead + para.text]
    from rich import get_console

    text = Text.assemble(*((clean(words), style) for words, style in para.text))
    rows: list[Line] = []
    for row in text.wrap(get_console(), max(8, cells - indent), overflow="fold"):
        spans = line(*((row.plain[span.start : span.end], str(span.style)) for span in row.spans))
        rows.append((line(" " * indent) if rows else para.lead) + spans)
    return rows
