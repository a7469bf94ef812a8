"""The demo's own little world: a repository, a configuration and a tmux server that are nobody else's."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from dagmux.client.connection import Client
from dagmux.config.load import SLOT_VARIABLES
from dagmux.errors import DagmuxError, Refused
from dagmux.git.command import Git
from dagmux.git.locate import LOCAL_VARIABLES
from dagmux.run.state import FINISHED
from dagmux.tmux.server import Server, TmuxError, socket_path

REPOSITORY = "fractal"
WIND_DOWN_SECONDS = 5
_MARKER = ".dagmux-demo"
_PROGRAMS = {
    "python3": (),
    "scripted-worker": ("-P", "-m", "dagmux_cli.demo.actor"),
    "pkg": ("-P", "-m", "dagmux_cli.demo.pkg"),
}
"""What leads the demo's PATH, each as arguments to this Python."""


@contextmanager
def stage(folder: Path | None, pace: float) -> Iterator[Client]:
    """Move this process into the demo's repository. On the way out, end all that runs there."""
    for program in ("git", "tmux"):
        if not shutil.which(program):
            raise DagmuxError(f"{program} is not on PATH.", "`dagmux doctor` says how to install it.")
    folder = folder or Path(tempfile.mkdtemp(prefix="dagmux-demo-")).resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise Refused(
            f"{folder} is not empty, and holds no demo.", "Give --dir a new folder, or leave it out."
        )
    server = Server(socket_path(f"dagmux-demo-{zlib.crc32(bytes(folder)):08x}", os.environ))
    _enter(folder, pace)
    _furnish(folder, server.socket)
    os.chdir(folder / REPOSITORY)
    client = Client.open()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    Path(server.socket).parent.mkdir(mode=0o700, exist_ok=True)
    # Started here so that it reads no tmux.conf, whose plugins might restore the user's sessions into it.
    server.cmd("-f", os.devnull, "start-server", ";", "set-option", "-s", "exit-empty", "off")
    try:
        yield client
    finally:
        _end_engine(client)
        with suppress(TmuxError):
            server.cmd("kill-server")
        Path(server.socket).unlink(missing_ok=True)


def _enter(folder: Path, pace: float) -> None:
    for name in [name for name in os.environ if name.startswith("GIT_CONFIG")]:
        del os.environ[name]
    for name in (*SLOT_VARIABLES, *LOCAL_VARIABLES):
        os.environ.pop(name, None)
    os.environ |= {
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(folder / "config"),
        "XDG_STATE_HOME": str(folder / "state"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "DAGMUX_DEMO_PACE": str(pace),
        "DAGMUX_DEMO_FOLDER": str(folder),
    }


def _furnish(folder: Path, socket: str) -> None:
    import tomli_w

    root, config = folder / REPOSITORY, folder / "config" / "dagmux" / "config.toml"
    for each in (root, config.parent, folder / "bin"):
        each.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    for name, arguments in _PROGRAMS.items():
        program = folder / "bin" / name
        program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([sys.executable, *arguments])} "$@"\n'))
        program.chmod(0o755)
    git = Git(root)
    if (root / ".git").exists() and git.resolve("HEAD"):
        return
    config.write_text(tomli_w.dumps({"tmux": {"socket": socket}, "alerts": {"desktop": False}}), "utf-8")
    for name in ("plan.toml", "dagmux.toml"):
        (root / name).write_bytes(files(__package__).joinpath(name).read_bytes())
    (root / ".gitignore").write_text("__pycache__/\n")
    git.out("init", "--quiet", "--initial-branch=main")
    git.out("config", "user.name", "dagmux demo")
    git.out("config", "user.email", "demo@dagmux.invalid")
    git.out("add", "--all")
    git.out("commit", "--quiet", "-m", "Plan a program that draws fractals")


def _end_engine(client: Client) -> None:
    """The engine goes before tmux does, or it would bring the workers back."""
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    runs = [name for name, head in client.heads().items() if head.state in FINISHED]
    while (
        client.engine_pid() and any(client.load(name).jobs for name in runs) and time.monotonic() < deadline
    ):
        time.sleep(0.05)
    if pid := client.engine_pid():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while client.engine_pid() and time.monotonic() < deadline:
        time.sleep(0.02)
