"""Keeping up a server that has `exit-unattached on`, without changing that setting.

Such a server ends once it has no client, and would take the workers with it. A client that waits in
`source-file -` counts, although it is attached to nothing. So the run's first window holds one, and the
server ends as the operator wishes once the run has closed that window.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from dagmux.base import atomic
from dagmux.errors import DagmuxError
from dagmux.tmux.server import NOT_INSTALLED, Server, TmuxError

CONNECT_SECONDS = 30
_ANSWER = "exit-unattached="


@contextmanager
def while_opening(server: Server) -> Iterator[bool]:
    """Start the server and be its client for a while. Yields whether it needs a client to stay up."""
    asking = ("start-server", ";", "display-message", "-p", _ANSWER + "#{exit-unattached}")
    command = ["tmux", "-S", server.socket, *asking, ";", "source-file", "-"]
    try:
        client = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
    except FileNotFoundError:
        raise DagmuxError(*NOT_INSTALLED) from None
    with client:
        try:
            # A configuration file or a hook may print first.
            answers = (line.strip() for line in client.stdout or () if _ANSWER in line)
            yield next(answers, "") == _ANSWER + "1"
        finally:
            client.terminate()


def with_client(script: str) -> str:
    """`script` after a line that starts a client, which ends with the pane. `$1` is the server's socket."""
    announce = 'set-option -p -t "$TMUX_PANE" @dagmux_holds_server 1'
    return f'while sleep 3600; do :; done | tmux -S "$1" {announce} \\; source-file - &\n{script}'


def await_client(server: Server, pane: str) -> None:
    def look() -> dict[str, str] | None:
        shown = server.cmd("display-message", "-p", "-t", pane, "#{@dagmux_holds_server}")
        return {} if "1" in shown else None

    if atomic.poll(look, CONNECT_SECONDS) is None:
        hint = 'Turn it off, or give dagmux a server of its own with `socket = "dagmux"` under `[tmux]`.'
        raise TmuxError("tmux has `exit-unattached on`, and dagmux could not keep its server up.", hint)
