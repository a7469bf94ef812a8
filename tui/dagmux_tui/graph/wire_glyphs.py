"""The wires as glyphs: heavy along the critical path, and lit where they lead to or from the selection."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from dagmux_tui.graph.layout import Bus
from dagmux_tui.graph.order import Spot
from dagmux_tui.graph.shape import reach
from dagmux_tui.graph.wires import DOWN, UP, Cells, Wiring, glyph

Glyphs = dict[int, dict[int, str]]
"""By row, then by column."""


class WireGlyphs:
    """Where two wires cross, one is drawn unbroken over the other, so a junction always means a join."""

    def __init__(self, wiring: Wiring, critical: Collection[tuple[str, str]] = ()) -> None:
        self.wiring = wiring
        self._cells = {bus: wiring.cells(bus) for bus in wiring.buses}
        self._heavy: dict[Bus, Cells] = {}
        for source, target in critical:
            if source in wiring.boxes and target in wiring.boxes:
                way = self._waypoints(source, wiring.layout.after) & self._waypoints(
                    target, wiring.layout.before
                )
                for bus, part in self._parts(way | {source}, way | {target}):
                    self._heavy[bus] = wiring.cells(bus, part)
        self.plain = self._glyphs(self._cells.items())

    def lit(self, node: str) -> Glyphs:
        """The wires of every path that ends in a node or starts there."""
        layout = self.wiring.layout
        if node not in layout.row:
            return {}
        earlier, later = (reach([node], way) for way in (layout.before, layout.after))
        parts = [*self._parts(earlier, earlier), *self._parts(later, later)]
        return self._glyphs((bus, self.wiring.cells(bus, part)) for bus, part in parts)

    def _parts(self, sources: Collection[Spot], targets: Collection[Spot]) -> Iterator[tuple[Bus, Bus]]:
        for bus in self._cells:
            part = Bus(
                tuple(filter(sources.__contains__, bus[0])), tuple(filter(targets.__contains__, bus[1]))
            )
            if part.sources and part.targets:
                yield bus, part

    def _glyphs(self, wires: Iterable[tuple[Bus, Cells]]) -> Glyphs:
        glyphs: Glyphs = {}
        for bus, cells in wires:
            whole, heavy = self._cells[bus], self._heavy.get(bus, {})
            for (x, y), own in cells.items():
                row, arms = glyphs.setdefault(y, {}), whole[x, y]
                if x not in row or arms == UP | DOWN:
                    row[x] = glyph(arms, heavy.get((x, y), 0) & own)
        return glyphs

    @staticmethod
    def _waypoints(node: str, neighbours: Mapping[Spot, list[Spot]]) -> set[Spot]:
        """The waypoints between a node and the next nodes in one direction."""
        found: list[Spot] = [node]
        for spot in found:
            found += (
                other for other in neighbours[spot] if not isinstance(other, str) and other not in found
            )
        return set(found[1:])
