"""A repository's runs, seen from outside the engine. The front ends start here."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from dagmux.base.text import listing, nearest
from dagmux.client.engine_link import EngineLink
from dagmux.client.handle import RunHandle
from dagmux.client.reader import RunReader, no_run_yet
from dagmux.errors import Invalid, Refused
from dagmux.repo import Repo
from dagmux.run.requests import AnyRequest
from dagmux.run.state import FINISHED, Entry, Head, Run, Setup


class Client:
    """Threads may share a client. Reading creates nothing and starts nothing."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._reader = RunReader(repo)
        self._engine = EngineLink(repo, self._reader)

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        return cls(Repo.find(folder))

    def run(self, name: str) -> RunHandle:
        """The handle of a run. Nothing is read yet, so it may name a run that `Start` is about to create."""
        return RunHandle(name, self.repo, self._reader, self._engine)

    def heads(self) -> dict[str, Head]:
        """Every run's head by name, oldest first."""
        return self._reader.heads()

    def setups(self) -> dict[str, Setup]:
        return self._reader.setups()

    def pick(self, name: str | None = None, *, to_change: bool = False) -> str:
        """The run that a command means: the named one, else the newest."""
        heads = self.heads()
        if name is not None and name not in heads:
            raise Invalid(
                f"There is no run `{name}`.", nearest(name, heads) or f"Runs: {listing([*heads], 20)}"
            )
        if not heads:
            raise no_run_yet()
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
        return self._reader.load(name)

    def events(self, name: str, after: int = 0) -> list[Entry]:
        return self._reader.events(name, after)

    def watch(self, changed: Callable[[], object]) -> Callable[[], None]:
        """Call `changed`, on another thread, after each stored change. Returns what stops that."""
        return self._reader.watch(changed)

    def engine_pid(self) -> int | None:
        """The engine's process id, or None while it is down."""
        return self._engine.pid()

    def revive(self) -> bool:
        """Start the engine if a live run has none, and say whether it was started."""
        return self._engine.revive()

    def request(self, run: str, request: AnyRequest) -> str:
        """Have the engine make a change. Returns its reply once that is stored, or raises its refusal."""
        return self._engine.request(run, request)

    def start_engine(self) -> bool:
        """Start an engine, detached, unless one is up or on its way. Says whether it did."""
        return self._engine.start()
