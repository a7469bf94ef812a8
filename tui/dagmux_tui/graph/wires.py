"""A layout in character cells: where each node stands, and which cells each bus runs through."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, count
from typing import NamedTuple

from textual.geometry import Region, Size

from dagmux_tui.graph.layout import Bus, Layout
from dagmux_tui.graph.order import Spot

UP, RIGHT, DOWN, LEFT, ARROW = 1, 2, 4, 8, 16
Cells = dict[tuple[int, int], int]
"""For each `(x, y)`, the sides that a wire leaves it by."""

# Indexed by the weights (none, light, heavy) of the arms up, right, down and left, in base 3.
_GLYPHS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"


def glyph(arms: int, heavy: int = 0) -> str:
    if arms == ARROW:
        return "▸"
    index = 0
    for arm in (UP, RIGHT, DOWN, LEFT):
        index = index * 3 + bool(arms & arm) + bool(arms & heavy & arm)
    return _GLYPHS[index]


class Spacing(NamedTuple):
    cards: bool
    """Nodes two rows high and as wide as their column, rather than bare labels."""
    slack: int
    """The cells of plain wire on either side of a gap's tracks."""


@dataclass(eq=False)
class _Upright:
    """The vertical part of a bus, with the rows that join it from the left and leave it to the right."""

    joins: list[int]
    leaves: list[int]
    track: int = 0

    @property
    def span(self) -> tuple[int, int]:
        return min(self.joins + self.leaves), max(self.joins + self.leaves)


class Wiring:
    def __init__(self, layout: Layout, widths: Mapping[str, int], spacing: Spacing) -> None:
        self.layout = layout
        self.spacing = spacing
        self.boxes: dict[str, Region] = {}
        self._uprights: dict[Bus, list[_Upright]] = {}
        self._tracks_at: dict[Bus, int] = {}
        self._x: dict[Spot, int] = {}
        tall = {layout.row[node] for node in layout.nodes} if spacing.cards else set()
        tops = [0, *accumulate(3 if row in tall else 1 for row in range(len(layout.row)))]
        self._y = {spot: tops[row] for spot, row in layout.row.items()}
        x = 0
        for column, gap in zip(layout.columns, [*layout.gaps, []], strict=False):
            nodes = [spot for spot in column if isinstance(spot, str)]
            widest = max((widths[node] for node in nodes), default=0)
            self._x |= dict.fromkeys(column, x)
            for node in nodes:
                size = (widest, 2) if spacing.cards else (widths[node], 1)
                self.boxes[node] = Region(x, self._y[node], *size)
            x += widest
            if gap:
                x += spacing.slack
                self._tracks_at |= dict.fromkeys(gap, x)
                x += max(1, 2 * self._route(gap) - 1) + 1
                # An arrow straight after a wire that it only crosses would seem to come from that wire.
                x += self._ends_at_nodes(gap) and max(spacing.slack, self._may_cross(gap))
        spans = (upright.span[1] + 1 for uprights in self._uprights.values() for upright in uprights)
        self.size = Size(x, max([0, *spans, *(box.bottom for box in self.boxes.values())]))

    @property
    def buses(self) -> Collection[Bus]:
        return self._uprights.keys()

    def cells(self, bus: Bus, part: Bus | None = None) -> Cells:
        """The cells of a bus or, given `part`, those that lead from some of its sources to some targets."""
        sources, targets = part or bus
        uprights, cells = self._uprights[bus], Cells()
        first, last = (self._tracks_at[bus] + 2 * upright.track for upright in (uprights[0], uprights[-1]))

        def level(y: int, start: int, end: int) -> None:
            cells.update(((x, y), LEFT | RIGHT) for x in range(start, end))

        def upright(x: int, joins: list[int], leaves: list[int]) -> None:
            top, bottom = min(joins + leaves), max(joins + leaves)
            for y in range(top, bottom + 1):
                cells[x, y] = (
                    (UP if y > top else 0)
                    | (DOWN if y < bottom else 0)
                    | (LEFT if y in joins else 0)
                    | (RIGHT if y in leaves else 0)
                )

        for spot in sources:
            level(self._y[spot], self.boxes[spot].right if isinstance(spot, str) else self._x[spot], first)
        for spot in targets:
            level(self._y[spot], last + 1, self._x[spot])
            if isinstance(spot, str):
                cells[self._x[spot] - 1, self._y[spot]] = ARROW
        joins, leaves = [self._y[spot] for spot in sources], [self._y[spot] for spot in targets]
        if len(uprights) == 2:
            upright(first, joins, joins := uprights[0].leaves)
            level(joins[0], first + 1, last)
        upright(last, joins, leaves)
        return cells

    def _ends_at_nodes(self, gap: list[Bus]) -> bool:
        return any(isinstance(spot, str) for bus in gap for spot in bus.targets)

    def _may_cross(self, gap: list[Bus]) -> bool:
        spans = [(bus, upright.span) for bus in gap for upright in self._uprights[bus]]
        rows = [(bus, self._y[spot]) for bus in gap for spot in bus.targets]
        return any(one is not other and top < y < bottom for one, (top, bottom) in spans for other, y in rows)

    def _route(self, gap: list[Bus]) -> int:
        """Put the gap's uprights on tracks, and say how many it took.

        Where one bus is joined on the row on which another leaves, the first must stand to the left, or the
        two would run into each other. Buses that ask this of each other cannot all have it: one of them
        then takes two uprights, and goes from one to the other on a free row.
        """
        waiting: dict[_Upright, Bus] = {}
        for bus in gap:
            joins, leaves = ([self._y[spot] for spot in spots] for spots in bus)
            self._uprights[bus] = [upright := _Upright(joins, leaves)]
            if len({*joins, *leaves}) > 1:
                waiting[upright] = bus
        used = {y for bus in gap for spots in bus for y in map(self._y.__getitem__, spots)}
        waiting = dict(sorted(waiting.items(), key=lambda item: _crosses_least(item[0])))
        placed: list[_Upright] = []
        while waiting:
            joined = {y: upright for upright in waiting for y in upright.joins}
            free = (one for one in waiting if all(joined.get(y, one) is one for y in one.leaves))
            if (chosen := next(free, None)) is None:
                whole = next(one for one, bus in waiting.items() if len(self._uprights[bus]) == 1)
                used.add(y := next(y for y in _outwards(sum(whole.span) // 2) if y not in used))
                bus = waiting.pop(whole)
                chosen, second = self._uprights[bus] = [
                    _Upright(whole.joins, [y]),
                    _Upright([y], whole.leaves),
                ]
                waiting[second] = bus
            waiting.pop(chosen, None)
            top, bottom = chosen.span
            beside = (one.track for one in placed if one.span[0] <= bottom and top <= one.span[1])
            chosen.track = max(beside, default=-1) + 1
            placed.append(chosen)
        return max((upright.track + 1 for upright in placed), default=0)


def _crosses_least(upright: _Upright) -> tuple[bool, int]:
    """Of two wires that run down, the lower turns first; of two that run up, the upper."""
    down = sum(upright.leaves) / len(upright.leaves) > sum(upright.joins) / len(upright.joins)
    return down, -upright.span[1] if down else upright.span[0]


def _outwards(middle: int) -> Iterator[int]:
    return (y for distance in count() for y in (middle + distance, middle - distance) if y >= 0)
