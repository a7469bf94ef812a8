"""Reading what panes show. These calls block, so widgets make them off the UI thread."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.errors import DagmuxError
from dagmux.tmux.server import Server
from dagmux_tui.widgets.ansi import log_tail

SCREEN_BYTES = 32 * 1024
HISTORY_BYTES = 2 * 1024 * 1024


class Source(NamedTuple):
    """Where one worker's output can be found."""

    socket: str
    pane: str | None
    log: Path | None = None
    tag: str | None = None
    """The worker's id. Pane ids start again with the server, so a pane without this tag is another's."""

    def stamp(self) -> int | None:
        """A number that changes when the worker prints, at a thousandth of a capture's cost."""
        try:
            return os.stat(self.log).st_size if self.log else None
        except OSError:
            return None


def capture(sources: Sequence[Source], history: int = 0) -> list[list[str]]:
    """Each source's lines, from one tmux call. Where a pane is gone, they are the end of its log."""
    screens = _screens([source for source in sources if source.pane], history)
    most = HISTORY_BYTES if history else SCREEN_BYTES
    return [screens.get(source) or (log_tail(source.log, most) if source.log else []) for source in sources]


def _screens(sources: Sequence[Source], history: int) -> dict[Source, list[str]]:
    if not sources:
        return {}
    # A pane may print anything, so the line between two panes is one that it cannot guess.
    divider = os.urandom(8).hex()
    flags = f"-p -e -J -S -{history}" if history else "-p -e"
    commands: list[str] = []
    for source in sources:
        target = ("-t", str(source.pane))
        # A capture of a missing pane would end the whole sequence.
        there = f"#{{==:#{{pane_id}},{source.pane}}}"
        commands += ("display-message", "-p", *target, f"{divider}#{{@dagmux_worker}}", ";")
        commands += ("if-shell", "-F", *target, there, f"capture-pane {flags} -t {source.pane}", ";")
    try:
        output = "\n".join(Server(sources[0].socket).cmd(*commands[:-1]))
    except DagmuxError:
        return {}
    screens = {}
    for source, block in zip(sources, output.split(divider)[1:], strict=False):
        tag, *lines = block.removesuffix("\n").split("\n")
        if source.tag in (None, tag):
            screens[source] = lines
    return screens
