"""The process that a Slurm job runs. Everything that dagmux starts in the job descends from it.

Slurm ends a step's processes with the step, and each link is a step. So the step only hands its input and
output to the holder, which starts the server on them, and a worker outlives a dropped link. Slurm runs on
Linux alone, and so does this.
"""

import ctypes
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from typing import NoReturn

import psutil

from dagmux.host.remote.places.protocol import HOLDER

START_SECONDS = 20
"""A job counts as running a moment before its holder listens."""
PR_SET_CHILD_SUBREAPER = 36


def hold(name: str) -> NoReturn:
    # tmux's server leaves its parent, and Slurm drains a node on which it cannot end a job's processes.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGCHLD, _reap)
    signal.signal(signal.SIGTERM, _end_job)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"\0{name}")
    listener.listen()
    while True:
        with suppress(OSError), listener.accept()[0] as step:
            if _is_own_user(step):
                _start_server(step)


def hand_over(name: str) -> NoReturn:
    """Give this step's streams to the job's holder, and stay for as long as its server does."""
    deadline = time.monotonic() + START_SECONDS
    with socket.socket(socket.AF_UNIX) as holder:
        while holder.connect_ex(f"\0{name}"):
            if time.monotonic() > deadline:
                sys.exit("dagmux has not started in the job. `dagmux doctor` checks the host.")
            time.sleep(0.1)
        if not _is_own_user(holder):
            sys.exit("Another user's process has taken the job's socket.")
        socket.send_fds(holder, [b"."], [0, 1, 2])
        holder.recv(1)
    sys.exit(0)


def _start_server(step: socket.socket) -> None:
    _, streams, _, _ = socket.recv_fds(step, 1, 3)
    try:
        if len(streams) == 3:
            subprocess.Popen(
                [sys.executable, "-P", "-m", "dagmux_cli", "serve-host"],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                pass_fds=[step.fileno()],  # The step ends when this closes.
                env={name: value for name, value in os.environ.items() if name != HOLDER},
            )
    finally:
        for stream in streams:
            os.close(stream)


def _is_own_user(peer: socket.socket) -> bool:
    """A socket with no file has no permissions either."""
    _, user, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.getuid())


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _end_job(*_: object) -> NoReturn:
    """The search is repeated, for children that were born while their parents died."""
    for _sweep in range(3):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
    os._exit(0)
