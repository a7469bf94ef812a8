"""A graph's nodes and edges, without the edges that others already imply."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

T = TypeVar("T")


class Shape:
    """`a → c` is left out where `a → b → c` is there: it would add a line and no information."""

    def __init__(self, needs: Mapping[str, Sequence[str]]) -> None:
        self.order = _parents_first(needs)
        """The nodes as they were given, except that none comes before one that it needs."""
        self.place = place = {node: index for index, node in enumerate(self.order)}
        self.parents: dict[str, tuple[str, ...]] = {}
        self.children: dict[str, list[str]] = {node: [] for node in self.order}
        above: dict[str, int] = {}
        for node in self.order:
            earlier = {need for need in needs[node] if need in above}
            kept, reached = [], 0
            for need in sorted(earlier, key=place.__getitem__, reverse=True):
                if not reached >> place[need] & 1:
                    kept.append(need)
                    self.children[need].append(node)
                    reached |= above[need] | 1 << place[need]
            self.parents[node], above[node] = tuple(reversed(kept)), reached

    @cached_property
    def edges(self) -> int:
        return sum(map(len, self.parents.values()))

    @cached_property
    def depth(self) -> dict[str, int]:
        """For each node, the length of the longest chain before it."""
        depth: dict[str, int] = {}
        for node in self.order:
            depth[node] = max((depth[parent] + 1 for parent in self.parents[node]), default=0)
        return depth

    def ancestors(self, node: str) -> set[str]:
        return reach([node], self.parents) - {node}

    def descendants(self, node: str) -> set[str]:
        return reach([node], self.children) - {node}


class Surroundings:
    """One node with what leads to it and what follows, as two trees that each fit in a number of rows.

    They reach `steps` edges far. Short of that, the neighbours that are left out are counted in a stub.
    """

    def __init__(self, shape: Shape, centre: str, rows: int, steps: int) -> None:
        self._steps = steps
        self.parents: dict[str, tuple[str, ...]] = {centre: ()}
        self.depth = {centre: 0}
        self.stubs: dict[str, int] = {}
        self._grow(centre, shape.parents, -1, max(rows, 2))
        self._grow(centre, shape.children, 1, max(rows, 2))
        first = min(self.depth.values())
        self.depth = {node: depth - first for node, depth in self.depth.items()}

    def _grow(self, centre: str, neighbours: Mapping[str, Sequence[str]], way: int, rows: int) -> None:
        queue, spare = [(centre, 0)], rows - 1
        for node, steps in queue:
            others = neighbours[node] if steps < self._steps else ()
            shown = [other for other in others if other not in self.depth]
            if len(shown) < len(others) or len(shown) > spare + 1:
                shown = shown[:spare]
            queue += [(other, steps + 1) for other in shown]
            if hidden := len(others) - len(shown):
                shown.append(stub := f"\0{way}{node}")
                self.stubs[stub] = hidden
            spare -= max(0, len(shown) - 1)
            for other in shown:
                self.depth[other] = self.depth[node] + way
                self.parents[other] = (node,) if way > 0 else ()
            if way < 0:
                self.parents[node] = tuple(shown)


def reach(starts: Iterable[T], neighbours: Mapping[T, Sequence[T]]) -> set[T]:
    """`starts`, and all that can be reached from them."""
    found = set(starts)
    queue = list(found)
    for node in queue:
        for other in neighbours[node]:
            if other not in found:
                found.add(other)
                queue.append(other)
    return found


def _parents_first(needs: Mapping[str, Sequence[str]]) -> list[str]:
    order, seen = [], set[str]()
    stack = [("", iter(needs))]
    while stack:
        node = next((one for one in stack[-1][1] if one not in seen and one in needs), None)
        if node is None:
            order.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(needs[node])))
    return order[:-1]
