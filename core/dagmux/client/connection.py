"""A repository's runs, seen from outside the engine."""

import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec

from dagmux import __version__
from dagmux.base import atomic
from dagmux.base.text import listing, nearest, tail
from dagmux.client import spawn
from dagmux.errors import BY_EXIT_CODE, DagmuxError, Invalid, Refused
from dagmux.repo import Repo
from dagmux.run.requests import AnyRequest, Envelope, Reply
from dagmux.run.state import FINISHED, Entry, Head, Run, Setup
from dagmux.storage import environment
from dagmux.storage.database import Store
from dagmux.worker import mail

ENGINE_STARTS = 3
"""How often one call starts the engine before it gives up."""


class Client:
    """Safe to share between threads. Reading creates nothing and starts nothing."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._store: Store | None = None
        self._reading = threading.Lock()
        self._started: subprocess.Popen[bytes] | None = None

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        return cls(Repo.find(folder))

    def heads(self) -> dict[str, Head]:
        """Every run's head by name, oldest first."""
        with self._reading:
            store = self._opened()
            return store.heads() if store else {}

    def setups(self) -> dict[str, Setup]:
        with self._reading:
            store = self._opened()
            return store.setups() if store else {}

    def pick(self, name: str | None = None, *, to_change: bool = False) -> str:
        """The run that a command means: the named one, else the newest."""
        heads = self.heads()
        if name is not None and name not in heads:
            raise Invalid(
                f"There is no run `{name}`.", nearest(name, heads) or f"Runs: {listing([*heads], 20)}"
            )
        if not heads:
            raise Refused("This repository has no run yet.", "Start one with `dagmux run PLAN`.")
        live = [run for run, head in heads.items() if head.state not in FINISHED]
        if name is None and to_change and len(live) > 1:
            raise Refused(f"Several runs are live: {listing(live, 20)}.", "Name one with `--run NAME`.")
        return name or [*heads][-1]

    def current(self) -> str | None:
        """The run that the cockpit opens on: the newest that is live, else the newest."""
        heads = self.heads()
        return max(reversed(heads), key=lambda name: heads[name].state not in FINISHED, default=None)

    def load(self, name: str) -> Run:
        """The run as it stands. Whatever has not changed since the last call is the same object."""
        with self._reading:
            return self._existing().load(name)

    def events(self, name: str, after: int = 0) -> list[Entry]:
        with self._reading:
            return self._existing().events(name, after)

    def watch(self, changed: Callable[[], object]) -> Callable[[], None]:
        """Call `changed`, on another thread, after each stored change. Returns what stops that."""
        from dagmux.base.folder_watch import on_arrival

        return on_arrival(self.repo.create().signals, lambda _: changed())

    def engine_pid(self) -> int | None:
        """The engine's process id, or None while it is down."""
        pid, _ = self._engine()
        return pid

    def revive(self) -> bool:
        """Start the engine if a live run has none, and say whether it was started."""
        return any(head.state not in FINISHED for head in self.heads().values()) and self.start_engine()

    def request(self, run: str, request: AnyRequest) -> str:
        """Have the engine make a change. Returns its reply once that is stored, or raises its refusal."""
        refuse_inside_worker()
        self.repo.create()
        self.heads()  # A damaged or newer database is reported here, not found in the engine's log.
        request_id = mail.new_id()
        posted, answered = (self.repo.operator / folder / request_id for folder in ("requests", "replies"))
        self._replace_outdated_engine()
        atomic.write(str(posted), msgspec.json.encode(Envelope(run, request, environment.pack(os.environ))))
        self._await(answered, posted)
        reply = msgspec.json.decode(answered.read_bytes(), type=Reply)
        answered.unlink()
        if reply.code:
            raise BY_EXIT_CODE[reply.code](reply.text, reply.hint)
        return reply.text

    def start_engine(self) -> bool:
        """Start an engine, detached, unless one is up or on its way. Says whether it did."""
        if (self._started and self._started.returncode is None) or self.engine_pid():
            spawn.stand_down()
            return False
        self.repo.create().engine_log.touch(mode=0o600)
        self._started = spawn.start(self.repo.common)
        return True

    def _await(self, answered: Path, posted: Path) -> None:
        starts, pause = 0, 0.001
        while not answered.exists():
            starts += self.start_engine()
            if starts > ENGINE_STARTS:
                posted.unlink(missing_ok=True)
                raise self._why_down()
            time.sleep(pause)
            pause = min(pause * 1.2, 0.02)

    def _why_down(self) -> DagmuxError:
        from shutil import disk_usage

        for folder in (self.repo.data, self.repo.home):
            if disk_usage(folder).free < 1 << 20:
                return DagmuxError(
                    f"The disk that holds {folder} is full.", "Make room, then run this again."
                )
        said = tail(self.repo.engine_log.read_text(errors="replace"), 600)
        return DagmuxError(f"The engine does not stay up: {said}", f"See {self.repo.engine_log}.")

    def _engine(self) -> tuple[int | None, str]:
        if not atomic.is_held(str(self.repo.engine_lock)):
            return None, ""
        pid, _, version = self.repo.engine_lock.read_text().strip().partition(" ")
        return (int(pid), version) if version else (None, "")

    def _replace_outdated_engine(self) -> None:
        """After an upgrade the old engine would not understand this client. Its workers carry on."""
        pid, version = self._engine()
        if pid and _numbers(version) < _numbers(__version__):
            import psutil

            engine = psutil.Process(pid)
            engine.kill()
            psutil.wait_procs([engine], timeout=5)

    def _opened(self) -> Store | None:
        if self._store is None and self.repo.database.exists():
            store = Store(self.repo.database)
            self._store = store if store.version else None
        return self._store

    def _existing(self) -> Store:
        if store := self._opened():
            return store
        raise Refused("This repository has no run yet.", "Start one with `dagmux run PLAN`.")


def refuse_inside_worker() -> None:
    if os.environ.get("DAGMUX_MAILBOX"):
        raise Refused(
            "Only the operator may change a run, and this is a worker.",
            "Use `dagmux worker ask` to ask them.",
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
