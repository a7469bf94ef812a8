"""A graph drawn downwards beside its list, as `git log --graph` does, for a panel too narrow for columns.

Each node's mark stands at the top of a lane, which runs down to the last node that waits for it. A mark
straight beneath another depends on it. A lane that is only crossed stays unbroken.
"""

import random
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import count

from dagmux_tui.graph.order import EFFORT
from dagmux_tui.graph.shape import Shape
from dagmux_tui.graph.wires import DOWN, LEFT, RIGHT, UP, Cells

Edge = tuple[str, str]


class Rails:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.x: dict[str, int] = {}
        """Each node's lane, by its cell. Lanes are two cells apart."""
        self._crossed: set[tuple[int, int]] = set()
        lanes: dict[int, str] = {}
        for y, node in enumerate(shape.order):
            parents = shape.parents[node]
            ended = [self.x[parent] for parent in parents if shape.children[parent][-1] == node]
            taken = {*lanes, *(self.x[above] for above in shape.order[y - 1 : y])}
            self.x[node] = min(ended) if ended else next(x for x in count(0, 2) if x not in taken)
            joined = [self.x[one] for one in (node, *parents)]
            crossed = [x for x in lanes if min(joined) < x < max(joined) and x not in joined]
            self._crossed.update((x, y) for x in crossed)
            for x in ended:
                del lanes[x]
            if shape.children[node]:
                lanes[self.x[node]] = node
        self.width = max(self.x.values(), default=0) + 1
        self.edges = [(parent, node) for node in shape.order for parent in shape.parents[node]]

    @property
    def clutter(self) -> int:
        return len(self._crossed) + self.width

    @cached_property
    def whole(self) -> Cells:
        return self.cells(self.edges)

    def cells(self, edges: Iterable[Edge]) -> Cells:
        """The wires of some edges: down the source's lane, and then across to the target's mark."""
        cells = Cells()

        def draw(x: int, y: int, arms: int) -> None:
            cells[x, y] = cells.get((x, y), 0) | arms

        for source, target in edges:
            start, end, row = self.x[source], self.x[target], self.shape.place[target]
            for y in range(self.shape.place[source] + 1, row):
                draw(start, y, UP | DOWN)
            if start != end:
                draw(start, row, UP | (RIGHT if start < end else LEFT))
            for x in range(min(start, end) + 1, max(start, end)):
                if (x, row) not in self._crossed:
                    draw(x, row, LEFT | RIGHT)
        return cells

    def within(self, nodes: Collection[str]) -> list[Edge]:
        """The edges that have both ends among some nodes."""
        return [edge for edge in self.edges if edge[0] in nodes and edge[1] in nodes]


def tidiest(shape: Shape) -> Rails:
    """The plan's own order, unless a short search finds one with fewer lanes and crossings.

    Each order that is tried goes back from the last nodes, and so has a node just before it is needed.
    """
    shuffler, tried = random.Random(0), [Rails(shape)]
    last = [node for node in shape.order if not shape.children[node]]
    for _ in range(EFFORT // max(10, len(shape.order))):
        needs = {node: shuffler.sample(parents, len(parents)) for node, parents in shape.parents.items()}
        tried.append(Rails(Shape({node: needs[node] for node in last} | needs)))
    return min(tried, key=lambda rails: rails.clutter)
