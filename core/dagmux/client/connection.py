"""A repository's runs, seen from outside the engine. The front ends start here."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from dagmux.client.choice import Purpose, choose_run, no_such_session
from dagmux.client.engine_link import EngineLink
from dagmux.client.handle import RunHandle
from dagmux.client.reader import RunReader
from dagmux.locks.survey import LockView, survey
from dagmux.repo import Repo
from dagmux.run.requests import AnyRequest, Prune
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

    def records(self) -> list[tuple[Setup, Head]]:
        """Every run's set-up and head, oldest first. Between two separate reads a run may come or go."""
        return self._reader.records()

    def pick(self, name: str | None = None, *, to_change: bool = False) -> str:
        """The named run, else the newest. With `to_change` a live run comes first; several are refused."""
        return self.find(name, "steer" if to_change else "read").name

    def find(self, name: str | None, purpose: Purpose, subject: str | None = None) -> RunHandle:
        """The run that a command means. `subject` is the task or decision that the command names."""

        def has_subject(candidate: str) -> bool:
            run = self.load(candidate)
            return subject in run.tasks or subject in run.decisions

        heads = self.heads()
        here = self._session_here(heads) if name is None else None
        chosen = choose_run(heads, name, purpose, has_subject if subject else None, here)
        if name is None and subject and heads[chosen].session and not has_subject(chosen):
            raise no_such_session(subject, heads)
        return self.run(chosen)

    def _session_here(self, heads: dict[str, Head]) -> str | None:
        """The open session whose worktree is the checkout that the command was called in."""
        for name, head in heads.items():
            if head.session and not head.session.closed:
                worktree = head.session.worktree or self.repo.run(name).trees
                if self.repo.root.is_relative_to(worktree):
                    return name
        return None

    def current(self) -> str | None:
        """The run that the cockpit opens on: the newest that is live, a plan's before a session."""
        heads = self.heads()

        def rank(name: str) -> tuple[bool, bool]:
            is_live = heads[name].state not in FINISHED
            return is_live, is_live and not heads[name].session

        return max(reversed(heads), key=rank, default=None)

    def load(self, name: str) -> Run:
        """The run as it stands. Whatever has not changed since the last call is the same object."""
        return self._reader.load(name)

    def events(self, name: str, after: int = 0) -> list[Entry]:
        return self._reader.events(name, after)

    def locks(self) -> list[LockView]:
        """The locks that are in use. All runs of a repository share them."""
        return survey(self.repo.locks)

    def watch(self, changed: Callable[[], object]) -> Callable[[], None]:
        """Call `changed`, on another thread, after each stored change. Returns what stops that."""
        return self._reader.watch(changed)

    def change_stamp(self) -> object:
        """A value that differs after each stored change, for the cost of one `stat`; None before any."""
        try:
            signal = (self.repo.signals / "changed").stat()
        except OSError:
            return None
        return signal.st_ino, signal.st_mtime_ns

    def why_engine_stalled(self) -> str:
        """Say why an engine that is up does nothing, with the remedy. This is empty for any other."""
        return self._engine.why_stalled()

    def prune(self) -> str:
        """Forget the old runs, where `prune_days` is set. Returns what went and what stayed."""
        from dagmux.config.load import load_config

        days = load_config(self.repo.root).prune_days if self.heads() else None
        if days is None:
            return ""
        for name, head in self.heads().items():
            if head.ended is not None and self.engine_pid():
                self.run(name).load_when_idle()  # A run that is being tidied would be passed over.
        return self._engine.request("", Prune(days))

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
