"""The demo's sandbox: a repository, a configuration and a tmux server that are nobody else's."""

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
from dagmux.run.state import FINISHED
from dagmux.setup import scratch

REPOSITORY = "fractal"
WIND_DOWN_SECONDS = 5
_MARKER = ".dagmux-demo"
_PROGRAMS = {
    "python3": (),
    "scripted-worker": ("-P", "-m", "dagmux_cli.demo.scripted_worker"),
    "pkg": ("-P", "-m", "dagmux_cli.demo.pkg"),
}
"""These programs lead the demo's PATH. Each is this Python with these arguments."""


@contextmanager
def stage(folder: Path | None) -> Iterator[Path]:
    """The folder to play in. A temporary one is removed on the way out, unless the demo has failed in it."""
    if folder:
        yield folder
        return
    folder, has_failed = Path(tempfile.mkdtemp(prefix="dagmux-demo-")).resolve(), False
    try:
        yield folder
    except DagmuxError as error:
        # Its message may name a log in there.
        has_failed = not isinstance(error, Refused) and (folder / _MARKER).exists()
        raise
    finally:
        if not has_failed:
            os.chdir(folder.parent)
            _remove(folder)


@contextmanager
def sandbox(folder: Path, pace: float) -> Iterator[Client]:
    """Move this process into the demo's repository. On the way out, end all that runs there."""
    for program in ("git", "tmux"):
        if not shutil.which(program):
            raise DagmuxError(f"{program} is not on PATH.", "`dagmux doctor` says how to install it.")
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise Refused(
            f"{folder} is not empty, and holds no demo.", "Give --dir a new folder, or leave it out."
        )
    socket = scratch.tmux_socket(f"dagmux-demo-{zlib.crc32(bytes(folder)):08x}")
    _set_environment(folder, pace)
    _write_files(folder, socket)
    os.chdir(folder / REPOSITORY)
    client = Client.open()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with scratch.tmux_server(socket):
        try:
            yield client
        finally:
            _end_engine(client)


def _remove(folder: Path) -> None:
    """A worker that has just lost its window may still write a last file."""
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while folder.exists() and time.monotonic() < deadline:
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.1)


def _set_environment(folder: Path, pace: float) -> None:
    scratch.isolate_git()
    for name in SLOT_VARIABLES:
        os.environ.pop(name, None)
    os.environ |= {
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(folder / "config"),
        "XDG_STATE_HOME": str(folder / "state"),
        "DAGMUX_DEMO_PACE": str(pace),
        "DAGMUX_DEMO_FOLDER": str(folder),
    }


def _write_files(folder: Path, socket: str) -> None:
    import tomli_w

    root, config = folder / REPOSITORY, folder / "config" / "dagmux" / "config.toml"
    for each in (root, config.parent, folder / "bin"):
        each.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    for name, arguments in _PROGRAMS.items():
        program = folder / "bin" / name
        program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([sys.executable, *arguments])} "$@"\n'))
        program.chmod(0o755)
    if scratch.has_commit(root):
        return
    settings = {"ahead": 4, "tmux": {"socket": socket}, "alerts": {"desktop": False}}
    config.write_text(tomli_w.dumps(settings), "utf-8")
    for name in ("plan.toml", "dagmux.toml"):
        (root / name).write_bytes(files(__package__).joinpath(name).read_bytes())
    (root / ".gitignore").write_text("__pycache__/\n")
    scratch.create_repository(root, "dagmux demo", "demo@dagmux.invalid", "Plan a fractal program")


def _end_engine(client: Client) -> None:
    """The engine goes before tmux does, or it would bring the workers back."""
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    runs = [name for name, head in client.heads().items() if head.state in FINISHED or head.session]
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
