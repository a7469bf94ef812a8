"""Nodes in columns and rows, joined so that no line can be misread.

All that joins two neighbouring columns is buses. A bus is one connected piece of wire, on which *every*
source leads to *every* target, and no spot is on two buses of one gap. So whatever the eye can follow
from left to right is a true dependency. Two things make that possible for any graph:

- An edge that skips columns runs through *waypoints*, one in each column on its way. Edges that carry
  the same sources share them.
- Where a gap's edges are no such buses (`a → c`, `b → c`, `b → d`), a column of waypoints is put in
  between, so that lines first only part, and then only meet.
"""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from dagmux_tui.graph.order import Spot, ordered, sort_by_sources


class Bus(NamedTuple):
    sources: tuple[Spot, ...]
    targets: tuple[Spot, ...]


class Layout:
    def __init__(self, parents: Mapping[str, Sequence[str]], depth: Mapping[str, int]) -> None:
        self.columns: list[list[Spot]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
        self.before: dict[Spot, list[Spot]] = {}
        """For each spot, those in the column to its left that lead to it."""
        for node in parents:
            self._add(node, depth[node], parents[node], depth)
        sort_by_sources(self.columns, self.before)
        for index in reversed(range(1, len(self.columns))):
            self._untangle(index)
        self.after: dict[Spot, list[Spot]] = {spot: [] for spot in self.before}
        for spot, sources in self.before.items():
            for source in sources:
                self.after[source].append(spot)
        self.columns = ordered(self.columns, self.before, self.after)
        self.gaps = [self._buses(column) for column in self.columns[1:]]
        self.row = self._rows()
        self.nodes = [spot for column in self.columns for spot in column if isinstance(spot, str)]
        """In reading order: down each column, then on to the next."""

    def _add(self, spot: Spot, column: int, sources: Sequence[str], depth: Mapping[str, int]) -> None:
        while spot not in self.before:
            self.columns[column].append(spot)
            column -= 1
            near: list[Spot] = [source for source in sources if depth[source] == column]
            self.before[spot] = near
            sources = [source for source in sources if depth[source] < column]
            if sources:
                near.append(spot := (column, frozenset(sources)))

    def _untangle(self, index: int) -> None:
        buses = self._buses(self.columns[index])
        feeds: dict[Spot, list[int]] = {}
        for number, bus in enumerate(buses):
            for source in bus.sources:
                feeds.setdefault(source, []).append(number)
        if all(len(numbers) == 1 for numbers in feeds.values()):
            return
        between: list[Spot] = []
        for number, bus in enumerate(buses):
            # Sources that feed the very same buses can share their lines.
            lanes: dict[Spot, list[Spot]] = {}
            for source in bus.sources:
                lanes.setdefault((index, number, tuple(feeds[source])), []).append(source)
            between += lanes
            self.before |= lanes | {target: list(lanes) for target in bus.targets}
        self.columns.insert(index, between)

    def _buses(self, column: Iterable[Spot]) -> list[Bus]:
        """The spots of a column, gathered by what leads to them."""
        targets: dict[frozenset[Spot], list[Spot]] = {}
        for spot in column:
            if self.before[spot]:
                targets.setdefault(frozenset(self.before[spot]), []).append(spot)
        return [Bus(tuple(self.before[spots[0]]), tuple(spots)) for spots in targets.values()]

    def _rows(self) -> dict[Spot, int]:
        """Give each bus one straight line where that crosses no other, then push all lines to the top."""
        place = {spot: index for column in self.columns for index, spot in enumerate(column)}
        line: dict[Spot, int] = {spot: number for number, spot in enumerate(place)}
        for gap in self.gaps:
            pairs = [(min(bus.sources, key=place.__getitem__), bus.targets[0]) for bus in gap]
            straight: list[tuple[int, int]] = []
            for source, target in sorted(pairs, key=lambda pair: abs(place[pair[0]] - place[pair[1]])):
                if all((left < place[source]) == (right < place[target]) for left, right in straight):
                    straight.append((place[source], place[target]))
                    line[target] = line[source]
        above: dict[int, set[int]] = {number: set() for number in line.values()}
        for column in self.columns:
            for upper, lower in pairwise(column):
                above[line[lower]].add(line[upper])
        rows: dict[int, int] = {}
        for number in TopologicalSorter(above).static_order():
            rows[number] = max((rows[upper] + 1 for upper in above[number]), default=0)
        return {spot: rows[number] for spot, number in line.items()}
