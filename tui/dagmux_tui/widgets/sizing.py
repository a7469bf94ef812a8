"""Sharing rows between panels, and the divider that the operator moves."""

from collections.abc import Sequence

STEP = 6
"""The columns that one key moves a divider."""
NARROWEST = 20
"""The columns that are left to the panel on either side of a divider."""


def shares(wanted: Sequence[int], total: int) -> list[int]:
    """What each panel gets: all that it wants, or else an equal part of what the smaller ones leave."""
    given = [0] * len(wanted)
    for done, at in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[at] = min(wanted[at], (total - sum(given)) // (len(wanted) - done))
    return given


class Divider:
    """The width of a left panel: what its content needs, until the operator moves it."""

    def __init__(self) -> None:
        self.chosen: int | None = None
        self._placed = 0

    def place(self, needed: int, total: int) -> int:
        self._placed = max(NARROWEST, min(self.chosen or needed, total - NARROWEST))
        return self._placed

    def move(self, steps: int) -> None:
        self.chosen = self._placed + steps * STEP
