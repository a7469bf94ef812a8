"""Runs and their event logs in SQLite. The engine is the only writer.

Each task, worker, decision and job is a row of its own, so an event costs what it changed, and a
reader fetches only the rows that are newer than what it has.
"""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dagmux.errors import DagmuxError
from dagmux.git.locate import present_checkout
from dagmux.run.state import Entry, Head, Run, Setup
from dagmux.storage import rows
from dagmux.storage.rows import SINGLES, TYPES, VERSION, encode

__all__ = ["VERSION", "Store", "StoreError", "encode"]

# A row whose body is NULL has been deleted. The row stays so that a reader learns of the deletion.
PUT = """
INSERT INTO items VALUES (?, ?, ?, ?, ?)
ON CONFLICT (run, kind, key) DO UPDATE SET rev = excluded.rev, body = excluded.body
"""


class StoreError(DagmuxError):
    """The database could not be read or written."""


class Damaged(StoreError):
    """The file, or a row in it, is not what dagmux wrote."""


class Store:
    """A store is one connection, for one thread at a time. It reads every released version."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        """With `create`, the file is made or migrated. Only the holder of the engine's lock passes it."""
        self.path = path
        self._seen: dict[str, tuple[int, Run]] = {}
        with self._errors():
            mode = "rwc" if create else "rw"
            self._db = sqlite3.connect(
                f"{path.as_uri()}?mode={mode}",
                timeout=10,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            self.version = self._read_version()
            """This is the file's version at the latest read, or 0 while it has no tables."""
            if create and self.version == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(rows.SCHEMA)
            elif create and self.version == 1:
                self._migrate()
            if create:
                self.version = VERSION

    def close(self) -> None:
        self._db.close()

    def heads(self) -> dict[str, Head]:
        """Return every run's head by name, oldest first."""
        return self._of_every_run("head")

    def setups(self) -> dict[str, Setup]:
        """Return every run's set-up by name, oldest first."""
        return self._of_every_run("setup")

    def records(self) -> list[tuple[Setup, Head]]:
        """Return every run's set-up and head as of one moment, oldest first."""
        query = (
            "SELECT setups.body, heads.body FROM items heads JOIN items setups USING (run) "
            "WHERE heads.kind = 'head' AND setups.kind = 'setup' ORDER BY heads.rowid"
        )
        with self._reading() as decode:
            return [(decode("setup", setup), decode("head", head)) for setup, head in self._db.execute(query)]

    def load(self, name: str) -> Run:
        """Return the run as it stands. Whatever has not changed since the last call is the same object."""
        seen, run = self._seen.get(name, (0, None))
        parts: dict[str, Any] = {}
        with self._reading() as decode:
            query = "SELECT kind, key, rev, body FROM items INDEXED BY items_by_rev WHERE run = ? AND rev > ?"
            for kind, key, rev, body in self._db.execute(f"{query} ORDER BY rowid", (name, seen)):
                if kind not in TYPES:
                    raise self._damaged("a row is of no known kind")
                seen = max(seen, rev)
                value = body and decode(kind, body)
                if kind in SINGLES:
                    parts[kind] = value
                    continue
                if kind not in parts:
                    parts[kind] = dict(getattr(run, kind, {}))
                if value:
                    parts[kind][key] = value
                else:
                    parts[kind].pop(key, None)
        if run and "head" in parts and parts["head"].created != run.head.created:
            del self._seen[name]  # The run was pruned, and a new one has taken its name.
            return self.load(name)
        if run is None:
            if not parts.keys() >= SINGLES.keys():
                raise self._damaged(f"the run `{name}` is incomplete")
            run = Run(**parts)
        elif parts:
            run = replace(run, **parts)
        if parts and self.version == 1:
            from dagmux.storage.version_1 import with_gate_1_kept

            run = with_gate_1_kept(run)
        self._seen[name] = (seen, run)
        return run

    def events(self, name: str, after: int = 0) -> list[Entry]:
        """Return the run's log, from after the entry numbered `after`."""
        with self._reading():
            query = "SELECT seq, body FROM events WHERE run = ? AND seq > ? ORDER BY seq"
            found = self._db.execute(query, (name, after))
            return [replace(msgspec.json.decode(body, type=Entry), seq=seq) for seq, body in found]

    def warnings(self, name: str) -> list[Entry]:
        """Return the warnings in the run's log, without decoding the rest of it."""
        with self._reading():
            is_warning = "json_extract(CAST(body AS TEXT), '$.kind') = 'warning'"
            query = f"SELECT body FROM events WHERE run = ? AND {is_warning} ORDER BY seq"
            return [msgspec.json.decode(body, type=Entry) for (body,) in self._db.execute(query, (name,))]

    def has_jobs(self, name: str) -> bool:
        with self._errors():
            query = "SELECT 1 FROM items WHERE run = ? AND kind = 'jobs' AND body IS NOT NULL"
            return self._db.execute(query, (name,)).fetchone() is not None

    def handled(self, request: str) -> tuple[bool, bytes | None]:
        """Say whether a request has been counted, and return its reply if that is ready."""
        with self._errors():
            row = self._db.execute("SELECT reply FROM requests WHERE id = ?", (request,)).fetchone()
        return (True, row[0]) if row else (False, None)

    def save(
        self,
        run: Run,
        changed: Sequence[tuple[str, str]],
        entries: Sequence[Entry],
        replies: Mapping[str, bytes | None],
    ) -> None:
        """Store one step: the `(kind, key)` items that it changed, its log, and the requests it counted."""
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            rev = self._db.execute("SELECT coalesce(max(rev), 0) + 1 FROM items").fetchone()[0]
            for kind, key in changed:
                value = getattr(run, kind) if kind in SINGLES else getattr(run, kind).get(key)
                self._db.execute(PUT, (run.name, kind, key, rev, value and encode(value)))
            log = [(run.name, encode(entry)) for entry in entries]
            self._db.executemany("INSERT INTO events (run, body) VALUES (?, ?)", log)
            self._db.executemany("INSERT OR REPLACE INTO requests VALUES (?, ?)", replies.items())

    def delete(self, name: str, requests: Sequence[tuple[str, str]]) -> None:
        """Delete a run with its log, and the counted requests whose ids lie in these spans."""
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            # Readers ask for what is newer than they have, so a row of no run keeps the highest revision.
            rev = self._db.execute("SELECT max(rev) FROM items").fetchone()[0]
            self._db.execute(PUT, ("", "", "", rev, None))
            self._db.execute("DELETE FROM items WHERE run = ?", (name,))
            self._db.execute("DELETE FROM events WHERE run = ?", (name,))
            self._db.executemany("DELETE FROM requests WHERE id BETWEEN ? AND ?", requests)
        self._seen.pop(name, None)

    def _of_every_run(self, kind: str) -> dict[str, Any]:
        with self._reading() as decode:
            found = self._db.execute("SELECT run, body FROM items WHERE kind = ? ORDER BY rowid", (kind,))
            return {name: decode(kind, body) for name, body in found}

    def _read_version(self) -> int:
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StoreError(
                f"{self.path} is of version {version}, and this dagmux reads up to version {VERSION}.",
                "Upgrade dagmux. Nothing was changed.",
            )
        return version

    def _migrate(self) -> None:
        from dagmux.storage.migration import migrate

        proposed = []
        for name, head in self.heads().items():
            if head.state == "proposed":
                with suppress(Damaged):
                    proposed.append(self.load(name))
        try:
            migrate(self._db, self.path, proposed)
        except OSError as error:
            hint = "Check that the disk has room and the folder is yours. The database was left as it is."
            raise StoreError(
                f"No copy of {self.path} can be kept before its upgrade: {error}.", hint
            ) from error

    @contextmanager
    def _reading(self) -> Iterator[Callable[[str, bytes], Any]]:
        """Yield the decoder for the rows that are read in this block.

        The engine may migrate the file at any moment, so the version and the rows are read in one
        transaction.
        """
        with self._errors(), self._db:
            self._db.execute("BEGIN")
            self.version = self._read_version()
            if self.version == 1:
                from dagmux.storage import version_1

                yield partial(self._decode, version_1.decode)
            else:
                yield partial(self._decode, rows.decode)

    def _decode(self, decode: Callable[[str, bytes], Any], kind: str, body: bytes) -> Any:
        """A run's checkout may have moved with the repository, or have been a worktree that is gone."""
        record = decode(kind, body)
        if isinstance(record, Setup):
            return replace(record, root=str(present_checkout(Path(record.root), self.path.parent.parent)))
        return record

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            hint = "Check that the disk has room and the file is yours; what was stored before is whole."
            raise StoreError(f"{self.path} cannot be used: {error}.", hint) from error
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> Damaged:
        return Damaged(
            f"{self.path} is damaged: {cause}.",
            "The work is still there: `git for-each-ref refs/heads/dagmux refs/dagmux` and "
            f"`git worktree list` show it. Move {self.path.name}* away to start afresh.",
        )
