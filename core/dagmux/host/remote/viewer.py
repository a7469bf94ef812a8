"""A front end's own link to a place. Screens cross it only while somebody looks at them."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from dagmux import __version__
from dagmux.base import atomic
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.remote import wire
from dagmux.host.remote.caller import result_of
from dagmux.host.remote.connection import Connection
from dagmux.host.remote.link import Answer, Link
from dagmux.host.remote.viewing import MAX_READ_BYTES
from dagmux.repo import Repo
from dagmux.run.state import Setup
from dagmux.tmux import pane_log
from dagmux.tmux.input import Input
from dagmux.tmux.server import Server, TmuxError

GLANCE_SECONDS = 1.5
"""A glance waits this long at most, so that one bad host does not hold up the pictures of the others."""


class Viewer:
    """Each method raises `DagmuxError` where the place does not answer."""

    def __init__(self, repo: Repo, setup: Setup, place: str) -> None:
        self._paths = repo.run(setup.name)
        self._connection = Connection(setup, self._paths, place, self._opening, lambda _: None, os.environ)
        self._connecting: threading.Thread | None = None
        self._overdue: Future[Answer] | None = None

    def server(self, *, glancing: bool = False) -> Server:
        """The place's tmux server. While `glancing`, a command fails where it would have to wait."""
        return _RemoteServer(self, self._link(glancing).opened.socket, glancing)

    def terminal_command(self, argv: Sequence[str]) -> list[str]:
        """The command that runs `argv` in the place, on this terminal and with a login's PATH."""
        return self._connection.place.command(["sh", "-lc", 'exec "$@"', "sh", *argv], terminal=True)

    def send_input(self, pane: str, inputs: Sequence[Input]) -> None:
        self.call("send_input", pane=pane, inputs=tuple(inputs))

    def brief(self, worker: str) -> str:
        return str(self.call("read_brief", worker=worker))

    def copy_log(self, worker: str) -> None:
        """Bring this machine's copy of the worker's log up to date."""
        path = self._paths.log(worker)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch()
        for _ in range(2 * pane_log.MAX_BYTES // MAX_READ_BYTES):
            size = path.stat().st_size
            start, piece = self.call("read_log", worker=worker, offset=size)
            if start == size:
                with path.open("r+b") as file:
                    file.seek(start)
                    file.write(piece)
            else:
                atomic.write(str(path), piece)
            if len(piece) < MAX_READ_BYTES:
                return

    def call(self, method: str, *, glancing: bool = False, **arguments: object) -> Any:
        link = self._link(glancing)
        try:
            future = link.begin(
                wire.Call(0, method, {name: wire.raw(one) for name, one in arguments.items()})
            )
            return result_of(method, future.result(GLANCE_SECONDS if glancing else None)[0])
        except TimeoutError:
            self._overdue = future
            raise DagmuxError(f"{self._connection.name} is slow to answer.") from None
        except NoAnswer as failure:
            raise self._refusal(failure) from None

    def _link(self, glancing: bool) -> Link:
        link = self._connection.current
        if not glancing:
            try:
                return self._connection.link(request=False)
            except NoAnswer as failure:
                raise self._refusal(failure) from None
        if link and not link.ended and not (self._overdue and not self._overdue.done()):
            return link
        if not (self._connecting and self._connecting.is_alive()):
            self._connecting = threading.Thread(target=self._connect, daemon=True)
            self._connecting.start()
        raise DagmuxError(f"Connecting to {self._connection.name}…")

    def _connect(self) -> None:
        with suppress(NoAnswer, DagmuxError):
            self._connection.link(request=False)

    def _refusal(self, failure: NoAnswer) -> DagmuxError:
        return DagmuxError(
            f"{self._connection.name} cannot be reached: {failure}", "`dagmux doctor` checks it."
        )

    def _opening(self) -> wire.Open:
        setup = self._connection.setup
        return wire.Open("viewer", __version__, setup.name, self._connection.folder, setup.session)


class _RemoteServer(Server):
    def __init__(self, viewer: Viewer, socket: str, glancing: bool) -> None:
        super().__init__(socket)
        self._viewer = viewer
        self._glancing = glancing

    def run(self, args: Sequence[str]) -> tuple[list[str], TmuxError | None]:
        lines, error = self._viewer.call("tmux", glancing=self._glancing, arguments=tuple(args))
        return lines, None if error is None else TmuxError(error)
