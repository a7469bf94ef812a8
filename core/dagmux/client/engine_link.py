"""Finding and starting a repository's engine, and sending requests to it."""

import os
import subprocess
import time
from pathlib import Path

import msgspec

from dagmux.base import atomic
from dagmux.base.marks import OPERATORS_SHELL
from dagmux.base.text import tail
from dagmux.base.upgrade import is_older
from dagmux.client import engine_health, spawn
from dagmux.client.reader import RunReader
from dagmux.errors import BY_EXIT_CODE, DagmuxError, Refused
from dagmux.repo import Repo
from dagmux.run.requests import (
    AnyRequest,
    Approve,
    Clean,
    Envelope,
    Land,
    Prune,
    Reply,
    Resume,
    Revert,
    Start,
    Sync,
    Withdraw,
)
from dagmux.run.state import FINISHED
from dagmux.storage import environment
from dagmux.worker import mail

ENGINE_STARTS = 3
"""One request starts the engine this often before it gives up."""
STALLED_SECONDS = 30
"""A request waits this long for an engine that stands still."""


class EngineLink:
    def __init__(self, repo: Repo, reader: RunReader) -> None:
        self._repo, self._reader = repo, reader
        self._process: subprocess.Popen[bytes] | None = None

    def pid(self) -> int | None:
        pid, _ = self._pid_and_version()
        return pid

    def why_stalled(self) -> str:
        pid, version = self._pid_and_version()
        # An older engine does not touch its lock file, and the first request replaces it.
        return engine_health.why_stalled(pid, self._repo.engine_lock) if pid and not is_older(version) else ""

    def start(self) -> bool:
        if (self._process and self._process.returncode is None) or self.pid():
            spawn.stand_down()
            return False
        self._repo.create().engine_log.touch(mode=0o600)
        self._process = spawn.start(self._repo.common)
        return True

    def revive(self) -> bool:
        return any(head.state not in FINISHED for head in self._reader.heads().values()) and self.start()

    def request(self, run: str, request: AnyRequest | Prune) -> str:
        refuse_inside_worker()
        env = _environment_for(request)
        self._repo.create()
        self._reader.heads()  # A damaged or newer database is reported here, not in the engine's log.
        request_id = mail.new_id()
        request_file = self._repo.operator / "requests" / request_id
        reply_file = self._repo.operator / "replies" / request_id
        self._replace_outdated_engine()
        envelope = Envelope(run, request, env)
        atomic.write(str(request_file), msgspec.json.encode(envelope))
        try:
            self._wait_for_reply(reply_file, request_file)
        except KeyboardInterrupt:
            if not _joins_the_queue(request):
                raise
            # The request may wait behind the gates for minutes, and must not move a branch after all.
            request_file.unlink(missing_ok=True)
            said = self.request(run, Withdraw(request_id))
            reply_file.unlink(missing_ok=True)
            raise KeyboardInterrupt(said) from None
        reply = msgspec.json.decode(reply_file.read_bytes(), type=Reply)
        reply_file.unlink()
        if reply.code:
            raise BY_EXIT_CODE[reply.code](reply.text, reply.hint)
        return reply.text

    def _wait_for_reply(self, reply_file: Path, request_file: Path) -> None:
        starts, pause, last_healthy = 0, 0.001, time.monotonic()
        while not reply_file.exists():
            if self.start():
                starts += 1
            if starts > ENGINE_STARTS:
                request_file.unlink(missing_ok=True)
                raise self._why_down()
            if not (stalled := self.why_stalled()):
                last_healthy = time.monotonic()
            elif time.monotonic() - last_healthy > STALLED_SECONDS:
                raise DagmuxError(stalled, "This request waits, and counts once the engine goes on.")
            time.sleep(pause)
            pause = min(pause * 1.2, 0.02)

    def _why_down(self) -> DagmuxError:
        from shutil import disk_usage

        for folder in (self._repo.data, self._repo.home):
            if disk_usage(folder).free < 1 << 20:
                return DagmuxError(
                    f"The disk that holds {folder} is full.", "Make room, then run this again."
                )
        log_end = tail(self._repo.engine_log.read_text(errors="replace"), 600)
        return DagmuxError(f"The engine does not stay up: {log_end}", f"See {self._repo.engine_log}.")

    def _pid_and_version(self) -> tuple[int | None, str]:
        if not atomic.is_held(str(self._repo.engine_lock)):
            return None, ""
        pid, _, version = self._repo.engine_lock.read_text().strip().partition(" ")
        return (int(pid), version) if version else (None, "")

    def _replace_outdated_engine(self) -> None:
        """After an upgrade the old engine would not understand this client. Its workers carry on."""
        pid, version = self._pid_and_version()
        if pid and is_older(version):
            import psutil

            engine = psutil.Process(pid)
            engine.kill()
            psutil.wait_procs([engine], timeout=5)


def _joins_the_queue(request: AnyRequest | Prune) -> bool:
    is_gate_2 = isinstance(request, Approve) and request.id == "land"
    return is_gate_2 or isinstance(request, Land | Sync | Revert | Clean)


def _environment_for(request: AnyRequest | Prune) -> bytes | None:
    """A run may store the caller's environment, and one worker's ports and shims must not reach others."""
    if OPERATORS_SHELL not in os.environ:
        return environment.pack(os.environ)
    if isinstance(request, Start | Resume):
        raise Refused(
            "This shell has one worker's variables, which a run must not start or resume with.",
            "Type that in another terminal, or use the cockpit.",
        )
    return None


def refuse_inside_worker() -> None:
    if os.environ.get("DAGMUX_MAILBOX") and OPERATORS_SHELL not in os.environ:
        raise Refused(
            "Only the operator may change a run, and this is a worker.",
            "Use `dagmux worker ask` to ask them.",
        )
