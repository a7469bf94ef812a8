"""A share of wall time for a chore that could otherwise keep the machine busy."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

SHARE, BURST_SECONDS = 0.005, 0.75
"""The share of wall time that a chore gets in the long run, and how much it may spend at once."""
DEBT_SECONDS = 15
"""However slow one turn was, it is paid for within this many seconds."""


class TimeBudget:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._credit = BURST_SECONDS
        self._counted = self._served = clock()

    def turns(self, due: Iterable[T], pause: float) -> Iterator[T]:
        """The first of `due`, while the credit lasts; one at least, after `pause` seconds with none."""
        now = self._clock()
        self._credit = min(BURST_SECONDS, self._credit + (now - self._counted) * SHARE)
        self._counted = now
        for item in due:
            if self._credit <= 0 and now - self._served < pause:
                return
            began = self._clock()
            yield item
            self._served = self._clock()
            self._credit = max(self._credit - (self._served - began), -SHARE * DEBT_SECONDS)
