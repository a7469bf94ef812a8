"""One tmux server, addressed by its socket."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from itertools import chain

from dagmux.errors import DagmuxError

NOT_INSTALLED = ("tmux is not on PATH.", "Install tmux 3.2 or newer.")
ANSWER = "dagmux-answer:"
"""This marks the line that dagmux asked for, among those that the operator's hooks print."""
REPORT_IDS = ("-P", "-F", f"{ANSWER}#{{session_id}} #{{pane_id}}")


class TmuxError(DagmuxError):
    """tmux refused; the message holds its own words."""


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
        lines, error = self.run(args)
        if error:
            raise error
        return lines

    def change(self, *commands: Sequence[str]) -> None:
        """Run the commands as one sequence.

        A hook of the operator's that fails sets tmux's exit code too, so a last command shows success.
        """
        words = [word for command in commands for word in (*command, ";")]
        self._answer([*words, "display-message", "-p", ANSWER])

    def create(self, command: Sequence[str], *rest: Sequence[str]) -> tuple[str, str]:
        """Run `new-session` or `new-window`, and return the ids of the session and of the new pane."""
        session, pane = self._answer([*command, *REPORT_IDS, *chain(*rest)]).split()
        return session, pane

    def create_if(
        self, target: str, condition: str, command: Sequence[str], program: Sequence[str]
    ) -> tuple[str, str]:
        """Do as `create` where the format `condition` holds for `target`, and else raise `TmuxError`."""
        quoted = shlex.join([*command, *REPORT_IDS, *program])
        session, pane = self._answer(["if-shell", "-F", "-t", target, condition, quoted]).split()
        return session, pane

    def capture(self, pane: str, *, colour: bool = False) -> list[str]:
        """A pane's screen."""
        return self.cmd("capture-pane", "-ep" if colour else "-p", "-t", pane)

    def _answer(self, args: Sequence[str]) -> str:
        lines, error = self.run(args)
        for line in lines:
            if ANSWER in line:
                return line.partition(ANSWER)[2]
        raise error or TmuxError(f"tmux {args[0]} gave no answer.")

    def run(self, args: Sequence[str]) -> tuple[list[str], TmuxError | None]:
        """The lines that a command prints, and its error if it has failed."""
        # tmux would take an argument's final `;` for a separator.
        words = [f"{arg[:-1]}\\;" if arg.endswith(";") and arg != ";" else arg for arg in args]
        command = ["tmux", "-u", "-S", self.socket, *words]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="backslashreplace")
        except FileNotFoundError:
            raise DagmuxError(*NOT_INSTALLED) from None
        printed, said = done.stdout.rstrip("\n"), done.stderr.strip().replace("\n", " ")
        error = TmuxError(f"tmux {args[0]} failed: {said}") if done.returncode else None
        return printed.split("\n") if printed else [], error
