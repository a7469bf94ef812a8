"""The widget that lists nodes, each with what it waits for."""

from collections.abc import Callable, Sequence
from itertools import chain

from rich.cells import cell_len
from textual import events
from textual.geometry import Size
from textual.strip import Strip

from dagmux_tui.graph.drawing import Parts
from dagmux_tui.graph.rails import Rails
from dagmux_tui.graph.scene import QUIET, Scene
from dagmux_tui.graph.wires import Cells, glyph
from dagmux_tui.text.clipping import clip, clip_name, fit
from dagmux_tui.text.marks import Mark
from dagmux_tui.widgets.canvas import Canvas, strip_of

SHORTEST_NOTE = 3
"""Names may take all of a row but this much."""
TERSE, ROOMY = 20, 40
"""With this many cells beside the names: whole sentences, and their lead-in too."""
SHORTEST_TITLE, LONGEST_TITLE = 14, 40
"""The cells of the column of titles. With less room, a title stands in place of the id."""


class Listing(Canvas):
    def __init__(self, pick: Callable[[str, int], None]) -> None:
        super().__init__()
        self._pick = pick
        self._scene: Scene | None = None
        self._listed: Sequence[str] = ()
        self._selected = ""
        self._widest = self._widest_title = 0
        self._has_headings = False
        self._empty = ""
        self._rails: Rails | None = None
        self._lit: Cells = {}
        self._heavy: Cells = {}

    def show(self, scene: Scene, nodes: Sequence[str], empty: str, rails: Rails | None) -> None:
        """List `nodes`, or say `empty` where there are none."""
        relisted = nodes is not self._listed and nodes != self._listed
        self._scene, self._listed, self._empty, self._rails = scene, nodes, empty, rails
        if rails:
            ways = (rails.within({scene.selected, *side}) for side in (scene.ancestors, scene.descendants))
            self._lit = rails.cells(chain(*ways))
            self._heavy = rails.cells(rails.within(scene.critical))
        if relisted:
            self._widest = max((cell_len(scene.name(node)) for node in nodes), default=0)
            self._widest_title = max((cell_len(scene.title(node)) for node in nodes), default=0)
            self._has_headings = any(map(scene.heading, nodes))
            self.virtual_size = Size(0, len(nodes))
        if relisted or scene.selected != self._selected:
            self._selected = scene.selected
            self._reveal_selection()
        self.redraw()

    def on_resize(self) -> None:
        self.slide("first")
        self._reveal_selection()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := offset.y + self.scroll_offset.y) < len(self._listed):
            self._pick(self._listed[index], event.chain)

    def row(self, index: int, width: int) -> Strip:
        if not self._listed:
            return self.notice(self._empty, index, width)
        if self._scene is None or index >= len(self._listed):
            return self.blank(width)
        scene, node, style = self._scene, self._listed[index], self.theme_styles.style
        mark, lit, tally = scene.mark(node), scene.is_lit(node), scene.tally(node)
        lead = self._lanes(self._rails, node, mark) if self._rails else self._relation(scene, node, mark)
        free = width - sum(len(text) for text, _ in lead) - 3
        loud = mark.meaning not in QUIET
        name_style, quiet = style("text" if lit or loud else "muted", bold=lit), style("muted")
        names = min(self._widest, max(free * 2 // 5, min(24, free - SHORTEST_NOTE)))
        titles = min(
            self._widest_title, LONGEST_TITLE, free - names - 2 - TERSE // 2, (free - names) * 3 // 5
        )
        columns: Parts
        if titles >= min(max(1, self._widest_title), SHORTEST_TITLE) and node not in scene.folded.members:
            title = fit(scene.title(node), titles)
            columns = [(f"{title}  ", name_style), (fit(clip_name(node, names), names), quiet)]
        else:
            if titles >= SHORTEST_TITLE:  # A fold's name spans the columns of titles and ids.
                names += titles + 2
            elif self._has_headings:
                names = max(names, min(self._widest_title, free - TERSE // 2))
                if not loud and scene.heading(node):  # Its mark says how it stands, so the title may run on.
                    names = free + 2 if cell_len(scene.heading(node)) > names else names
            # A fold's count may run into the next column: there are few, and all rows would pay for it.
            heading, cells = scene.heading(node), min(names, free + 2 - len(tally))
            name = clip(heading, cells) if heading else clip_name(scene.name(node), cells)
            columns = [(name, name_style), (tally.ljust(names - cell_len(name)), quiet)]
        room = free - sum(cell_len(text) for text, _ in columns)
        reason = scene.reason(node) if room >= TERSE else scene.brief(node, room)
        if room < ROOMY:  # The mark says that much.
            reason = reason.removeprefix("needs you: ")
        parts = [*lead, *columns, (f"  {clip(reason, room)}", style(mark.meaning if loud else "muted"))]
        return strip_of(parts, width, style(on="selection") if scene.is_under_cursor(node) else self.base)

    def _relation(self, scene: Scene, node: str, mark: Mark) -> Parts:
        """The mark, after a bar for the critical path and an arrow for what the selection lights."""
        style = self.theme_styles.style
        relation = "↑" if node in scene.ancestors else "↓" if node in scene.descendants else " "
        return [
            ("┃" if node in scene.critical else " ", style("faint")),
            (f"{relation} ", style("accent")),
            (f"{mark.glyph} ", style(mark.meaning)),
        ]

    def _lanes(self, rails: Rails, node: str, mark: Mark) -> Parts:
        cells = ((x, rails.shape.place[node]) for x in range(-1, rails.width + 1))
        return [
            (mark.glyph, self.theme_styles.style(mark.meaning))
            if cell[0] == rails.x[node]
            else (
                glyph(rails.whole.get(cell, 0), self._heavy.get(cell, 0)),
                self.theme_styles.wire(cell in self._lit),
            )
            for cell in cells
        ]

    def _reveal_selection(self) -> None:
        if self._selected in self._listed and self.size.height:
            self.reveal(self._listed.index(self._selected))
