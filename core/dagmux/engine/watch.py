"""Looks at the workers' panes, for all that hooks do not tell and for the moment to hand over a message.

A look costs one `list-panes` for each run, and less while a run is quiet. A screen is captured only
when it has printed since the last capture.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dagmux.engine.watchpane import PaneWatch
from dagmux.repo import Repo
from dagmux.run.reports import Observed
from dagmux.run.state import Run
from dagmux.tmux.server import Server, TmuxError

QUIET_SECONDS = 3
"""Between two looks at a run in which no agent prints and no message waits."""
CAPTURES = 6
"""The most screens that one look reads for their state alone; the stalest come first."""
PASTE_SECONDS = 0.3
"""From a paste to its Enter, which an agent would otherwise take for a part of the paste."""

log = logging.getLogger(__name__)


@dataclass
class _RunWatch:
    panes: dict[tuple[str, int], PaneWatch] = field(default_factory=dict)
    due: float = 0


class Watcher:
    def __init__(self, repo: Repo, emit: Callable[[str, str, Observed], None]) -> None:
        self.repo = repo
        self.emit = emit
        self._runs: dict[str, _RunWatch] = {}

    def look(self, runs: Sequence[Run]) -> None:
        self._runs = {run.name: self._runs.get(run.name) or _RunWatch() for run in runs}
        watches = [watch for run in runs for watch in self._refresh(run, self._runs[run.name])]
        now = time.time()
        stale = sorted((watch for watch in watches if watch.wants_capture(now)), key=lambda w: w.captured)
        for watch in stale[:CAPTURES]:
            self._guarded(watch.capture)
        for watch in watches:
            self._guarded(watch.report)
        pasted = [watch for watch in watches if watch.has_mail and self._guarded(watch.offer)]
        if pasted:
            time.sleep(PASTE_SECONDS)
        for watch in pasted:
            self._guarded(watch.offer)

    def _refresh(self, run: Run, known: _RunWatch) -> list[PaneWatch]:
        """The run's live workers, each with the latest of its record and its pane; none if it is not due."""
        now = time.time()
        addressed = {message.worker for message in run.messages.values() if message.kind != "permission"}
        workers = [worker for worker in run.workers.values() if worker.alive and worker.pane]
        if not workers or (now < known.due and not addressed):
            return []
        server = Server(run.socket)
        panes, before, known.panes = server.panes(run.session), known.panes, {}
        watches = []
        for worker in workers:
            key = (worker.id, worker.launch)
            watch = known.panes[key] = before.get(key) or PaneWatch(self.repo, run, worker, server, self.emit)
            if (pane := panes.get(worker.id)) and not pane.dead:
                watch.update(run, worker, pane, has_mail=worker.id in addressed)
                watches.append(watch)
        lively = any(watch.is_lively(now) for watch in watches)
        known.due = 0 if lively else now + QUIET_SECONDS
        return watches

    @staticmethod
    def _guarded(step: Callable[[], bool | None]) -> bool:
        """A pane or a mailbox can go at any moment, which must not keep the others from being looked at."""
        try:
            return bool(step())
        except (TmuxError, OSError, ValueError) as error:
            log.info("A pane could not be watched: %s", error)
            return False
