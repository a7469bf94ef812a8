"""Reading what workers' panes show, and typing into them. These calls block on tmux."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.client.logs import log_tail
from dagmux.errors import DagmuxError, Refused
from dagmux.run.state import Run, Worker
from dagmux.tmux.server import Server, literal
from dagmux.tmux.session import Session, is_own

SCREEN_BYTES = 32 * 1024
HISTORY_BYTES = 2 * 1024 * 1024


class Screen(NamedTuple):
    """Where one worker's output can be found."""

    socket: str
    pane: str | None
    log: Path | None = None
    tag: str | None = None
    """The worker's id. Pane ids start again with the server, so a pane without this tag is another's."""
    run_mark: str | None = None
    """The mark of the run's session, which tells the worker from one of the same id in another run."""

    def stamp(self) -> int | None:
        """A number that changes when the worker prints, at a thousandth of a capture's cost."""
        try:
            return os.stat(self.log).st_size if self.log else None
        except OSError:
            return None


def capture(screens: Sequence[Screen], history: int = 0) -> list[list[str]]:
    """Each screen's lines, from one tmux call. Where a pane is gone, they are the end of its log."""
    panes = _capture_panes([screen for screen in screens if screen.pane], history)
    most = HISTORY_BYTES if history else SCREEN_BYTES
    return [panes.get(screen) or (log_tail(screen.log, most) if screen.log else []) for screen in screens]


def _capture_panes(screens: Sequence[Screen], history: int) -> dict[Screen, list[str]]:
    if not screens:
        return {}
    # A pane may print anything, so the line between two panes is one that it cannot guess.
    divider = os.urandom(8).hex()
    flags = f"-p -e -J -S -{history}" if history else "-p -e"
    commands: list[str] = []
    for screen in screens:
        target = ("-t", str(screen.pane))
        # A capture of a missing pane would end the whole sequence.
        exists = f"#{{==:#{{pane_id}},{screen.pane}}}"
        tag = "#{@dagmux_worker}"
        if screen.run_mark and screen.tag:
            tag = f"#{{?{is_own(screen.run_mark, screen.tag)},{tag},}}"
        commands += ("display-message", "-p", *target, divider + tag, ";")
        commands += ("if-shell", "-F", *target, exists, f"capture-pane {flags} -t {screen.pane}", ";")
    try:
        output = "\n".join(Server(screens[0].socket).cmd(*commands[:-1]))
    except DagmuxError:
        return {}
    panes = {}
    for screen, block in zip(screens, output.split(divider)[1:], strict=False):
        tag, *lines = block.removesuffix("\n").split("\n")
        if screen.tag in (None, tag):
            panes[screen] = lines
    return panes


class Keyboard:
    """Types into one worker's pane. Each method raises `Refused` where the worker has no window."""

    def __init__(self, run: Run, worker: Worker) -> None:
        self._server, self._session, self._worker = Server(run.socket), run.session, worker
        self._pane = ""

    def press(self, key: str) -> None:
        """Press a key that is not plain text, by tmux's name for it, such as `Enter` or `C-c`."""
        self._send_keys(key)

    def type(self, character: str) -> None:
        if character == ";":
            # A semicolon goes by its code, since tmux takes a lone one for the start of another command.
            self._send_keys("-H", "3b")
        else:
            self._send_keys("-l", "--", character)

    def paste(self, text: str) -> None:
        import tempfile

        buffer = ("-b", f"dagmux-typed-{os.getpid()}")
        # The text goes through a file, since tmux takes commands of 16 KB at most.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            paste = ("paste-buffer", "-p", "-d", *buffer, "-t", self._find_pane())
            self._server.cmd("load-buffer", *buffer, literal(file.name), ";", *paste)

    def _send_keys(self, *words: str) -> None:
        self._server.cmd("send-keys", "-t", self._find_pane(), *words)

    def _find_pane(self) -> str:
        # The pane is found by its tag: once the server has restarted, a stored id may be another's pane.
        if not self._pane:
            pane = Session(self._server, self._session).find().workers.get(self._worker.id)
            if pane is None:
                raise Refused(f"`{self._worker.task}` has no window now.")
            self._pane = pane.id
        return self._pane
