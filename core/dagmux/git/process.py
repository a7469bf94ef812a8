"""Waiting for one git process, whose hooks, filters or signer may hang or leave a daemon behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

LOOK_SECONDS = 0.2
GRACE_SECONDS = 2
"""git has this long between SIGTERM, on which it removes its lock files, and SIGKILL."""


def collect(process: subprocess.Popen[bytes], must_stop: Callable[[], bool]) -> tuple[bytes, bytes]:
    """Return the standard output and error once git has ended, or once `must_stop` says so."""
    assert process.stdout and process.stderr
    chunks: dict[int, list[bytes]] = {process.stdout.fileno(): [], process.stderr.fileno(): []}
    with selectors.DefaultSelector() as pipes:
        for descriptor in chunks:
            pipes.register(descriptor, selectors.EVENT_READ)
        # A daemon that a hook started may hold the pipes open. So once git has ended they are read twice
        # more, for their content and for their end.
        last_reads = 2
        while pipes.get_map() and last_reads and (process.returncode is not None or not must_stop()):
            if process.poll() is not None:
                last_reads -= 1
            for key, _ in pipes.select(LOOK_SECONDS if process.returncode is None else 0):
                if chunk := os.read(key.fd, 1 << 20):
                    chunks[key.fd].append(chunk)
                else:
                    pipes.unregister(key.fd)
        if not pipes.get_map():
            process.wait()
        elif process.returncode is not None:
            for key in pipes.get_map().values():
                threading.Thread(target=_drain, args=[os.dup(key.fd)], daemon=True).start()
    stdout, stderr = map(b"".join, chunks.values())
    return stdout, stderr


def end_group(process: subprocess.Popen[bytes]) -> None:
    """End git and all that it started. It must lead a process group of its own."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            process.poll()
            os.killpg(process.pid, 0)  # This raises once the group is empty.
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _drain(descriptor: int) -> None:
    """Read what a hook's daemon still prints, since a closed pipe would kill it."""
    with open(descriptor, "rb", buffering=0) as pipe:
        while pipe.read(1 << 16):
            pass
