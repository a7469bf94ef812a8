"""Runs and their event logs in SQLite. The engine is the only writer.

Each task, worker, decision and job is a row of its own, so an event costs what it changed, and a
reader fetches only the rows that are newer than what it has.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec
from msgspec.structs import replace

from dagmux.errors import DagmuxError
from dagmux.run.state import Entry, Head, Run, Setup

VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE items (run TEXT, kind TEXT, key TEXT, rev INTEGER NOT NULL, body BLOB, UNIQUE (run, kind, key));
CREATE INDEX items_by_rev ON items (rev);
CREATE INDEX items_by_kind ON items (kind);
CREATE TABLE events (seq INTEGER PRIMARY KEY, run TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX events_by_run ON events (run, seq);
CREATE TABLE requests (id TEXT PRIMARY KEY, reply BLOB);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# A row whose body is NULL has been deleted; it stays so that a reader learns of that.
PUT = """
INSERT INTO items VALUES (?, ?, ?, ?, ?)
ON CONFLICT (run, kind, key) DO UPDATE SET rev = excluded.rev, body = excluded.body
"""

SINGLES = {"setup": Setup, "head": Head}
TABLES = {name: get_args(kind)[1] for name, kind in get_type_hints(Run).items() if name not in SINGLES}
TYPES = SINGLES | TABLES


class StoreError(DagmuxError):
    """The database could not be read or written."""


def encode(value: object) -> bytes:
    """`value` as JSON. The bytes of a file name that are not UTF-8 become question marks."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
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
            self.version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
            if self.version > VERSION:
                raise StoreError(
                    f"{path} is of version {self.version}, and this dagmux reads up to version {VERSION}.",
                    "Upgrade dagmux. Nothing was changed.",
                )
            if create and not self.version:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(SCHEMA)
                self.version = VERSION

    def close(self) -> None:
        self._db.close()

    def heads(self) -> dict[str, Head]:
        """Every run's head by name, oldest first."""
        with self._errors():
            rows = self._db.execute("SELECT run, body FROM items WHERE kind = 'head' ORDER BY rowid")
            return {name: msgspec.json.decode(body, type=Head) for name, body in rows}

    def setups(self) -> dict[str, Setup]:
        """Every run's set-up by name, oldest first."""
        with self._errors():
            rows = self._db.execute("SELECT run, body FROM items WHERE kind = 'setup' ORDER BY rowid")
            return {name: msgspec.json.decode(body, type=Setup) for name, body in rows}

    def load(self, name: str) -> Run:
        """The run as it stands. Whatever has not changed since the last call is the same object."""
        seen, run = self._seen.get(name, (0, None))
        parts: dict[str, Any] = {}
        with self._errors():
            query = "SELECT kind, key, rev, body FROM items INDEXED BY items_by_rev WHERE run = ? AND rev > ?"
            for kind, key, rev, body in self._db.execute(f"{query} ORDER BY rowid", (name, seen)):
                if kind not in TYPES:
                    raise self._damaged("a row is of no known kind")
                seen = max(seen, rev)
                value = body and msgspec.json.decode(body, type=TYPES[kind])
                if kind in SINGLES:
                    parts[kind] = value
                    continue
                if kind not in parts:
                    parts[kind] = dict(getattr(run, kind, {}))
                if value:
                    parts[kind][key] = value
                else:
                    parts[kind].pop(key, None)
        if run is None:
            if not parts.keys() >= SINGLES.keys():
                raise self._damaged(f"the run `{name}` is incomplete")
            run = Run(**parts)
        elif parts:
            run = replace(run, **parts)
        self._seen[name] = (seen, run)
        return run

    def events(self, name: str, after: int = 0) -> list[Entry]:
        """The run's log, from after the entry numbered `after`."""
        with self._errors():
            query = "SELECT seq, body FROM events WHERE run = ? AND seq > ? ORDER BY seq"
            rows = self._db.execute(query, (name, after))
            return [replace(msgspec.json.decode(body, type=Entry), seq=seq) for seq, body in rows]

    def has_jobs(self, name: str) -> bool:
        with self._errors():
            query = "SELECT 1 FROM items WHERE run = ? AND kind = 'jobs' AND body IS NOT NULL"
            return self._db.execute(query, (name,)).fetchone() is not None

    def handled(self, request: str) -> tuple[bool, bytes | None]:
        """Whether a request has been counted, and its reply if that is ready."""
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

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            hint = "Check that the disk has room and the file is yours; what was stored before is whole."
            raise StoreError(f"{self.path} cannot be used: {error}.", hint) from error
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged: {cause}.",
            "The work is still there: `git for-each-ref refs/heads/dagmux refs/dagmux` and "
            f"`git worktree list` show it. Move {self.path.name}* away to start afresh.",
        )
