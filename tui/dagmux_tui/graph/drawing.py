"""The widget that shows nodes and wires."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.geometry import Offset, Region, Size
from textual.strip import Strip

from dagmux_tui.graph.ink import Glyphs, Ink
from dagmux_tui.graph.scene import QUIET, Scene
from dagmux_tui.look import clip_name, fit
from dagmux_tui.widgets.canvas import Canvas, strip_of

Parts = list[tuple[str, Style | None]]
FRAME = 4
"""The cells of a label that are not its name: the glyph, and a space before, between and after."""
LONGEST_NAME = 22


def label_width(scene: Scene, node: str, longest: int = LONGEST_NAME) -> int:
    """The room for a node's label, which stays the same while a fold's count goes up."""
    digits = len(str(len(scene.folded.members.get(node, ""))))
    tally = scene.tally(node)
    counted = 2 * digits + 4 if "/" in tally else len(tally)
    return FRAME + min(cell_len(scene.name(node)), longest) + counted


def stub_label(hidden: int) -> str:
    return f" {hidden} more "


class Drawing(Canvas):
    def __init__(self, pick: Callable[[str, int], None]) -> None:
        super().__init__()
        self.styles.scrollbar_size_vertical = 0
        self._pick = pick
        self._scene: Scene | None = None
        self._ink: Ink | None = None
        self._stubs: Mapping[str, int] = {}
        self._selected = ""
        self._lit: Glyphs = {}
        self._labels: dict[int, dict[int, str]] = {}

    def show(self, scene: Scene, ink: Ink, stubs: Mapping[str, int]) -> None:
        redrawn, self._scene, self._stubs = ink is not self._ink, scene, stubs
        if redrawn:
            self._ink, self._labels = ink, {}
            for node, box in ink.wiring.boxes.items():
                for y in box.line_range:
                    self._labels.setdefault(y, {})[box.x] = node
            self.virtual_size = ink.wiring.size
        if redrawn or scene.selected != self._selected:
            self._selected, self._lit = scene.selected, ink.lit(scene.selected)
            self._reveal_selection()
        self.redraw()

    def on_resize(self) -> None:
        self._reveal_selection()

    def on_click(self, event: events.Click) -> None:
        if self._ink and (offset := event.get_content_offset(self)):
            point = offset + self.scroll_offset - self._margin()
            for node, box in self._ink.wiring.boxes.items():
                if box.contains_point(point) and node not in self._stubs:
                    self._pick(node, event.chain)

    def row(self, index: int, width: int) -> Strip:
        if self._ink is None or self._scene is None:
            return self.blank(width)
        margin, style = self._margin(), self.look.style
        y, left = index - margin.y, self.scroll_offset.x
        plain, lit, labels = self._ink.plain.get(y, {}), self._lit.get(y, {}), self._labels.get(y, {})
        quiet, bright = style("muted 60%" if not self.look.no_color else "faint"), style("accent")
        parts: Parts = [(" " * margin.x, None)]
        x, end = 0, max([-1, *plain, *labels]) + 1
        while x < min(end, left + width):
            if node := labels.get(x):
                box = self._ink.wiring.boxes[node]
                parts += self._label(self._scene, node, box, y - box.y)
                x = box.right
                continue
            text, ink = (lit[x], bright) if x in lit else (plain.get(x, " "), quiet)
            if parts[-1][1] is ink:
                text = parts.pop()[0] + text
            parts.append((text, ink))
            x += 1
        # A row that has more nodes beyond an edge of the view says so there.
        before = int(min([left, *labels]) < left)
        after = int(any(self._ink.wiring.boxes[node].right > left + width + 1 for node in labels.values()))
        middle = strip_of(parts, left + width, self.base).crop(left + before, left + width - after)
        hints = (
            strip_of([(hint, style("muted"))], len(hint), self.base) for hint in ("‹" * before, "›" * after)
        )
        return Strip.join([next(hints), middle, next(hints)])

    def _label(self, scene: Scene, node: str, box: Region, line: int) -> Parts:
        style = self.look.style
        if node in self._stubs:
            return [(stub_label(self._stubs[node]), style("muted"))]
        mark, lit, selected = scene.mark(node), scene.is_lit(node), node == scene.selected
        on = "selection" if selected else ""
        if box.height > 1 and not selected:
            on = "surface" if mark.meaning in QUIET else f"{mark.meaning} 14%"
        if line:
            loud = mark.meaning not in QUIET
            note = fit(scene.note(node, box.width - FRAME), box.width - FRAME)
            return [(f"   {note} ", style(mark.meaning if loud else "muted", on=on))]
        tally = scene.tally(node)
        name = clip_name(scene.name(node), box.width - FRAME - len(tally))
        meaning = "text" if lit or mark.meaning not in QUIET else "muted"
        if mark.meaning in ("attention", "failed"):
            meaning = mark.meaning
        rest = " " * (box.width - FRAME + 1 - cell_len(name) - len(tally))
        return [
            (f" {mark.glyph} ", style(mark.meaning, on=on)),
            (name, style(meaning, on=on, bold=lit)),
            (tally + rest, style("muted", on=on)),
        ]

    def _margin(self) -> Offset:
        """What centres a drawing that is smaller than the view."""
        spare: Size = self.size - self.virtual_size
        return Offset(spare.width // 2, spare.height // 2)

    def _reveal_selection(self) -> None:
        """Keep the selection in view, with as much of its neighbouring columns as there is room for."""
        box = self._ink and self._ink.wiring.boxes.get(self._selected)
        if box and self.size.height:
            (width, height), (x, y) = self.size, self.scroll_offset
            across, down = min(24, (width - box.width) // 2), min(2, (height - box.height) // 2)
            x = min(max(x, box.right + across - width), box.x - max(0, across))
            y = min(max(y, box.bottom + down - height), box.y - max(0, down))
            self.scroll_to(max(0, x), max(0, y), animate=False, force=True)
