"""Typing into a worker's pane. These calls block on tmux."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from dagmux.errors import Refused
from dagmux.run.state import Run, Worker
from dagmux.tmux.server import Server, literal
from dagmux.tmux.session import Session

MOST_COMMANDS = 40
"""One call takes this many pieces of input, since tmux refuses a call of more than 16 KB."""


class Key(NamedTuple):
    name: str
    """tmux's name for a key that is not plain text, such as `Enter` or `C-c`."""


class Typed(NamedTuple):
    text: str


class Pasted(NamedTuple):
    text: str


Input = Key | Typed | Pasted


class Keyboard:
    def __init__(self, run: Run, worker: Worker) -> None:
        self._server, self._session, self._worker = Server(run.socket), run.session, worker
        self._pane = ""

    def send(self, inputs: Sequence[Input]) -> None:
        """Send all of `inputs` in order and at once. Raises `Refused` where the worker has no window."""
        pieces, pane = list(_joined(inputs)), self._find_pane()
        buffer = ("-b", f"dagmux-typed-{os.getpid()}")
        with tempfile.TemporaryDirectory() as folder:
            commands = []
            for number, piece in enumerate(pieces):
                if isinstance(piece, Key):
                    commands.append(["send-keys", "-t", pane, piece.name])
                    continue
                # Text goes through a file, so it may be of any length, and tmux parses none of it.
                file = Path(folder, str(number))
                file.write_text(piece.text, "utf-8", "replace")
                flags = "-dp" if isinstance(piece, Pasted) else "-d"
                load = ["load-buffer", *buffer, literal(str(file))]
                commands.append([*load, ";", "paste-buffer", flags, *buffer, "-t", pane])
            for start in range(0, len(commands), MOST_COMMANDS):
                # In copy mode, which an earlier attach may have left on, keys would not reach the program.
                self._server.change(["copy-mode", "-q", "-t", pane], *commands[start : start + MOST_COMMANDS])

    def _find_pane(self) -> str:
        # The pane is found by its tag: once the server has restarted, a stored id may be another's pane.
        if not self._pane:
            pane = Session(self._server, self._session).find().workers.get(self._worker.id)
            if pane is None:
                raise Refused(f"`{self._worker.task}` has no window now.")
            self._pane = pane.id
        return self._pane


def _joined(inputs: Sequence[Input]) -> Iterator[Input]:
    """`inputs`, with characters that follow each other as one text."""
    for is_typed, pieces in groupby(inputs, lambda piece: isinstance(piece, Typed)):
        if is_typed:
            yield Typed("".join(piece.text for piece in pieces if isinstance(piece, Typed)))
        else:
            yield from pieces
