"""Reading a repository's runs from its database."""

import threading
from collections.abc import Callable

from dagmux.errors import Refused
from dagmux.repo import Repo
from dagmux.run.state import Entry, Head, Run, Setup
from dagmux.storage.database import Store


def no_run_yet() -> Refused:
    hint = 'Start an agent with `dagmux new "PROMPT"`, or a plan with `dagmux run PLAN`.'
    return Refused("This repository has no run yet.", hint)


class RunReader:
    """Threads may share a reader. It opens the database once the engine has created it."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._store: Store | None = None
        self._lock = threading.Lock()

    def heads(self) -> dict[str, Head]:
        with self._lock:
            store = self._open()
            return store.heads() if store else {}

    def setups(self) -> dict[str, Setup]:
        with self._lock:
            store = self._open()
            return store.setups() if store else {}

    def records(self) -> list[tuple[Setup, Head]]:
        with self._lock:
            store = self._open()
            return store.records() if store else []

    def load(self, name: str) -> Run:
        with self._lock:
            return self._require().load(name)

    def events(self, name: str, after: int) -> list[Entry]:
        with self._lock:
            return self._require().events(name, after)

    def warnings(self, name: str) -> list[Entry]:
        with self._lock:
            return self._require().warnings(name)

    def watch(self, changed: Callable[[], object]) -> Callable[[], None]:
        from dagmux.base.folder_watch import on_arrival

        return on_arrival(self._repo.create().signals, lambda _: changed())

    def _open(self) -> Store | None:
        if self._store is None and self._repo.database.exists():
            store = Store(self._repo.database)
            self._store = store if store.version else None
        return self._store

    def _require(self) -> Store:
        if store := self._open():
            return store
        raise no_run_yet()
