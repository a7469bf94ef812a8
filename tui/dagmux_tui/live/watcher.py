"""Following the runs of one repository, or of all, from one thread, so that the UI waits for no database."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dagmux.base import upgrade
from dagmux.client.connection import Client
from dagmux.client.repositories import Unreadable, known_repositories, open_runs
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux_tui.live.follower import RunView, is_news
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.sender import Display

GLANCE_SECONDS = 0.1
"""How often the signal file of each repository with an open run is looked at, which costs one `stat`."""
QUIET_GLANCE_SECONDS = 0.25
"""The same, once no repository has stored anything for `QUIET_AFTER` seconds."""
QUIET_AFTER = 2.0
POLL_SECONDS = 1.0
"""Locks and clocks change with no signal, so the run in view is read this often anyway."""
SURVEY_SECONDS = 3.0
"""The same for all other runs, and how often new repositories are looked for."""


class Survey(NamedTuple):
    """What there is to show at one time."""

    runs: tuple[LiveRun, ...] = ()
    repos: tuple[Repo, ...] = ()
    """Every repository that is watched, also those without an open run."""
    unreadable: tuple[Unreadable, ...] = ()


class RunWatcher:
    def __init__(self, client: Client | None, display: Display, clock: Callable[[], float]) -> None:
        """`client` is the repository that the cockpit was started in, if any."""
        self._display, self._clock = display, clock
        self.watches_all = False
        self.opened: LiveRun | None = None
        """The run that the operator has opened. It is listed in any state, and its engine is kept up."""
        self._in_view: LiveRun | None = None
        self.latest = Survey()
        self._own = client
        self._lives: dict[tuple[Path, str], LiveRun] = {}
        self._open: dict[Path, list[LiveRun]] = {}
        self._stamps: dict[Path, object] = {}
        self._damaged: dict[Path, Unreadable] = {}
        self._repos: list[Repo] = []
        self._gone: list[Unreadable] = []
        self._refreshing, self._stopped = threading.Lock(), threading.Event()
        self._woken = threading.Event()

    def look_at(self, live: LiveRun | None) -> None:
        """Name the run under the cursor. Only its log and its time left are read, and that at once."""
        if live is not self._in_view:
            self._in_view = live
            self._woken.set()

    @property
    def every_run(self) -> list[LiveRun]:
        """Every run that has been shown, since one that has ended may still await a reply."""
        return list(self._lives.values())

    def live(self, client: Client, name: str) -> LiveRun:
        """The one `LiveRun` of a run. Reading it for the first time may raise."""
        key = (client.repo.common, name)
        return self._lives.get(key) or self._lives.setdefault(
            key, LiveRun(client, name, self._display, self._clock)
        )

    def start(self, changed: Callable[[], object]) -> None:
        """Call `changed`, on another thread, whenever there is something new to show."""
        threading.Thread(target=self._follow, args=(changed,), name="watch", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def survey(self) -> None:
        """Look for repositories, and list the open runs of each."""
        with self._refreshing:
            self._repos, self._gone = known_repositories() if self.watches_all else ([], [])
            clients = (self._own, self.opened and self.opened.client)
            for repo in (client.repo for client in clients if client):
                self._repos = [*(other for other in self._repos if other.common != repo.common), repo]
            watched = {repo.common for repo in self._repos}
            for key in [key for key in list(self._lives) if key[0] not in watched]:
                # A fresh clone may take the place of a repository that is gone.
                del self._lives[key]
                self._stamps.pop(key[0], None)
            for repo in self._repos:
                self._list_runs(repo)
            self._publish()

    def refresh(self) -> None:
        """Read everything anew."""
        self.survey()
        for live in self.latest.runs:
            self._read(live)

    def _follow(self, changed: Callable[[], object]) -> None:
        shown: dict[LiveRun, RunView] = {}
        listed, detailed = self.latest, None
        polled = surveyed = -SURVEY_SECONDS
        stirred = time.monotonic()
        while not self._stopped.is_set():
            self._woken.clear()
            now, due = time.monotonic(), self._glance()
            if due:
                stirred = now
            if is_poll_due := now - polled >= POLL_SECONDS:
                polled = now
            # A survey comes with a poll, so that the clocks of both are painted in one frame.
            if is_poll_due and now - surveyed >= SURVEY_SECONDS and not upgrade.is_replaced():
                self.survey()
                surveyed, due = now, {*self.latest.runs}
            if is_poll_due or self._in_view is not detailed:
                detailed = self._in_view
                due |= {live for live in (self.opened, detailed) if live}
            views = {live: self._read(live) for live in due}
            news = {
                live: view for live, view in views.items() if live not in shown or is_news(view, shown[live])
            }
            if news or self.latest != listed:
                shown, listed = shown | news, self.latest
                changed()
            self._woken.wait(GLANCE_SECONDS if now - stirred < QUIET_AFTER else QUIET_GLANCE_SECONDS)

    def _glance(self) -> set[LiveRun]:
        """The runs of the repositories that have stored a change since the last look."""
        with self._refreshing:
            active = {live.client.repo.common: live.client for live in self.latest.runs}
            changed = [
                client.repo
                for common, client in active.items()
                if client.change_stamp() != self._stamps.get(common)
            ]
            if not changed or upgrade.is_replaced():
                return set()
            before = self.latest.runs
            for repo in changed:
                self._list_runs(repo)
            self._publish()
            return {live for live in (*before, *self.latest.runs) if live.client.repo in changed}

    def _list_runs(self, repo: Repo) -> None:
        client = self._client_of(repo)
        stamp = client.change_stamp()
        if repo.common in self._stamps and stamp is not None and stamp == self._stamps[repo.common]:
            return
        self._stamps[repo.common] = stamp
        try:
            self._open[repo.common] = [self.live(client, name) for name in open_runs(client)]
            self._damaged.pop(repo.common, None)
        except (DagmuxError, OSError) as error:
            self._open[repo.common] = []
            self._damaged[repo.common] = Unreadable(repo.root, "cannot be read", str(error))

    def _client_of(self, repo: Repo) -> Client:
        """A client is kept only by its runs, so that a dormant repository holds no file open."""
        clients = (self._own, *(live.client for live in self.every_run))
        return next((one for one in clients if one and one.repo.common == repo.common), None) or Client(repo)

    def _publish(self) -> None:
        runs = [live for repo in self._repos for live in self._open.get(repo.common, ())]
        if self.opened and self.opened not in runs:
            runs.append(self.opened)
        damaged = [self._damaged[repo.common] for repo in self._repos if repo.common in self._damaged]
        self.latest = Survey(tuple(runs), tuple(self._repos), (*self._gone, *damaged))

    def _read(self, live: LiveRun) -> RunView:
        follower = live.follower
        follower.keeps_engine_up = live is self.opened
        follower.is_detailed = live in (self.opened, self._in_view)
        follower.refresh()
        return follower.latest
