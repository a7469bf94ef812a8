"""How often the engine looks round by itself. Whatever wakes it is served at once at any pace."""

import time
from collections.abc import Callable

QUIET_AFTER = 15
"""After this many seconds with nothing stored the engine is quiet. Short deadlines fall before that."""
QUIET_SECONDS = 3
"""The time between two rounds of a quiet engine, of which a user has one for each repository."""


class Pace:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._stirred = clock()

    @property
    def is_quiet(self) -> bool:
        return self._clock() - self._stirred >= QUIET_AFTER

    def stir(self) -> bool:
        """Note that something has happened, and say whether that ends a quiet."""
        was_quiet, self._stirred = self.is_quiet, self._clock()
        return was_quiet

    def interval(self, usual: float) -> float:
        """The seconds between two rounds that are `usual` apart while something happens."""
        return QUIET_SECONDS if self.is_quiet else usual
