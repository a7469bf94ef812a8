"""The hosts of each run, by the names of their places."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dagmux.host.local.host import LocalHost
from dagmux.host.local.worktree import Site
from dagmux.host.model import Incoming
from dagmux.host.protocol import Host
from dagmux.repo import Repo
from dagmux.run import places
from dagmux.run.query import placement
from dagmux.run.state import Run
from dagmux.storage.mailbox import Arrivals

if TYPE_CHECKING:
    from dagmux.host.remote.client import RemoteHost


class RunHosts:
    """Any thread may use this. Making a host starts no process."""

    def __init__(
        self, repo: Repo, run: Run, arrivals: Arrivals, reported: Callable[[str, Incoming], None]
    ) -> None:
        self._repo = repo
        self._run = run
        self._reported = reported
        self._remote: dict[str, RemoteHost] = {}
        self._lock = threading.Lock()
        self.local = LocalHost(_site(repo, run), arrivals, partial(reported, places.LOCAL))

    @property
    def gates(self) -> Host:
        return self.at(placement.gates_place(self._run))

    def at(self, place: str) -> Host:
        return self.local if place == places.LOCAL else self._remote_at(place)

    def may_hold_work(self, place: str) -> bool:
        return place == places.LOCAL or self._remote_at(place).connection.was_opened

    def release_locks(self, place: str, worker: str) -> None:
        """Free the locks of all hosts that are held here for a worker that cannot be reached."""
        if place != places.LOCAL:
            self._remote_at(place).locks.release(worker)

    def give_back(self, place: str, *, everything: bool = False) -> None:
        """Leave a place on another machine. With `everything`, it keeps nothing for the next run."""
        if place != places.LOCAL:
            self._remote_at(place).give_back(everything=everything)
        if places.is_granted(place) and place != placement.gates_place(self._run):
            self._remote.pop(place, None)

    def update(self, run: Run) -> None:
        """Take new settings. A run whose checkout was removed also goes on from another."""
        self._run, self.local.site = run, _site(self._repo, run)
        for host in list(self._remote.values()):
            host.connection.setup = run.setup

    def _remote_at(self, place: str) -> "RemoteHost":
        from dagmux.host.remote.client import RemoteHost

        with self._lock:
            if place not in self._remote:
                self._remote[place] = RemoteHost(
                    self._repo, self._run.setup, place, partial(self._reported, place)
                )
            return self._remote[place]


class Hosts:
    """`open` is for the engine's loop alone. `reported` gets a run's name, a place and a report."""

    def __init__(
        self, repo: Repo, arrivals: Arrivals, reported: Callable[[str, str, Incoming], None]
    ) -> None:
        self._repo = repo
        self._arrivals = arrivals
        self._reported = reported
        self._hosts: dict[str, RunHosts] = {}

    def __getitem__(self, run: str) -> RunHosts:
        return self._hosts[run]

    def forget(self, run: str) -> None:
        del self._hosts[run]

    def open(self, run: Run) -> None:
        if hosts := self._hosts.get(run.name):
            hosts.update(run)
        else:
            self._hosts[run.name] = RunHosts(
                self._repo, run, self._arrivals, partial(self._reported, run.name)
            )


def _site(repo: Repo, run: Run) -> Site:
    setup = run.setup
    own = Path(run.head.session.worktree) if run.head.session and run.head.session.worktree else None
    return Site(repo, run.name, Path(setup.root), setup.socket, setup.session, repo.engine_lock, own)
