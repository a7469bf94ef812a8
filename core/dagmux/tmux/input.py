"""Sending keys, typed text and pastes to a pane."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from dagmux.tmux.server import Server, literal

MOST_COMMANDS = 40
"""One call takes this many pieces of input, since tmux refuses a call of more than 16 KB."""


class Key(Struct, frozen=True, tag=True):
    name: str
    """tmux's name for a key that is not plain text, such as `Enter` or `C-c`."""


class Typed(Struct, frozen=True, tag=True):
    text: str


class Pasted(Struct, frozen=True, tag=True):
    text: str


Input = Key | Typed | Pasted


def send_input(server: Server, pane: str, inputs: Sequence[Input]) -> None:
    """Send all of `inputs` in order and at once."""
    buffer = ("-b", f"dagmux-typed-{os.getpid()}")
    with tempfile.TemporaryDirectory() as folder:
        commands = []
        for number, piece in enumerate(_joined(inputs)):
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
            server.change(["copy-mode", "-q", "-t", pane], *commands[start : start + MOST_COMMANDS])


def _joined(inputs: Sequence[Input]) -> Iterator[Input]:
    """`inputs`, with characters that follow each other as one text."""
    for is_typed, pieces in groupby(inputs, lambda piece: isinstance(piece, Typed)):
        if is_typed:
            yield Typed("".join(piece.text for piece in pieces if isinstance(piece, Typed)))
        else:
            yield from pieces
