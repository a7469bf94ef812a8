"""A highlighted diff of any size, with a cursor for comments."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from dagmux_tui.text.clipping import clip, clip_name
from dagmux_tui.widgets.canvas import Canvas, Direction, stepped, strip_of
from dagmux_tui.widgets.diff_model import CODE, Diff, DiffFile, Location
from dagmux_tui.widgets.diff_syntax import MOST_SHOWN, Syntax, visible
from dagmux_tui.widgets.diff_words import ChangedWords, split_at

_STATUS = {"A": ("new", "added"), "D": ("deleted", "removed"), "R": ("renamed", "muted")}
_SIGNS = {"+": "added", "-": "removed"}
_UNDERLINED = Style(underline=True, bold=True)


class DiffView(Canvas):
    @dataclass
    class Moved(Message):
        location: Location

    class Viewed(Message):
        """The set of viewed files has changed."""

    def __init__(
        self,
        *,
        cursor: bool = True,
        empty: str = "No changes.",
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        """Without a `cursor`, moving scrolls."""
        super().__init__(id=id, classes=classes)
        self.cursor = cursor
        self.empty = empty
        self._text = ""
        self._diff = Diff()
        self._syntax = Syntax(self._diff)
        self._words = ChangedWords(self._diff)
        self._at = 0
        self.viewed: set[str] = set()
        """The digests of the viewed files. A file joins them once each of its rows has been on show."""
        self._generated: Collection[str] = ()
        self._folded: set[str] = set()
        self._painted: defaultdict[str, set[int]] = defaultdict(set)
        self._unmarked: set[str] = set()
        self._comments: dict[tuple[str, int], str] = {}

    @property
    def files(self) -> list[DiffFile]:
        return self._diff.files

    @property
    def text(self) -> str:
        return self._text

    @property
    def location(self) -> Location | None:
        return self._diff.location(self._at) if self._diff.rows else None

    def show(self, diff_text: str, generated: Collection[str] = ()) -> None:
        """Show a diff, with the `generated` files folded. The cursor stays in its file, if that is there."""
        if diff_text != self._text:
            self._folded |= set(generated).difference(self._generated)
            self._text, self._generated = diff_text, generated
            self._lay_out()

    def toggle_fold(self) -> None:
        """Fold the file under the cursor, or unfold it."""
        path = self._diff.file_at(self._at).path
        self._folded ^= {path}
        self._lay_out()
        self.jump_to(path)

    def toggle_viewed(self) -> None:
        """Mark the file under the cursor as viewed and go to the next that is not, or take its mark off."""
        file = self._diff.file_at(self._at)
        if file.digest in self.viewed:
            self.viewed.remove(file.digest)
            self._unmarked.add(file.digest)
        else:
            self.viewed.add(file.digest)
            left = [other.row for other in self.files if other.digest not in self.viewed]
            self._jump(self._beyond(left, 1) or left)
        self.refresh()
        self.post_message(self.Viewed())

    def render_lines(self, crop: Region) -> list[Strip]:
        lines = super().render_lines(crop)
        if self.cursor:
            self._note_painted(self.scroll_offset.y, self.scroll_offset.y + self.room.height)
        return lines

    def _note_painted(self, top: int, bottom: int) -> None:
        in_view = {self._diff.file_at(row).row: row for row in range(top, min(bottom, len(self._diff.rows)))}
        for file in map(self._diff.file_at, in_view):
            if file.is_folded or file.digest in self.viewed or file.digest in self._unmarked:
                continue
            painted = self._painted[file.digest]
            painted.update(range(max(top, file.row) - file.row, min(bottom, file.end) - file.row))
            if len(painted) >= file.end - file.row:
                self.viewed.add(file.digest)
                self.post_message(self.Viewed())

    def _lay_out(self) -> None:
        was = self._diff.file_at(self._at) if self._diff.rows else None
        self._diff = Diff(self._text, self._folded)
        self._syntax, self._words = Syntax(self._diff), ChangedWords(self._diff)
        widest = max((len(row[1]) for row in self._diff.rows), default=0)
        # Tabs and wide characters take more cells than one, and measuring every line would be felt.
        self.virtual_size = Size(min(widest, MOST_SHOWN) * 2 + 16, len(self._diff.rows))
        same = next((file for file in self.files if was and file.path == was.path), None)
        shift = same.row - was.row if same and was else -self._at
        top = self.scroll_offset.y + shift if same else 0
        self._at = max(0, min(self._at + shift, len(self._diff.rows) - 1))
        self.scroll_to(None if same else 0, max(0, top), animate=False, force=True)
        self.refresh()

    def set_comments(self, comments: Mapping[tuple[str, int], str]) -> None:
        """Mark the lines that have comments, each given by the `path` and `line` of its location."""
        self._comments = dict(comments)
        self.refresh()

    def move(self, direction: Direction) -> None:
        if direction in ("left", "right"):
            if direction == "left" or self._cuts_a_line():
                self.slide(direction)
        elif not self.cursor:
            self.slide(direction)
            self._go(self.scroll_offset.y)
        else:
            self._go(stepped(self._at, direction, len(self._diff.rows), self.room.height - 1))
            self.reveal(self._at)

    def jump_to(self, path: str) -> None:
        self._jump([file.row for file in self.files if file.path == path])

    def next_file(self, step: int = 1) -> None:
        self._jump(self._beyond([file.row for file in self.files], step))

    def next_hunk(self, step: int = 1) -> None:
        self._jump(self._beyond(self._diff.hunks, step), above=1)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._go(offset.y + self.scroll_offset.y)

    def row(self, index: int, width: int) -> Strip:
        if not self._diff.rows:
            return self.notice(self.empty, index, width)
        if index >= len(self._diff.rows):
            return self.blank(width)
        kind, text, _, new = self._diff.rows[index]
        here = self.cursor and index == self._at
        if kind in CODE:
            return self._code(index, width, here)
        if kind == "F":
            return self._heading(self._diff.file_at(index), width, here)
        style = self.theme_styles.style
        digits = len(str(self._diff.highest))
        parts = [(" " * digits + (" ⋯ " if kind == "@" else "   "), style("faint"))]
        parts.append((f" {visible(text) or (f'line {new}' if kind == '@' else '')}", style("muted")))
        return strip_of(parts, width, style(on="selection") if here else self.base)

    def _heading(self, file: DiffFile, width: int, here: bool) -> Strip:
        style = self.theme_styles.style
        word, meaning = _STATUS.get(file.status, ("", "muted"))
        counts = [
            (f"  {word}" if word else "", style(meaning)),
            (f"  +{file.added}" if file.added else "", style("added")),
            (f"  −{file.removed}" if file.removed else "", style("removed")),
            (self._why_folded(file), style("muted")),
            *self._comment(Location(file.path, 0, "")),
        ]
        path = clip_name(visible(file.path), width - 2 - sum(len(text) for text, _ in counts[:4]))
        parts = [(f" {path}", style("accent", bold=True)), *counts]
        return strip_of(parts, width, style(on="selection" if here else "surface"))

    def _why_folded(self, file: DiffFile) -> str:
        if not file.is_folded:
            return ""
        return "  ▸ generated, folded" if file.path in self._generated else "  ▸ folded"

    def _dressed(self, index: int, sign: str | None, here: bool) -> list[tuple[str, Style]]:
        """A line's pieces in the colours of its language, with the changed words standing out."""
        styles, pieces = self.theme_styles, []
        for text, meaning, is_changed in split_at(self._syntax.tokens(index), self._words.of(index)):
            # Without a tint behind the line, only its own colour tells added from removed.
            style = styles.style(sign or "text") if styles.uses_terminal else styles.style(meaning)
            if is_changed and styles.has_tints and not here:
                style = styles.style(meaning, on=f"{sign} 30%")
            elif is_changed:
                style += _UNDERLINED
            pieces.append((text, style))
        return pieces

    def _code(self, index: int, width: int, here: bool) -> Strip:
        style, kind, location = self.theme_styles.style, self._diff.rows[index][0], self._diff.location(index)
        sign = _SIGNS.get(kind)
        base = style(on="selection") if here else style(on=f"{sign} 11%") if sign else self.base
        comment = self._comment(location)
        digits = len(str(self._diff.highest))
        left, room = self.scroll_offset.x, max(0, width - digits - 4)
        tokens = self._dressed(index, sign, here)
        written = sum(cell_len(text) for text, _ in tokens)
        shown = min(max(0, written - left), self._room_for_code(index, width))
        gutter = [
            ("✎" if comment else " ", style("attention", bold=True)),
            (f"{abs(location.line):>{digits}} {kind}", style(sign or "muted")),
            ("…", style("muted")) if left and written else (" ", style(sign or "muted")),
        ]
        code = strip_of(tokens, left + shown, base, style("muted")).crop(left, left + shown)
        rest = strip_of(comment, room - shown, base, style("attention"))
        return Strip.join([strip_of(gutter, digits + 4, base), code, rest])

    def _room_for_code(self, index: int, width: int) -> int:
        """A comment follows its code, and where both do not fit it may take up to half of the row."""
        room = max(0, width - len(str(self._diff.highest)) - 4)
        said = sum(cell_len(text) for text, _ in self._comment(self._diff.location(index)))
        return room - min(said, room // 2)

    def _cuts_a_line(self) -> bool:
        """Whether a line in view goes on past the right edge."""
        (left, top), (width, height) = self.scroll_offset, self.room.size
        return any(
            kind in CODE and cell_len(visible(text)) - left > self._room_for_code(index, width)
            for index, (kind, text, _, _) in enumerate(self._diff.rows[top : top + height], top)
        )

    def _comment(self, location: Location) -> list[tuple[str, Style]]:
        words = self._comments.get(location[:2])
        return [] if words is None else [(f"  ◂ {clip(words, 200)}", self.theme_styles.style("attention"))]

    def _beyond(self, rows: list[int], step: int) -> list[int]:
        """The one of `rows` that comes after the cursor, or before it, if there is one."""
        if step > 0:
            return rows[bisect_right(rows, self._at) :][:1]
        return rows[: bisect_left(rows, self._at)][-1:]

    def _jump(self, rows: list[int], above: int = 0) -> None:
        if rows:
            self._go(rows[0])
            self.scroll_to(0, max(0, rows[0] - above), animate=False, force=True)

    def _go(self, row: int) -> None:
        if row != self._at and row < len(self._diff.rows):
            self.refresh_line(self._at)
            self.refresh_line(row)
            self._at = row
            self.post_message(self.Moved(self._diff.location(row)))
