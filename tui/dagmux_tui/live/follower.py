"""Reading one run as it changes. `RunWatcher` calls this from its thread."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from dagmux.base import upgrade
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Entry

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
GONE = "The repository was moved or deleted. If it was moved, run `dagmux` in its new place."
STOPPED = "The engine of this run is stopped. Opening the run starts it again."


class RunView(NamedTuple):
    """All that pages show of a run at one time."""

    status: Status
    minutes_left: float | None = None
    problem: str = ""
    """This sentence names a problem with the engine or the database."""
    is_stopped: bool = False
    """Whether the run needs an engine and has none."""


class Follower:
    def __init__(self, handle: RunHandle, clock: Callable[[], float]) -> None:
        self.log: dict[str | None, list[Entry]] = {}
        """The run's events by task."""
        self.warnings: deque[str] = deque(maxlen=1)
        """The latest warning that the operator has not been shown."""
        self._handle, self._clock = handle, clock
        self.keeps_engine_up = self.is_detailed = False
        """Whether a stopped engine is started, and whether the log and the time left are read."""
        self._refreshing = threading.Lock()
        self._seen, self._opened = 0, clock()
        self._estimated: tuple[object, float] = (None, 0)
        self._revivals, self._revived = 0, 0.0
        self.latest = RunView(self._status())

    def refresh(self) -> None:
        """Bring `latest` up to date."""
        with self._refreshing:
            if upgrade.is_replaced():
                self.latest = self.latest._replace(problem=UPGRADED)
                return
            if not self._handle.repo.common.is_dir():  # Starting its engine would make the folder anew.
                self.latest = self.latest._replace(problem=GONE, is_stopped=True)
                return
            try:
                status, minutes = self._status(), self.latest.minutes_left
                if self.is_detailed:
                    self._read_log()
                    minutes = self._minutes_left(status)
                is_stopped = status.run.state not in (*FINISHED, "stopped") and not self._handle.engine_pid()
                problem = STOPPED if is_stopped else ""
                if self.keeps_engine_up:
                    problem = self._keep_engine_up(is_stopped)
                problem = problem or self._handle.why_engine_stalled()
                self.latest = RunView(status, minutes, problem, is_stopped)
            except (DagmuxError, OSError) as error:
                self.latest = self.latest._replace(problem=f"The run cannot be read: {error}")

    def _read_log(self) -> None:
        for entry in self._handle.events(self._seen):
            self.log.setdefault(entry.task, []).append(entry)
            self._seen = entry.seq
            if entry.kind == "warning" and entry.time >= self._opened and self.keeps_engine_up:
                self.warnings.append(f"{entry.task}: {entry.text}" if entry.task else entry.text)

    def _status(self) -> Status:
        return self._handle.status(self._clock())

    def _minutes_left(self, status: Status) -> float | None:
        from dagmux.schedule.simulate import remaining_minutes

        run = status.run
        if run.state in FINISHED or run.is_session:
            return None
        states = {id: progress.state for id, progress in run.progress.items()}
        basis = (run.tasks, states, run.head.slots, status.now // ESTIMATE_SECONDS)
        if basis != self._estimated[0]:
            elapsed = {id: (status.now - p.started) / 60 for id, p in run.progress.items() if p.started}
            tasks = list(run.tasks.values())
            self._estimated = basis, remaining_minutes(tasks, states, run.head.slots, run.config, elapsed)
        return self._estimated[1]

    def _keep_engine_up(self, is_stopped: bool) -> str:
        since = self._clock() - self._revived
        if not is_stopped:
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
    if (
        new.run is not old.run
        or (new.locks, new.behind, new.has_drifted) != (old.locks, old.behind, old.has_drifted)
        or view.problem != shown.problem
    ):
        return True
    if view.minutes_left != shown.minutes_left or new.hosts != old.hosts:
        return True
    return len(new.run.workers) <= CROWD or new.now - old.now >= CROWD_SECONDS
