"""Whether the operator has been away, and what happened meanwhile. A key shows that they are here."""

from collections.abc import Callable, Sequence

from dagmux.client.looks import last_look, note_look
from dagmux.run.query.since import Look, News, look_at, news
from dagmux.run.state import Run
from dagmux_tui.live.run import LiveRun

AWAY_SECONDS = 300
"""After this long without a key, the operator counts as away."""
SAVE_SECONDS = 1
"""A look is written down at most this often."""
UNCHANGED_SECONDS = 30
"""The same for a run that has not changed since, where only the look's time is new."""


class Absence:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._looks: dict[str, Look] = {}
        self._saved: dict[str, tuple[float, Run]] = {}
        self._has_pressed = False

    def news(self, runs: Sequence[LiveRun]) -> tuple[float, News] | None:
        """For how many seconds the operator has been away, and the news. None while they are here."""
        looks = [(live.run, self._last(live)) for live in runs]
        away = self._clock() - max((look.time for _, look in looks), default=self._clock())
        has_just_opened = not self._has_pressed and any(look.time > run.head.created for run, look in looks)
        if not (has_just_opened or away >= AWAY_SECONDS):
            return None
        # The operator may have looked at other runs since they last saw one that has news.
        ages = (self._clock() - look.time for run, look in looks if news([(run, look)]).facts(named=0))
        return max(ages, default=away), news(looks)

    def end(self, runs: Sequence[LiveRun]) -> bool:
        """Note that the operator is looking at these runs. Returns whether they had been away."""
        now = self._clock()
        latest = max((look.time for look in self._looks.values()), default=now)
        was_away, self._has_pressed = not self._has_pressed or now - latest >= AWAY_SECONDS, True
        self._looks |= {live.key: self._look(live, now) for live in runs}
        return was_away

    def _look(self, live: LiveRun, now: float) -> Look:
        if saved := self._saved.get(live.key):
            then, run = saved
            if now - then < (UNCHANGED_SECONDS if run is live.run else SAVE_SECONDS):
                return look_at(live.run, now)
        self._saved[live.key] = (now, live.run)
        return note_look(live.client.repo, live.run, now)

    def _last(self, live: LiveRun) -> Look:
        if live.key not in self._looks:
            self._looks[live.key] = last_look(live.client.repo, live.run) or Look(live.run.head.created)
        return self._looks[live.key]
