"""Following one run from a thread of its own, so that the UI never waits for the database."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from dagmux.base import upgrade
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Entry, Run

POLL_SECONDS = 1.0
"""Locks and clocks change with no signal, and a signal can be lost."""
REST_SECONDS = 0.05
"""The pause after each refresh, in which a burst of changes becomes one."""
CROWD, CROWD_SECONDS = 16, 5
"""With more workers than this, clocks alone are redrawn only this often, since each is a line to paint."""
ESTIMATE_SECONDS = 15
REVIVALS = 3
"""How often in a row the engine is started again."""
REVIVAL_SECONDS = 5
"""How long a new engine is given to take its lock."""
STEADY_SECONDS = 60
"""An engine that has lived this long has earned its successors the full count of starts again."""
UPGRADED = "dagmux was upgraded, so this screen stands still. The run goes on: quit, and run `dagmux` again."


class RunView(NamedTuple):
    """All that pages show of a run at one time."""

    status: Status
    minutes_left: float | None = None
    problem: str = ""
    """What is wrong with the engine or the database, in a sentence."""


class Follower:
    def __init__(self, handle: RunHandle, clock: Callable[[], float]) -> None:
        self.log: dict[str | None, list[Entry]] = {}
        """The run's events by task."""
        self.warnings: deque[str] = deque(maxlen=1)
        """The latest warning that the operator has not been shown."""
        self._handle, self._clock = handle, clock
        self._refreshing, self._wake = threading.Lock(), threading.Event()
        self._stopped = False
        self._seen, self._opened = 0, clock()
        self._estimated: tuple[object, float] = (None, 0)
        self._revivals, self._revived = 0, 0.0
        self.latest = RunView(self._status())

    def start(self, changed: Callable[[], object]) -> None:
        """Call `changed`, on another thread, whenever `latest` is new."""
        threading.Thread(target=self._follow, args=(changed,), name="follow", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def refresh(self) -> None:
        """Bring `latest` up to date."""
        with self._refreshing:
            if upgrade.is_replaced():
                self.latest = self.latest._replace(problem=UPGRADED)
                return
            try:
                status = self._status()
                for entry in self._handle.events(self._seen):
                    self.log.setdefault(entry.task, []).append(entry)
                    self._seen = entry.seq
                    if entry.kind == "warning" and entry.time >= self._opened:
                        self.warnings.append(f"{entry.task}: {entry.text}" if entry.task else entry.text)
                self.latest = RunView(status, self._minutes_left(status), self._keep_engine_up(status.run))
            except (DagmuxError, OSError) as error:
                self.latest = self.latest._replace(problem=f"The run cannot be read: {error}")

    def _follow(self, changed: Callable[[], object]) -> None:
        try:
            unwatch = self._handle.watch(self._wake.set)
        except OSError:  # The system has no watches left, so the poll has to do.
            unwatch = None
        shown = None
        while not self._stopped:
            self._wake.clear()
            self.refresh()
            if shown is None or is_news(self.latest, shown):
                shown = self.latest
                changed()
            threading.Event().wait(REST_SECONDS)
            self._wake.wait(POLL_SECONDS)
        if unwatch:
            unwatch()

    def _status(self) -> Status:
        return self._handle.status(self._clock())

    def _minutes_left(self, status: Status) -> float | None:
        from dagmux.schedule.simulate import remaining_minutes

        run = status.run
        if run.state in FINISHED:
            return None
        states = {id: progress.state for id, progress in run.progress.items()}
        basis = (run.tasks, states, run.head.slots, status.now // ESTIMATE_SECONDS)
        if basis != self._estimated[0]:
            elapsed = {id: (status.now - p.started) / 60 for id, p in run.progress.items() if p.started}
            tasks = list(run.tasks.values())
            self._estimated = basis, remaining_minutes(tasks, states, run.head.slots, run.config, elapsed)
        return self._estimated[1]

    def _keep_engine_up(self, run: Run) -> str:
        since = self._clock() - self._revived
        if run.state in FINISHED or self._handle.engine_pid():
            if since > STEADY_SECONDS:
                self._revivals = 0
        elif since >= REVIVAL_SECONDS:
            if self._revivals == REVIVALS:
                return f"The engine is down after {REVIVALS} starts. See {self._handle.repo.engine_log}"
            if self._handle.revive():
                self._revivals, self._revived, since = self._revivals + 1, self._clock(), 0
        if self._revivals and since < REVIVAL_SECONDS:
            return f"The engine was down, and is started again (start {self._revivals} of {REVIVALS})."
        return ""


def is_news(view: RunView, shown: RunView) -> bool:
    """Whether a view is worth painting over the one that is shown."""
    new, old = view.status, shown.status
    if new.run is not old.run or new.locks != old.locks or view.problem != shown.problem:
        return True
    return len(new.run.workers) <= CROWD or new.now - old.now >= CROWD_SECONDS
