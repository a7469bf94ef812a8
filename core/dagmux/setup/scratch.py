"""A throwaway repository and tmux server that none of the user's settings reach. The demo runs in them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dagmux.git.command import Git
from dagmux.git.locate import LOCAL_VARIABLES
from dagmux.tmux.server import Server, TmuxError, socket_path


def isolate_git() -> None:
    """Keep the user's git configuration and repository from this process and its children."""
    for name in [*os.environ]:
        if name.startswith("GIT_CONFIG") or name in LOCAL_VARIABLES:
            del os.environ[name]
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def has_commit(root: Path) -> bool:
    return (root / ".git").exists() and bool(Git(root).resolve("HEAD"))


def create_repository(root: Path, author: str, email: str, message: str) -> None:
    """Make a repository whose first commit holds the files in `root`."""
    git = Git(root)
    git.out("init", "--quiet", "--initial-branch=main")
    git.out("config", "user.name", author)
    git.out("config", "user.email", email)
    git.out("add", "--all")
    git.out("commit", "--quiet", "-m", message)


def history(root: Path) -> str:
    """One line for each commit of the current branch but its first, from the newest down."""
    return Git(root).out("log", "--oneline", "--min-parents=1")


def tmux_socket(name: str) -> str:
    return socket_path(name, os.environ)


@contextmanager
def tmux_server(socket: str) -> Iterator[None]:
    """Run a server on `socket`, and end it with all its windows on the way out."""
    server = Server(socket)
    Path(socket).parent.mkdir(mode=0o700, exist_ok=True)
    # The server reads no tmux.conf, whose plugins might restore the user's sessions into it.
    server.cmd("-f", os.devnull, "start-server", ";", "set-option", "-s", "exit-empty", "off")
    try:
        yield
    finally:
        with suppress(TmuxError):
            server.cmd("kill-server")
        Path(socket).unlink(missing_ok=True)
