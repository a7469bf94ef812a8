"""One tmux server, addressed by its socket. Panes are addressed by id and known by an ownership tag."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.errors import DagmuxError

SIZE = (120, 40)
"""The size of a window that nobody has attached to."""
LOG_BLOCKS = 40_000
"""The cap on a pane's log, in the 512-byte blocks of `ulimit -f`: about 20 MB."""


class TmuxError(DagmuxError):
    """tmux refused; the message holds its own words."""


class Pane(NamedTuple):
    id: str
    tag: str
    dead: bool
    active_at: int
    """When it last printed, in seconds since the epoch."""
    title: str


def socket_path(configured: str | None, env: Mapping[str, str]) -> str:
    """The socket of the server that a run uses: the configured one, else the caller's."""
    if configured and "/" in configured:
        return os.path.abspath(os.path.expanduser(configured))
    if not configured and env.get("TMUX"):
        return env["TMUX"].rsplit(",", 2)[0]
    folder = os.path.realpath(env.get("TMUX_TMPDIR") or "/tmp")
    return f"{folder}/tmux-{os.getuid()}/{configured or 'default'}"


def literal(text: str) -> str:
    """`text` for an argument in which tmux expands formats."""
    return text.replace("#", "##")


class Server:
    def __init__(self, socket: str) -> None:
        self.socket = socket

    def cmd(self, *args: str) -> list[str]:
        """The lines that a command prints. A lone `;` among `args` starts another command."""
        from libtmux.common import tmux_cmd
        from libtmux.exc import TmuxCommandNotFound

        # tmux would take an argument's final `;` for a separator.
        words = [f"{arg[:-1]}\\;" if arg.endswith(";") and arg != ";" else arg for arg in args]
        try:
            done = tmux_cmd("-u", "-S", self.socket, *words)
        except TmuxCommandNotFound:
            raise DagmuxError("tmux is not on PATH.", "Install tmux 3.2 or newer.") from None
        if done.returncode:
            raise TmuxError(f"tmux {args[0]} failed: {' '.join(done.stderr)}")
        return done.stdout

    def panes(self, session: str) -> dict[str, Pane]:
        """The session's tagged panes by tag, in one query; none where the session is gone."""
        fields = "#{pane_id}\t#{@dagmux_worker}\t#{pane_dead}\t#{window_activity}\t#{pane_title}"
        try:
            lines = self.cmd("list-panes", "-s", "-t", f"={session}:", "-F", fields)
        except TmuxError:
            return {}
        rows = (line.split("\t", 4) for line in lines)
        return {row[1]: Pane(row[0], row[1], row[2] == "1", int(row[3]), row[4]) for row in rows if row[1]}

    def capture(self, pane: str, *, colour: bool = False, history: int = 0, join: bool = False) -> list[str]:
        """A pane's screen, after up to `history` lines of its scrollback."""
        flags = ["-e"] * colour + ["-J"] * join
        return self.cmd("capture-pane", "-p", *flags, "-S", str(-history), "-t", pane)

    def open_session(self, session: str, command: Sequence[str]) -> None:
        """Make the session, unless it is there. Its first window keeps it alive between workers."""
        Path(self.socket).parent.mkdir(mode=0o700, exist_ok=True)
        size = ("-x", str(SIZE[0]), "-y", str(SIZE[1]))
        target = ("-t", f"={session}:")
        try:
            self.cmd(
                *("new-session", "-d", "-s", session, "-n", "(dagmux)", "-c", "/", *size, *command),
                *(";", "set-option", *target, "destroy-unattached", "off"),
            )
        except TmuxError as error:
            if "duplicate session" not in error.message:
                raise

    def open_window(self, session: str, tag: str, command: Sequence[str], log: Path) -> str:
        """Start `command` in a new window named `tag`, and return its pane's id.

        The commands go as one sequence, so that the options and the log are in place before
        tmux reads the first byte from the pane or sees it exit.
        """
        # A bare number would be taken for a window's index.
        name = f"task-{tag}" if tag.isdigit() else tag
        target = ("-t", f"={session}:={name}")
        create = ("new-window", "-d", "-P", "-F", "#{pane_id}", "-t", f"={session}:", "-n", name, "-c", "/")
        return self.cmd(
            *(*create, *command),
            *(";", "set-option", "-p", *target, "@dagmux_worker", tag),
            *(";", "set-option", "-w", *target, "remain-on-exit", "on"),
            *(";", "set-option", "-wq", *target, "remain-on-exit-format", ""),  # new in tmux 3.3
            *(";", "set-option", "-w", *target, "allow-rename", "off"),
            *(";", "pipe-pane", *target, _log_command(log)),
        )[0]

    def respawn(self, pane: str, command: Sequence[str], log: Path) -> None:
        """Start `command` in a pane whose program has ended."""
        self.cmd(
            *("clear-history", "-t", pane),
            *(";", "respawn-pane", "-k", "-t", pane, "-c", "/", *command),
            *(";", "pipe-pane", "-t", pane, _log_command(log)),
        )

    def close_pane(self, pane: str, tag: str) -> None:
        """Close a pane if it still carries `tag`: ids start again with the server."""
        ours = f"#{{==:#{{@dagmux_worker}},{tag}}}"
        self._if_there("if-shell", "-F", "-t", pane, ours, f"kill-pane -t {pane}")

    def close_session(self, session: str) -> None:
        """Close the session's first window, which ends it unless the operator opened others there."""
        self._if_there("kill-window", "-t", f"={session}:=(dagmux)")

    def _if_there(self, *args: str) -> None:
        try:
            self.cmd(*args)
        except TmuxError as error:
            gone = ("can't find", "no server", "error connecting", "server exited", "no current")
            if not any(words in error.message for words in gone):
                raise


def _log_command(log: Path) -> str:
    command = f"ulimit -c 0; ulimit -f {LOG_BLOCKS}; exec cat >> {shlex.quote(str(log))}"
    return literal(command).replace("%", "%%")
