"""Choosing the drawing that suits a graph and the room for it. Each is worked out once."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from textual.geometry import Size

from dagmux_tui.graph.drawing import LONGEST_NAME, label_width, stub_label
from dagmux_tui.graph.ink import Ink
from dagmux_tui.graph.layout import Layout
from dagmux_tui.graph.scene import Scene
from dagmux_tui.graph.shape import Shape, Surroundings
from dagmux_tui.graph.wires import Spacing, Wiring

MOST_NODES = 60
MOST_EDGES = 90
"""Beyond these a whole drawing is a thicket, and the selection's surroundings are drawn in its place."""
CARD_WIDTHS = (24, 21, 18, 16, 15, 14, 13, 12, 11, 10)
CARD_SHARE = 0.65
"""Of the panel's height, the most that cards may take."""


class Picture(NamedTuple):
    ink: Ink
    stubs: Mapping[str, int] = {}

    @property
    def size(self) -> Size:
        return self.ink.wiring.size


@lru_cache(8)
def layout_of(shape: Shape) -> Layout | None:
    """The layout of a whole graph, unless it is too large to be drawn."""
    if len(shape.order) > MOST_NODES or shape.edges > MOST_EDGES:
        return None
    return Layout(shape.parents, shape.depth)


def whole(scene: Scene, layout: Layout, room: Size) -> Picture:
    """Cards, if they fit and leave some room for the list; else labels, drawn tighter if that helps."""
    widths = tuple(label_width(scene, node) for node in layout.nodes)
    short = tuple(
        label_width(scene, node, max(8, min(LONGEST_NAME, room.width // 3))) for node in layout.nodes
    )
    labels = [(widths, Spacing(False, 1)), (short, Spacing(False, 0))]
    cards = [(tuple(max(one, least) for one in widths), Spacing(True, 1)) for least in CARD_WIDTHS]
    if _wiring(layout, *cards[-1]).size.height + 2 > room.height * CARD_SHARE:
        cards = []
    fitting = (
        one for one in (*cards, *labels) if _wiring(layout, *one).size.width <= room.width - one[1].cards
    )
    choice = next(fitting, labels[-1])
    return Picture(_ink(_wiring(layout, *choice), scene.critical_edges))


def surroundings(scene: Scene, room: Size) -> Picture:
    around, layout = _around(scene.folded.shape, scene.selected, room.height)
    longest = max(8, min(LONGEST_NAME, room.width // 4))
    widths = tuple(
        len(stub_label(around.stubs[node])) if node in around.stubs else label_width(scene, node, longest)
        for node in layout.nodes
    )
    wiring = _wiring(layout, widths, Spacing(False, int(room.width > 60)))
    critical = tuple(edge for edge in scene.critical_edges if edge[0] in around.parents.get(edge[1], ()))
    return Picture(_ink(wiring, critical), around.stubs)


@lru_cache(8)
def _around(shape: Shape, node: str, rows: int) -> tuple[Surroundings, Layout]:
    around = Surroundings(shape, node, rows)
    return around, Layout(around.parents, around.depth)


@lru_cache(32)
def _wiring(layout: Layout, widths: tuple[int, ...], spacing: Spacing) -> Wiring:
    return Wiring(layout, dict(zip(layout.nodes, widths, strict=True)), spacing)


_ink = lru_cache(8)(Ink)
