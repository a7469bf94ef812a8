"""Typing into a worker's pane. These calls block on tmux."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dagmux.errors import Refused
from dagmux.run.state import Run, Worker
from dagmux.tmux.input import Input, Key, Pasted, Typed, send_input
from dagmux.tmux.server import Server
from dagmux.tmux.session import Session

if TYPE_CHECKING:
    from dagmux.host.remote.viewer import Viewer

__all__ = ["Input", "Key", "Keyboard", "Pasted", "Typed"]


class Keyboard:
    def __init__(self, run: Run, worker: Worker, viewer: "Viewer | None" = None) -> None:
        self._socket, self._session, self._worker, self._viewer = run.socket, run.session, worker, viewer
        self._pane = ""

    @property
    def _server(self) -> Server:
        return self._viewer.server() if self._viewer else Server(self._socket)

    def send(self, inputs: Sequence[Input]) -> None:
        """Send all of `inputs` in order and at once. Raises `Refused` where the worker has no window."""
        pane = self._find_pane()
        if self._viewer:
            self._viewer.send_input(pane, inputs)
        else:
            send_input(self._server, pane, inputs)

    def _find_pane(self) -> str:
        # The pane is found by its tag: once the server has restarted, a stored id may be another's pane.
        if not self._pane:
            pane = Session(self._server, self._session).find().workers.get(self._worker.id)
            if pane is None:
                raise Refused(f"`{self._worker.task}` has no window now.")
            self._pane = pane.id
        return self._pane
