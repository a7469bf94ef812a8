"""The widget that lists nodes, each with what it waits for."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from textual import events
from textual.geometry import Size
from textual.strip import Strip

from dagmux_tui.graph.scene import QUIET, Scene
from dagmux_tui.look import clip, clip_name, fit
from dagmux_tui.widgets.canvas import Canvas, strip_of

GUTTER = 5
ROOMY = 40
WITH_TITLES = 44
"""With this many cells beside the names, titles get a column of their own."""


class Listing(Canvas):
    def __init__(self, pick: Callable[[str, int], None]) -> None:
        super().__init__()
        self._pick = pick
        self._scene: Scene | None = None
        self._listed: Sequence[str] = ()
        self._selected = ""
        self._widest = 0
        self._empty = ""

    def show(self, scene: Scene, nodes: Sequence[str], empty: str) -> None:
        """List `nodes`, or say `empty` where there are none."""
        relisted = nodes is not self._listed and nodes != self._listed
        self._scene, self._listed, self._empty = scene, nodes, empty
        if relisted:
            self._widest = max((cell_len(node) for node in nodes if node in scene.tasks), default=0)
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
        scene, node, style = self._scene, self._listed[index], self.look.style
        mark, lit, tally = scene.mark(node), scene.is_lit(node), scene.tally(node)
        names = min(self._widest, max(14, (width - GUTTER) * 2 // 5))
        # A fold's name may run into the next column: there are few, and all rows would pay for the room.
        name = clip_name(scene.name(node), width // 3 if tally else names)
        room = width - GUTTER - names - 3
        titles = min(room * 9 // 20, 40) if room >= WITH_TITLES else 0
        spill = max(0, cell_len(name) + len(tally) - names)
        titles, room = max(0, titles - spill), room - spill
        relation = "↑" if node in scene.ancestors else "↓" if node in scene.descendants else " "
        loud = mark.meaning not in QUIET
        reason = scene.reason(node)
        if room - titles < ROOMY:  # The mark says that much.
            reason = reason.removeprefix("needs you: ")
        parts = [
            ("┃" if node in scene.critical else " ", style("faint")),
            (f"{relation} ", style("accent")),
            (f"{mark.glyph} ", style(mark.meaning)),
            (name, style("text" if lit or loud else "muted", bold=lit)),
            (tally.ljust(names - cell_len(name)) + "  ", style("muted")),
            (fit(scene.title(node), titles - 2) + "  " if titles else "", style("text" if lit else "muted")),
            (clip(reason, room - titles), style(mark.meaning if loud else "muted")),
        ]
        return strip_of(parts, width, style(on="selection") if node == scene.selected else self.base)

    def _reveal_selection(self) -> None:
        if self._selected in self._listed and self.size.height:
            self.reveal(self._listed.index(self._selected))
