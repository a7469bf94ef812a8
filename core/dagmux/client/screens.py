"""Reading what workers' panes show, and sizing them. These calls block on tmux."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dagmux.base.text import one_line
from dagmux.client.logs import log_tail
from dagmux.errors import DagmuxError
from dagmux.tmux.server import Server, TmuxError
from dagmux.tmux.session import SIZE, is_own

if TYPE_CHECKING:
    from dagmux.host.remote.viewer import Viewer

REMOTE_SECONDS = 0.3
"""A pane on another machine is read this often while it is shown."""
SCREEN_BYTES = 32 * 1024
HISTORY_BYTES = 2 * 1024 * 1024
SMALLEST = (40, 12)
"""No pane is made smaller than this, so that an agent's dialogs stay readable."""
SPARE = 6
"""The columns and the rows by which a pane may be smaller than its panel."""
_ALTERNATE_SCREEN = b"\x1b[?1049h"


class Screen(NamedTuple):
    """Where one worker's output can be found."""

    socket: str
    pane: str | None
    log: Path | None = None
    tag: str | None = None
    """The worker's id. Pane ids start again with the server, so a pane without this tag is another's."""
    run_mark: str | None = None
    """The mark of the run's session, which tells the worker from one of the same id in another run."""
    viewer: "Viewer | None" = None
    """The way to a worker on another machine."""

    def server(self, *, glancing: bool = False) -> Server:
        return self.viewer.server(glancing=glancing) if self.viewer else Server(self.socket)

    def stamp(self) -> int | None:
        """A number that changes when the worker prints, at a thousandth of a capture's cost."""
        if self.viewer:
            return int(time.monotonic() / REMOTE_SECONDS)
        try:
            return os.stat(self.log).st_size if self.log else None
        except OSError:
            return None


def capture(screens: Sequence[Screen], history: int = 0) -> list[list[str]]:
    """Each screen's lines, from one call to each tmux. Where a pane is gone, they are the end of its log."""
    panes: dict[Screen, list[str]] = {}
    for place in {(screen.socket, screen.viewer) for screen in screens}:
        panes |= _capture_panes(
            [one for one in screens if one.pane and (one.socket, one.viewer) == place], history
        )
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
        output = "\n".join(screens[0].server(glancing=not history).cmd(*commands[:-1]))
    except DagmuxError as error:
        return {
            screen: [one_line(error.message)]
            for screen in screens
            if screen.viewer and not isinstance(error, TmuxError)
        }
    panes = {}
    for screen, block in zip(screens, output.split(divider)[1:], strict=False):
        tag, *lines = block.removesuffix("\n").split("\n")
        if screen.tag in (None, tag):
            panes[screen] = lines
    return panes


def history(screen: Screen, most_lines: int) -> list[str]:
    """All that the worker has shown, also on the alternate screen, where tmux keeps no history."""
    from dagmux.client.replay import scrolled_away

    if screen.viewer and screen.tag:
        with suppress(DagmuxError):
            screen.viewer.copy_log(screen.tag)
    lines, window = capture([screen], most_lines)[0], _window(screen)
    try:
        with open(screen.log or os.devnull, "rb") as log:
            start = log.read(SCREEN_BYTES)
            log.seek(max(0, log.seek(0, os.SEEK_END) - HISTORY_BYTES))
            output = log.read(HISTORY_BYTES)
    except OSError:
        return lines[-most_lines:]
    if window.is_alternate if window else _ALTERNATE_SCREEN in start + output:
        earlier, last = scrolled_away(output.decode(errors="replace"), window.rows if window else SIZE[1])
        lines = earlier + (capture([screen])[0] if window else last)
    return lines[-most_lines:]


def fit(screen: Screen, columns: int, rows: int | None) -> bool:
    """Size the worker's pane to a panel, and say whether it changed. With `rows` None it is only narrowed.

    A pane is left alone while it fits with little to spare, while someone is attached, and while another
    cockpit that has sized it is open. So nothing resizes it back and forth.
    """
    window = _window(screen)
    if window is None or window.is_taken:
        return False
    columns = max(columns, SMALLEST[0])
    if rows is None:
        columns, rows = min(columns, window.columns), window.rows
    rows = max(rows, SMALLEST[1])
    if 0 <= columns - window.columns <= SPARE and 0 <= rows - window.rows <= SPARE:
        return False
    target = ("-t", str(screen.pane))
    with suppress(DagmuxError):  # The pane may go at any moment.
        screen.server(glancing=True).change(
            ["resize-window", *target, "-x", str(columns), "-y", str(rows)],
            # `resize-window` also fixes the size, and whoever attaches should get the whole terminal.
            ["set-option", "-wu", *target, "window-size"],
            ["set-option", "-w", *target, "@dagmux_sized_by", str(os.getpid())],
        )
    return True


class _Window(NamedTuple):
    columns: int
    rows: int
    is_alternate: bool
    is_taken: bool
    """Whether its size is for someone else to say."""


def _window(screen: Screen) -> _Window | None:
    """The window of the worker's pane, unless that is gone."""
    own = is_own(screen.run_mark, screen.tag) if screen.run_mark and screen.tag else "#{!=:#{pane_id},}"
    names = ("pane_width", "pane_height", "alternate_on", "session_attached", "window_panes", "window-size")
    fields = "\t".join([own, *(f"#{{{name}}}" for name in names), "#{@dagmux_sized_by}", "."])
    try:
        lines = (
            screen.server(glancing=True).cmd("display-message", "-p", "-t", screen.pane, fields)
            if screen.pane
            else []
        )
    except DagmuxError:
        return None
    match lines[0].split("\t") if lines else []:
        case ["1", columns, rows, alternate, attached, panes, sizing, sized_by, _]:
            is_taken = attached != "0" or panes != "1" or sizing == "manual" or _is_another_process(sized_by)
            return _Window(int(columns), int(rows), alternate == "1", is_taken)
    return None


def _is_another_process(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)  # Signal 0 only asks whether the process exists.
    except (ValueError, OSError):
        return False
    return int(pid) != os.getpid()
