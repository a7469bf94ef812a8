"""Starting the engine's process. This imports little, since `dagmux run` calls it before anything else."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

from dagmux.base.marks import WORKER_MARKS

_standby: list[subprocess.Popen[bytes]] = []


def stand_by() -> None:
    """Have an engine load its code while this process loads its own.

    It creates nothing until `start` names its repository, and leaves if this process ends first.
    """
    _standby.append(_spawn())

    from dagmux.base import atomic
    from dagmux.errors import DagmuxError
    from dagmux.repo import Repo

    # Beside an engine that is up, the loading would only take processor time from this command.
    with suppress(DagmuxError, OSError):  # The command itself reports a folder that is no repository.
        if atomic.is_held(str(Repo.find().engine_lock)):
            stand_down()


def start(common: os.PathLike[str]) -> subprocess.Popen[bytes]:
    """A detached engine for the repository with this git common folder."""
    engine = _standby.pop() if _standby else _spawn()
    assert engine.stdin
    with suppress(BrokenPipeError), engine.stdin:
        engine.stdin.write(os.fsencode(common))
    return engine


def stand_down() -> None:
    while _standby:
        _standby.pop().kill()


def _spawn() -> subprocess.Popen[bytes]:
    engine = subprocess.Popen(
        [sys.executable, "-P", "-m", "dagmux.engine"],
        cwd="/",
        env={name: value for name, value in os.environ.items() if name not in WORKER_MARKS},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=engine.wait, daemon=True).start()
    return engine
