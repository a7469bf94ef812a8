"""Keeping a link to one place: asking for the place, and connecting again after the link has ended."""

import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from dagmux.config.hosts import HostConfig
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.remote import wire
from dagmux.host.remote.link import Link
from dagmux.host.remote.places.protocol import Place, dagmux_command
from dagmux.host.remote.places.registry import place_of
from dagmux.repo import RunPaths
from dagmux.run import places
from dagmux.run.query import placement
from dagmux.run.state import Setup
from dagmux.storage import environment

FIRST_PAUSE, LONGEST_PAUSE = 1.5, 15
"""The seconds between two tries at a place that gives no answer. Each pause is half as long again."""
MAX_RESCUES = 3
"""This many new jobs may end before a place's folder is saved. Then the operator is asked."""
QUEUED_PAUSE = 1
"""A queued place is looked for in a listing that all places share, which costs the cluster nothing more."""


class Connection:
    """Between two tries, `link` raises the last try's `NoAnswer` at once."""

    def __init__(
        self,
        setup: Setup,
        paths: RunPaths,
        name: str,
        opening: Callable[[], wire.Open],
        told: Callable[[wire.Report | wire.Beat], object],
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.setup = setup
        self.name = name
        self._paths = paths
        self._opening = opening
        self._told = told
        self._env = env and dict(env)
        self._link: Link | None = None
        self._lock = threading.Lock()
        self._failure = NoAnswer(None)
        self._rescues = 0
        self._broke_at = 0.0
        self._next_try, self._pause = 0.0, FIRST_PAUSE

    @property
    def host(self) -> HostConfig:
        return self.setup.config.hosts[self.name.partition("/")[0]]

    @property
    def env(self) -> Mapping[str, str]:
        """The operator's environment, which `resume` may have replaced since the last try."""
        return self._env or environment.load(self._paths.env)

    @property
    def place(self) -> Place:
        return place_of(self.setup, self._paths, self.name, self.host, self.env)

    @property
    def folder(self) -> str:
        return placement.folder(self.setup, self.name)

    @property
    def current(self) -> Link | None:
        return self._link

    @property
    def was_opened(self) -> bool:
        """Whether the place has ever answered, and so may hold work."""
        return self._mark.exists()

    def link(self, *, request: bool) -> Link:
        """Without `request`, a place that has not been asked for raises `NoAnswer`, and stays so."""
        with self._lock:
            if self._link and self._link.ended:
                self._broke_at = time.time()
                self._failed(self._link.ended)
            if self._link:
                return self._link
            if time.monotonic() < self._next_try:
                raise NoAnswer(self._failure.why)
            if not (request or self.place.is_requested()):
                raise NoAnswer(
                    self._failure.why
                )  # That is why the last request was not accepted, if one was made.
            try:
                self._link = self._connect()
            except NoAnswer as failure:
                if failure.why:
                    self._failed(failure)
                raise
            self._failure, self._pause = NoAnswer(None), FIRST_PAUSE
            return self._link

    def close(self) -> None:
        """End the link, and let the next call try at once."""
        with self._lock:
            self._close()

    def link_to_remains(self) -> Link | None:
        """A link by which to fetch what the place holds; None where it held nothing, or has lost it."""
        if not self.was_opened:
            return None
        try:
            return self.link(request=False)
        except NoAnswer as failure:
            if not isinstance(failure.why, places.Ended):
                raise
            if self._rescues == MAX_RESCUES:
                self._rescues = 0
                message = f"{self.name} ended {MAX_RESCUES} more times before ~/{self.folder} was saved."
                raise DagmuxError(message, f"The last time, {failure}.") from None
        self._rescues += 1
        return self.link(request=False) if self._reopen() else None

    def link_anew(self) -> Link:
        """A link to a new job or pod in place of one that has ended, with the old files where they last."""
        if not (self.was_opened and self._reopen()):
            self.release()
        return self.link(request=True)

    def release(self) -> None:
        with self._lock:
            self._release()

    def release_if_unopened(self) -> bool:
        """Give back a place that has never answered, before another thread can open it."""
        with self._lock:
            if is_unopened := not self.was_opened:
                self._release()
            return is_unopened

    @property
    def _mark(self) -> Path:
        return self._paths.place(self.name) / "opened"

    def _reopen(self) -> bool:
        with self._lock:
            self._close()
            place = self.place
            return not isinstance(place.standing(), places.Ended) or place.reopen()

    def _close(self) -> None:
        if self._link:
            self._link.close("dagmux has closed the link")
        self._link, self._failure, self._next_try, self._pause = None, NoAnswer(None), 0, FIRST_PAUSE

    def _release(self) -> None:
        self._close()
        try:
            self.place.release()
        except NoAnswer as failure:
            self._failed(failure)
            raise
        self._mark.unlink(missing_ok=True)

    def _connect(self) -> Link:
        place = self.place
        if not place.is_requested():
            place.request()
        # An evicted pod takes a new link for its grace period, and afterwards nothing says why it went.
        if why := place.standing(self._broke_at):
            raise NoAnswer(why)
        link = Link(
            place.command(dagmux_command(self.host, "serve-host")), self.env, self._opening(), self._told
        )
        self._mark.touch()
        return link

    def _failed(self, failure: NoAnswer) -> None:
        self._link, self._failure = None, failure
        if isinstance(failure.why, places.Queued):
            self._pause = QUEUED_PAUSE
        self._next_try = time.monotonic() + self._pause
        self._pause = min(self._pause * 1.5, LONGEST_PAUSE)
