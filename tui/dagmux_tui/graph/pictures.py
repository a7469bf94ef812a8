"""How a graph is shown in the room that there is. It is the first of these that the width allows:

1. the whole graph from left to right, with the list beneath it where there is room;
2. the list, with the whole graph in lanes beside it;
3. the list alone, in the order of time, so that the work under way stands together.

Above the last two go the selection's surroundings, where they fit. Each drawing is worked out once.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from textual.geometry import Size

from dagmux_tui.graph.drawing import label_width, stub_label
from dagmux_tui.graph.folds import SMALL
from dagmux_tui.graph.layout import Layout
from dagmux_tui.graph.rails import Rails, tidiest
from dagmux_tui.graph.scene import Scene
from dagmux_tui.graph.shape import Shape, Surroundings
from dagmux_tui.graph.wire_glyphs import WireGlyphs
from dagmux_tui.graph.wires import Spacing, Wiring

MOST_NODES = 60
MOST_EDGES = 90
"""Beyond these a whole drawing is a thicket."""
CARD_WIDTHS = (24, 21, 18, 16, 15, 14, 13, 12, 11, 10)
CARD_SHARE = 0.65
"""Of the panel's height, the most that cards may take."""
RAILS_SHARE = 0.45
"""Of the panel's width, the most that lanes may take."""
SHORTEST_LIST = 4
LOWEST_DRAWING = 8
"""A lower panel has only the list, which says more."""
GAP = 4
"""The cells between two columns that one bus joins."""
THREE_COLUMNS = 56
"""In a narrower panel, a task between its neighbours leaves too little of their names."""


class Picture(NamedTuple):
    glyphs: WireGlyphs
    stubs: Mapping[str, int] = {}

    @property
    def size(self) -> Size:
        return self.glyphs.wiring.size


class Depiction(NamedTuple):
    listed: Sequence[str]
    """The nodes, in the order in which they are listed and the cursor visits them."""
    picture: Picture | None = None
    rows: int = 0
    """How much of the height the picture has."""
    rails: Rails | None = None


def drawing_width(scene: Scene, room: Size) -> int:
    """The columns of the whole graph's drawing in this room; 0 where there would be none."""
    picture = depict(scene, room).picture
    return picture.size.width + 2 if picture and not picture.stubs else 0


def depict(scene: Scene, room: Size) -> Depiction:
    shape = scene.folded.shape
    drawable = len(shape.order) <= MOST_NODES and shape.edges <= MOST_EDGES
    if not shape.edges:
        return Depiction(scene.in_time_order if len(shape.order) > SMALL else shape.order)
    if drawable and room.height >= LOWEST_DRAWING and (picture := _whole(scene, room)):
        margin = 2 if room.height - picture.size.height > 10 else 0
        rows = picture.size.height + margin
        listed = room.height - rows > min(SHORTEST_LIST, len(shape.order))
        return Depiction(_layout(shape).nodes, picture, rows if listed else room.height)
    rows = min(7, max(3, room.height // 4))
    picture = _surroundings(scene, Size(room.width, rows)) if room.height >= LOWEST_DRAWING else None
    if picture is None:
        rows = 0
    if drawable and (rails := _rails(shape)).width <= room.width * RAILS_SHARE:
        return Depiction(rails.shape.order, picture, rows, rails)
    return Depiction(scene.in_time_order, picture, rows)


def _whole(scene: Scene, room: Size) -> Picture | None:
    """Cards, if they fit and leave some room for the list; else labels, drawn tighter if that helps."""
    layout = _layout(scene.folded.shape)
    widths = tuple(label_width(scene, node) for node in layout.nodes)
    cards = [(tuple(max(one, least) for one in widths), Spacing(True, 1)) for least in CARD_WIDTHS]
    if _wiring(layout, *cards[-1]).size.height + 2 > room.height * CARD_SHARE:
        cards = []
    for choice in (*cards, (widths, Spacing(False, 1)), (widths, Spacing(False, 0))):
        wiring = _wiring(layout, *choice)
        if wiring.size.width <= room.width - wiring.spacing.cards:
            return Picture(_glyphs(wiring, scene.critical_edges))
    return None


def _surroundings(scene: Scene, room: Size) -> Picture | None:
    """As many steps from the selection as fit. One step always does, with its names shortened."""
    if room.width < THREE_COLUMNS:
        return None
    for steps, most in ((3, room.width), (2, room.width), (1, room.width), (1, (room.width - 2 * GAP) // 3)):
        around = _around(scene.folded.shape, scene.selected, room.height, steps)
        widths = {node: min(most, _width(scene, around, node)) for node in around.parents}
        columns = {around.depth[node]: widths[node] for node in sorted(widths, key=widths.__getitem__)}
        if sum(columns.values()) + GAP * (len(columns) - 1) > room.width:
            continue
        layout = _layout(around)
        wiring = _wiring(layout, tuple(widths[node] for node in layout.nodes), Spacing(False, 1))
        if wiring.size.width <= room.width:
            critical = (edge for edge in scene.critical_edges if edge[0] in around.parents.get(edge[1], ()))
            return Picture(_glyphs(wiring, tuple(critical)), around.stubs)
    return None


def _width(scene: Scene, around: Surroundings, node: str) -> int:
    return len(stub_label(around.stubs[node])) if node in around.stubs else label_width(scene, node)


@lru_cache(8)
def _layout(graph: Shape | Surroundings) -> Layout:
    return Layout(graph.parents, graph.depth)


@lru_cache(32)
def _wiring(layout: Layout, widths: tuple[int, ...], spacing: Spacing) -> Wiring:
    return Wiring(layout, dict(zip(layout.nodes, widths, strict=True)), spacing)


_around = lru_cache(8)(Surroundings)
_glyphs = lru_cache(8)(WireGlyphs)
_rails = lru_cache(8)(tidiest)
