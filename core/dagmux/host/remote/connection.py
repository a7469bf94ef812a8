"""Keeping a link to one place: asking for the place, and connecting again after the link has ended."""

import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from dagmux.config.hosts import HostConfig
from dagmux.host.model import NoAnswer
from dagmux.host.remote import wire
from dagmux.host.remote.link import Link
from dagmux.host.remote.places.protocol import Place, dagmux_command
from dagmux.host.remote.places.registry import place_of
from dagmux.repo import RunPaths
from dagmux.run.query import placement
from dagmux.run.state import Setup
from dagmux.storage import environment

FIRST_PAUSE, LONGEST_PAUSE = 1.5, 15
"""The seconds between two tries at a place that gives no answer. Each pause is half as long again."""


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
        """Without `request`, a place that has not been asked for raises `NoAnswer` with no reason."""
        with self._lock:
            if self._link and self._link.ended:
                self._failed(self._link.ended)
            if self._link:
                return self._link
            if time.monotonic() < self._next_try:
                raise NoAnswer(self._failure.why)
            try:
                self._link = self._connect(request=request)
            except NoAnswer as failure:
                if failure.why:
                    self._failed(failure)
                raise
            self._pause = FIRST_PAUSE
            return self._link

    def close(self) -> None:
        """End the link, and let the next call try at once."""
        with self._lock:
            if self._link:
                self._link.close("dagmux has closed the link")
            self._link, self._next_try, self._pause = None, 0, FIRST_PAUSE

    def release(self) -> None:
        self.close()
        with self._lock:
            self.place.release()
            self._mark.unlink(missing_ok=True)

    @property
    def _mark(self) -> Path:
        return self._paths.place(self.name) / "opened"

    def _connect(self, *, request: bool) -> Link:
        place = self.place
        if not place.is_requested():
            if not request:
                raise NoAnswer(None)
            place.request()
        if why := place.standing():
            raise NoAnswer(why)
        link = Link(
            place.command(dagmux_command(self.host, "serve-host")), self.env, self._opening(), self._told
        )
        self._mark.touch()
        return link

    def _failed(self, failure: NoAnswer) -> None:
        self._link, self._failure = None, failure
        self._next_try = time.monotonic() + self._pause
        self._pause = min(self._pause * 1.5, LONGEST_PAUSE)
