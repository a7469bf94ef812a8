"""The threads of the chores. Each run watches its workers on its own, so a slow host holds up no other."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

from dagmux.engine.hosts import Hosts
from dagmux.engine.job import RunJob
from dagmux.engine.monitors import disk, places, workers
from dagmux.engine.monitors.collisions import CollisionFinder
from dagmux.engine.monitors.git_settings import SettingsWatch
from dagmux.engine.monitors.news import is_news
from dagmux.engine.monitors.pull_requests import Poller
from dagmux.engine.pace import Pace
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.run import events, log
from dagmux.run.draft import Draft
from dagmux.run.places import LOCAL
from dagmux.run.query import pull_requests
from dagmux.run.state import FINISHED, Entry, Run
from dagmux.storage import environment

INTERVAL_SECONDS = 1


class Chore:
    """Calls `work` once in each interval, and sooner when it is woken, until it is stopped."""

    def __init__(
        self,
        work: Callable[[], None],
        first_after: float = 0,
        interval: Callable[[], float] = lambda: INTERVAL_SECONDS,
    ) -> None:
        self._interval = interval
        self._woken = threading.Event()
        self._stopped = False
        threading.Thread(target=self._repeat, args=(work, first_after), daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True

    def _repeat(self, work: Callable[[], None], first_after: float) -> None:
        last_error = ""
        self._woken.wait(first_after)
        while not self._stopped:
            self._woken.clear()
            try:
                work()
            except Exception as error:
                if repr(error) != last_error:
                    logging.exception("%s failed", work)
                last_error = repr(error)
            self._woken.wait(self._interval())


class Monitors:
    def __init__(
        self,
        repo: Repo,
        runs: Mapping[str, Run],
        hosts: Hosts,
        emit: Callable[[str, events.Event], None],
        pace: Pace,
    ) -> None:
        self._pace = pace
        self._repo = repo
        self._runs = runs
        self._hosts = hosts
        self._emit = emit
        self._liveness: dict[str, Chore] = {}
        self._panes: dict[str, Chore] = {}
        self._places: dict[str, dict[str, Chore]] = {}
        self._git_settings: dict[str, SettingsWatch] = {}
        self._alerts = ThreadPoolExecutor(1)
        self._collisions = CollisionFinder(emit)
        self._polling: Chore | None = None
        Chore(self._find_collisions, interval=self._until_next_snapshot)

    def start_or_stop(self, run: Run) -> None:
        """Watch a run's workers for as long as the run is live."""
        name, is_wanted = run.name, run.state not in FINISHED and not run.is_set_aside
        if is_wanted and name not in self._panes:
            self._git_settings[name] = SettingsWatch(self._repo, environment.load(self._repo.run(name).env))
            self._liveness[name] = Chore(partial(self._check_liveness, name), interval=self._paced)
            # Start-up has better uses for the processor than the imports of the first look.
            self._panes[name] = Chore(partial(self._watch_panes, name), first_after=INTERVAL_SECONDS)
        elif not is_wanted and name in self._panes:
            self._liveness.pop(name).stop()
            self._panes.pop(name).stop()
            del self._git_settings[name]
        if self._polling is None and pull_requests.followed(run):
            self._polling = Chore(partial(self._poll, Poller(self._repo, self._emit)))
        chores, wanted = self._places.setdefault(name, {}), places.watched(run)
        for place in chores.keys() - wanted:
            chores.pop(place).stop()
        for place in wanted - chores.keys():
            chores[place] = Chore(partial(self._look_at_place, name, place))

    def look_at_git_settings(self, name: str) -> None:
        """Warn of changes to what all worktrees share. Any thread but the loop's may call this."""
        if watch := self._git_settings.get(name):
            for text in watch.look(self._runs[name]):
                self._emit(name, events.Warned(text))

    def note_step(self, draft: Draft) -> None:
        """End a quiet, and look at the panes or raise an alert, where a stored step calls for that."""
        run = draft.run
        if self._pace.stir():
            for chore in self._liveness.values():
                chore.wake()
        has_new_activity = any(isinstance(entry.event, log.ActivityChanged) for entry in draft.entries)
        if run.name in self._panes and (run.messages or has_new_activity):
            self._panes[run.name].wake()
            addressed = (
                run.workers[m.worker].place for m in run.messages.values() if m.worker in run.workers
            )
            for place in self._places[run.name].keys() & addressed:
                self._places[run.name][place].wake()
        opened = [entry for entry in draft.entries if is_news(entry)]
        if opened or any(table == "decisions" for table, _ in draft.changed):
            # The environment is read now, since a run that has ended soon gives it up.
            self._alerts.submit(self._announce, run, opened, environment.load(self._repo.run(run.name).env))

    def finish(self) -> None:
        self._alerts.shutdown()

    def _paced(self) -> float:
        return self._pace.interval(INTERVAL_SECONDS)

    def _until_next_snapshot(self) -> float:
        return max(INTERVAL_SECONDS, min(self._paced(), self._collisions.next_due - time.monotonic()))

    def _check_liveness(self, name: str) -> None:
        for event in workers.lost_programs(self._runs[name], LOCAL, self._hosts[name].local):
            self._emit(name, event)
        self.look_at_git_settings(name)
        run = self._runs[name]
        if (
            run.head.tip
            and (low := disk.shortage(RunJob(self._repo, run, self._hosts[name]))) != run.head.low_disk
        ):
            self._emit(name, events.DiskChanged(low))

    def _look_at_place(self, name: str, place: str) -> None:
        for event in places.look(self._runs[name], place, self._hosts[name].at(place)):
            self._emit(name, event)

    def _watch_panes(self, name: str) -> None:
        for module in ("dagmux.memory", "dagmux.engine.monitors.alerts"):
            import_module(module)  # The first merge should not wait for these.
        workers.watch(self._runs[name], LOCAL, self._hosts[name].local)

    def _poll(self, poller: Poller) -> None:
        poller.poll([*self._runs.values()])

    def _find_collisions(self) -> None:
        live = [self._runs[name] for name in list(self._panes)]
        self._collisions.look([RunJob(self._repo, run, self._hosts[run.name]) for run in live])

    def _announce(self, run: Run, opened: Sequence[Entry], env: dict[str, str]) -> None:
        from dagmux.engine.monitors.alerts import announce

        try:
            announce(run, opened, env)
        except DagmuxError as error:
            self._emit(run.name, events.Warned(error.message))
        except Exception:
            logging.exception("An alert failed")
