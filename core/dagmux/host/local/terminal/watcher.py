"""Looks at the workers' panes, for all that hooks do not tell and for the moment to hand over a message.

A look costs one `list-panes`, unless no log has grown. A screen is captured only when it has
printed since the last capture.
"""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from dagmux.config.model import Config
from dagmux.host.local.terminal.pane import PaneWatch
from dagmux.host.local.worktree import Site
from dagmux.host.model import Watched
from dagmux.host.protocol import Listener
from dagmux.tmux.server import TmuxError
from dagmux.tmux.session import Pane

QUIET_SECONDS = 3
"""The time between two looks at a run in which no agent prints and no message waits."""
STILL_SECONDS = 20
"""While no log grows, tmux is still asked this often, since a full disk stops the logs."""
CAPTURES = 6
"""The most screens that one look reads for their state alone; the stalest come first."""
PASTE_SECONDS = 0.3
"""The time from a paste to its Enter, which an agent would otherwise take for a part of the paste."""

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, site: Site, listener: Listener) -> None:
        self._site = site
        self._listener = listener
        self._watches: dict[tuple[str, int], PaneWatch] = {}
        self._next_look = 0.0
        self._listed: tuple[object, float, dict[str, Pane]] = (None, 0, {})
        """The last listing of the panes, after the sizes that their logs had and its time."""

    def look(self, config: Config, workers: Sequence[Watched]) -> None:
        watches = self._refresh(config, workers)
        now = time.time()
        stale = sorted((watch for watch in watches if watch.wants_capture(now)), key=lambda w: w.captured)
        for watch in stale[:CAPTURES]:
            _guarded(watch.capture)
        for watch in watches:
            _guarded(watch.report)
        pasted = [watch for watch in watches if watch.has_mail and _guarded(watch.offer)]
        if pasted:
            time.sleep(PASTE_SECONDS)
        for watch in pasted:
            _guarded(watch.offer)

    def _refresh(self, config: Config, workers: Sequence[Watched]) -> list[PaneWatch]:
        """A watch for each live pane, with the latest of its worker; none if no look is due."""
        now = time.time()
        if not workers or (now < self._next_look and not any(worker.has_mail for worker in workers)):
            return []
        panes, before, self._watches = self._panes(workers, now), self._watches, {}
        watches = []
        for worker in workers:
            key = (worker.id, worker.launch)
            watch = before.get(key) or PaneWatch(self._site, config, worker, self._listener)
            self._watches[key] = watch
            if (pane := panes.get(worker.id)) and not pane.dead:
                watch.update(config, worker, pane)
                watches.append(watch)
        is_lively = any(watch.is_lively(now) for watch in watches)
        self._next_look = 0 if is_lively else now + QUIET_SECONDS
        return watches

    def _panes(self, workers: Sequence[Watched], now: float) -> dict[str, Pane]:
        """Ask tmux for the panes, unless their logs show that none has printed since it was last asked."""
        sizes = [(worker.id, worker.launch, _size(self._site.paths.log(worker.id))) for worker in workers]
        before, listed_at, panes = self._listed
        is_complete = all(worker.id in panes and not worker.has_mail for worker in workers)
        if sizes != before or not is_complete or not 0 <= now - listed_at < STILL_SECONDS:
            panes = self._site.tmux.find().workers
            self._listed = (sizes, now, panes)
        return panes


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _guarded(step: Callable[[], bool | None]) -> bool:
    """A pane or a mailbox can go at any moment, which must not keep the others from being looked at."""
    try:
        return bool(step())
    except (TmuxError, OSError, ValueError) as error:
        log.info("A pane could not be watched: %s", error)
        return False
