"""A run's tmux session and its workers' panes.

Users and plug-ins rename, renumber, move and restore all of these. So each is found by an option that
dagmux has set on it, and is then addressed by its id. Ids start again with the server, so a stored id
counts only together with those options.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from dagmux.tmux import keep_alive, pane_log
from dagmux.tmux.server import Server, TmuxError, literal

SIZE = (120, 40)
"""The size of a window that nobody has attached to."""
PANE_OPTIONS = {
    "remain-on-exit": "on",
    "remain-on-exit-format": "",
    "allow-rename": "off",
    "synchronize-panes": "off",
}
"""These are set on a worker's pane alone, so a pane that the operator opens beside it behaves as usual."""
PLACEHOLDER = ("/bin/sh", "-c", "exec sleep 60")
"""A new pane runs this until its options are set. It ends by itself if the engine dies in between."""
FIRST_WINDOW = 'printf "%s\\n" "$0"; exec cat >/dev/null'
FIELDS = (
    "#{session_id}",
    "#{session_name}",
    "#{@dagmux_session}",
    "#{@dagmux_run}",
    "#{@dagmux_worker}",
    "#{m:*exec cat >/dev/null*,#{pane_start_command}}",
    "#{pane_id}",
    "#{pane_dead}",
    "#{window_activity}",
    "#{pane_tty}",
)


class Pane(NamedTuple):
    id: str
    session: str
    """The id of the session that the pane is in, which is another where the operator has moved it."""
    dead: bool
    active_at: int
    """When its window last printed, in seconds since the epoch."""
    terminal: str


class Found(NamedTuple):
    """What one look at the server has shown of a run."""

    session: str | None
    """The id of the run's session, if that is there."""
    first_pane: Pane | None
    """The pane that keeps the session open between two workers."""
    workers: dict[str, Pane]
    session_names: set[str]


class Session:
    """`mark` tells the run from all others. It is also the session's name, unless that is taken."""

    def __init__(self, server: Server, mark: str) -> None:
        self.server = server
        self.mark = mark

    def find(self) -> Found:
        try:
            lines = self.server.cmd("list-panes", "-a", "-F", "\t".join(FIELDS))
        except TmuxError:
            lines = []
        own_session, first_pane, names = None, None, set()
        workers: dict[str, Pane] = {}
        for row in (row for line in lines if len(row := line.split("\t")) == len(FIELDS)):
            session, name, session_mark, pane_mark, worker, is_first, id, dead, active_at, terminal = row
            names.add(name)
            # Release 0.1 marked only its workers' panes, and only with the worker's id.
            is_from_0_1 = name == self.mark and not pane_mark and (bool(worker) or is_first == "1")
            if session_mark == self.mark or is_from_0_1:
                own_session = session
            if pane_mark == self.mark or is_from_0_1:
                pane = Pane(id, session, dead == "1", int(active_at), terminal)
                if not worker:
                    first_pane = pane
                elif worker not in workers or session == own_session:  # A linked window is listed twice.
                    workers[worker] = pane
        return Found(own_session, first_pane, workers, names)

    def open(self, found: Found, greeting: str, folder: Path) -> str:
        """Make the session, and return its id. A restored session may hold the name, but not the mark."""
        Path(self.server.socket).parent.mkdir(mode=0o700, exist_ok=True)
        names = (self.mark if number == 1 else f"{self.mark}-{number}" for number in count(1))
        options = (("destroy-unattached", "off"), ("@dagmux_session", self.mark))
        with keep_alive.while_opening(self.server) as needs_client:
            # A server that has only just started may have restored its sessions since `found`.
            taken = found.session_names or self.find().session_names
            name = next(name for name in names if name not in taken)
            script = keep_alive.with_client(FIRST_WINDOW) if needs_client else FIRST_WINDOW
            session, pane = self.server.create(
                ("new-session", "-d", "-s", name, "-n", "(dagmux)", "-x", str(SIZE[0]), "-y", str(SIZE[1])),
                ("-c", literal(str(folder)), "/bin/sh", "-c", script, greeting, self.server.socket),
                # These must be set before tmux sees that the session has no client. Without a target they
                # would go to the session in which the operator started dagmux.
                *((";", "set-option", "-t", f"={name}:", *option) for option in options),
            )
            self.server.change(
                # One of the operator's hooks may have renamed the session before its name was used.
                *(["set-option", "-t", session, *option] for option in options),
                ["set-option", "-p", "-t", pane, "@dagmux_run", self.mark],
            )
            if needs_client:
                keep_alive.await_client(self.server, pane)
        return session

    def open_window(self, session: str, worker: str) -> str:
        """Make a window for the worker in the session with this id, and return its pane's id for `start`."""
        return self.server.create(_new_window(f"{session}:", worker), PLACEHOLDER)[1]

    def open_window_by_name(self, worker: str) -> str:
        """Do as `open_window`, with no `find`. This raises unless the session is there under its own name."""
        target = f"={self.mark}:"
        is_marked = f"#{{==:#{{@dagmux_session}},{self.mark}}}"
        return self.server.create_if(target, is_marked, _new_window(target, worker), PLACEHOLDER)[1]

    def start(self, pane: str, worker: str, command: Sequence[str], folder: Path, log: Path) -> None:
        """Make `command` the pane's program.

        The commands go as one sequence, so that the options and the log are in place before
        tmux reads the first byte from the pane or sees it exit.
        """
        options = {"@dagmux_run": self.mark, "@dagmux_worker": worker, **PANE_OPTIONS}
        self.server.change(
            *(["set-option", "-pq", "-t", pane, name, value] for name, value in options.items()),
            ["clear-history", "-t", pane],
            ["respawn-pane", "-k", "-t", pane, "-c", literal(str(folder)), *command],
            ["pipe-pane", "-t", pane, literal(pane_log.command(log)).replace("%", "%%")],
        )

    def open_beside(self, pane: str, worker: str, command: Sequence[str], folder: Path) -> None:
        """Split the worker's pane, and run `command` in the new half, which is selected."""
        _, beside = self.server.create(
            ("split-window", "-h", "-t", pane, "-c", literal(str(folder))), command
        )
        self.server.change(["set-option", "-p", "-t", beside, "@dagmux_beside", f"{self.mark}/{worker}"])

    def beside(self, worker: str) -> list[str]:
        """The ids of the panes that `open_beside` has made for the worker, oldest first."""
        rows, _ = self.server.run(["list-panes", "-a", "-F", "#{pane_id} #{@dagmux_beside}"])
        own = {id for id, _, mark in (row.partition(" ") for row in rows) if mark == f"{self.mark}/{worker}"}
        return sorted(own, key=lambda id: int(id[1:]))

    def close_beside(self, worker: str) -> None:
        for pane in self.beside(worker):
            with suppress(TmuxError):
                self.server.cmd("kill-pane", "-t", pane)

    def capture_own(self, pane: str, worker: str, history: int) -> list[str]:
        """The pane's last lines, with wrapped ones joined; none if it is no longer the worker's."""
        return self._if_own(pane, worker, f"capture-pane -p -J -S -{history} -t {pane}")

    def close_pane(self, pane: str, worker: str) -> None:
        """Close the pane, if it is still the worker's."""
        self._if_own(pane, worker, f"kill-pane -t {pane}")

    def close(self, is_gone: Callable[[str], bool] = lambda _: False) -> None:
        """Close the session's first window, which ends it unless the operator opened others there.

        The panes of workers that are gone go too. A launch whose outcome was lost leaves such a pane.
        """
        found = self.find()
        for worker, pane in found.workers.items():
            if is_gone(worker):
                self.close_pane(pane.id, worker)
        if first := found.first_pane:
            self._if_own(first.id, "", f"kill-pane -t {first.id}")

    def set_options(self, session: str, options: dict[str, str]) -> None:
        self.server.change(*(["set-option", "-t", session, name, value] for name, value in options.items()))

    def _if_own(self, pane: str, worker: str, command: str) -> list[str]:
        try:
            return self.server.cmd("if-shell", "-F", "-t", pane, is_own(self.mark, worker), command)
        except TmuxError:
            return []  # The pane or its server is gone, or one of the operator's hooks has failed.


def _new_window(session: str, worker: str) -> tuple[str, ...]:
    name = f"task-{worker}" if worker.isdigit() else worker  # A bare number reads as a window's index.
    return ("new-window", "-d", "-t", session, "-n", name)


def is_own(mark: str, worker: str) -> str:
    """A tmux format that is 1 in the worker's pane, and 0 in any other."""
    run = "#{?@dagmux_run,#{@dagmux_run},#{session_name}}"
    return f"#{{==:{run}/#{{@dagmux_worker}},{mark}/{worker}}}"
