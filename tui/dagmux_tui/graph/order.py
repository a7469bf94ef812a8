"""The order within each column in which the fewest lines cross, as far as a short search finds it."""

import random
from collections.abc import Hashable, Mapping, Sequence

Spot = Hashable
"""A node, which is a `str`, or a waypoint, which is anything else."""
Neighbours = Mapping[Spot, Sequence[Spot]]

SWEEPS = 2
EFFORT = 400
"""Spots times attempts: a small graph is tried from many shuffled starts, and a large one from one."""


def ordered(columns: list[list[Spot]], before: Neighbours, after: Neighbours) -> list[list[Spot]]:
    """The plan's own order stands wherever no other is better."""
    shuffler, best = random.Random(0), None
    for attempt in range(max(1, min(12, EFFORT // max(1, len(before))))):
        start = [shuffler.sample(column, len(column)) if attempt else list(column) for column in columns]
        for column in start[:1]:
            column.sort(key=lambda spot: not after[spot])
        order = _Order(start, before, after)
        for _ in range(SWEEPS):
            order.sweep(order.columns, before)
            order.swap()
            crossings = order.crossings()
            if best is None or crossings < best[0]:
                best = crossings, [list(column) for column in order.columns]
            if not crossings:
                return best[1]
            order.sweep(order.columns[::-1], after)
    return best[1] if best else columns


def sort_by_sources(columns: list[list[Spot]], before: Neighbours) -> None:
    """One quick pass from left to right, as a start for the search."""
    _Order(columns, before, {}).sweep(columns, before)


class _Order:
    def __init__(self, columns: list[list[Spot]], before: Neighbours, after: Neighbours) -> None:
        self.columns, self._before, self._after = columns, before, after
        self._place = {spot: index for column in columns for index, spot in enumerate(column)}

    def sweep(self, columns: Sequence[list[Spot]], neighbours: Neighbours) -> None:
        """Sort each column by the mean place of its spots' neighbours. A spot that has none stays put."""

        def mean(spot: Spot) -> float:
            return sum(map(self._place.__getitem__, neighbours[spot])) / len(neighbours[spot])

        for column in columns:
            moved = iter(sorted((spot for spot in column if neighbours[spot]), key=mean))
            column[:] = [next(moved) if neighbours[spot] else spot for spot in column]
            self._place.update(zip(column, range(len(column)), strict=True))

    def swap(self) -> None:
        """Exchange two spots that stand together, wherever that undoes a crossing."""
        for column in self.columns:
            for index in range(len(column) - 1):
                upper, lower = column[index : index + 2]
                sides = (self._before, self._after)
                if (
                    sum(
                        self._crossed(upper, lower, side) - self._crossed(lower, upper, side)
                        for side in sides
                    )
                    > 0
                ):
                    column[index : index + 2] = lower, upper
                    self._place[lower], self._place[upper] = index, index + 1

    def crossings(self) -> int:
        return sum(
            self._crossed(upper, lower, self._before)
            for column in self.columns
            for index, upper in enumerate(column)
            for lower in column[index + 1 :]
        )

    def _crossed(self, upper: Spot, lower: Spot, side: Neighbours) -> int:
        if side[upper] == side[lower]:  # They share one bus.
            return 0
        return sum(self._place[a] > self._place[b] for a in side[upper] for b in side[lower])
