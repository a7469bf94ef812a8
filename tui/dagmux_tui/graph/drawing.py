"""The widget that shows nodes and wires."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.geometry import Offset, Region
from textual.strip import Strip

from dagmux_tui.graph.scene import QUIET, SHORTEST_TITLE, Scene
from dagmux_tui.graph.wire_glyphs import Glyphs, WireGlyphs
from dagmux_tui.text.clipping import clip, clip_name, fit
from dagmux_tui.widgets.canvas import Canvas, strip_of

Parts = list[tuple[str, Style | None]]
FRAME = 4
"""The cells of a label that are not its name: the glyph, and a space before, between and after."""
LONGEST_NAME = 28


def label_width(scene: Scene, node: str) -> int:
    """The room for a node's label, which stays the same while a fold's count goes up."""
    digits = len(str(len(scene.folded.members.get(node, ""))))
    tally = scene.tally(node)
    counted = 2 * digits + 4 if "/" in tally else len(tally)
    return FRAME + min(cell_len(scene.name(node)), LONGEST_NAME) + counted


def stub_label(hidden: int) -> str:
    return f" {hidden} more "


class Drawing(Canvas):
    """It scrolls by itself: Textual would lay the whole screen out anew for each picture of another size."""

    def __init__(self, pick: Callable[[str, int], None]) -> None:
        super().__init__()
        self._origin = Offset()
        self._pick = pick
        self._scene: Scene | None = None
        self._glyphs: WireGlyphs | None = None
        self._stubs: Mapping[str, int] = {}
        self._selected = ""
        self._lit: Glyphs = {}
        self._labels: dict[int, dict[int, str]] = {}

    def show(self, scene: Scene, glyphs: WireGlyphs, stubs: Mapping[str, int]) -> None:
        redrawn, self._scene, self._stubs = glyphs is not self._glyphs, scene, stubs
        if redrawn:
            self._glyphs, self._labels = glyphs, {}
            for node, box in glyphs.wiring.boxes.items():
                for y in box.line_range:
                    self._labels.setdefault(y, {})[box.x] = node
        if redrawn or scene.selected != self._selected:
            self._selected, self._lit = scene.selected, glyphs.lit(scene.selected)
            self._reveal_selection()
        self.redraw()

    def on_resize(self) -> None:
        self._reveal_selection()
        self.refresh()

    def on_mouse_scroll_up(self) -> None:
        self._scroll(self._origin.y - 2)
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(self._origin.y + 2)
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if self._glyphs and (offset := event.get_content_offset(self)):
            point = offset + self._origin
            for node, box in self._glyphs.wiring.boxes.items():
                if box.contains_point(point) and node not in self._stubs:
                    self._pick(node, event.chain)

    def row(self, index: int, width: int) -> Strip:
        if self._glyphs is None or self._scene is None:
            return self.blank(width)
        y = index + self._origin.y
        plain, lit, labels = self._glyphs.plain.get(y, {}), self._lit.get(y, {}), self._labels.get(y, {})
        quiet, bright = self.theme_styles.wire(False), self.theme_styles.wire(True)
        parts: Parts = [(" " * -self._origin.x, None)]
        drawn_to = 0
        for x in sorted({*plain, *labels}):
            gap = " " * (x - drawn_to)
            if node := labels.get(x):
                box = self._glyphs.wiring.boxes[node]
                parts += [(gap, None), *self._label(self._scene, node, box, y - box.y)]
                drawn_to = box.right
                continue
            text, style = (gap + lit[x], bright) if x in lit else (gap + plain[x], quiet)
            parts.append((parts.pop()[0] + text if parts[-1][1] is style else text, style))
            drawn_to = x + 1
        return strip_of(parts, width, self.base)

    def _label(self, scene: Scene, node: str, box: Region, line: int) -> Parts:
        style = self.theme_styles.style
        if node in self._stubs:
            return [(stub_label(self._stubs[node]), style("muted"))]
        mark, lit, selected = scene.mark(node), scene.is_lit(node), scene.is_under_cursor(node)
        back = "selection" if selected else ""
        if box.height > 1 and not selected:
            back = "surface" if mark.meaning in QUIET else f"{mark.meaning} 14%"
        room = box.width - FRAME
        heading = scene.heading(node) if box.height > 1 and room >= SHORTEST_TITLE else ""
        if line:
            loud = mark.meaning not in QUIET
            note = scene.note(node, room)
            if heading:  # The title is on the first line, so the id is here, before a note that fits.
                note = "" if note == heading else scene.note(node, room - cell_len(node) - 1)
                note = f"{node} {note}" if cell_len(f"{node} {note}") <= room else clip_name(node, room)
            note = fit(note, room)
            return [(f"   {note} ", style(mark.meaning if loud else "muted", on=back))]
        tally = scene.tally(node)
        name = clip(heading, room) if heading else clip_name(scene.name(node), room - len(tally))
        meaning = "text" if lit or mark.meaning not in QUIET else "muted"
        if mark.meaning in ("attention", "failed"):
            meaning = mark.meaning
        rest = " " * (box.width - FRAME + 1 - cell_len(name) - len(tally))
        return [
            (f" {mark.glyph} ", style(mark.meaning, on=back)),
            (name, style(meaning, on=back, bold=lit)),
            (tally + rest, style("muted", on=back)),
        ]

    def _scroll(self, y: int) -> None:
        """Put this row of the picture at the top. Each way in which it fits, it is centred."""
        if self._glyphs:
            across, down = self.size
            whole = self._glyphs.wiring.size
            y = max(0, min(y, whole.height - down)) if whole.height > down else -((down - whole.height) // 2)
            self._origin = Offset(-max(0, (across - whole.width) // 2), y)

    def _reveal_selection(self) -> None:
        box = self._glyphs and self._glyphs.wiring.boxes.get(self._selected)
        if box:
            margin = max(0, min(2, (self.size.height - box.height) // 2))
            self._scroll(min(max(self._origin.y, box.bottom + margin - self.size.height), box.y - margin))
