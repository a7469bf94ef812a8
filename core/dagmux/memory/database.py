"""The memory's SQLite file: its schema, its version, and its failures as errors that a user can act on."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagmux.errors import DagmuxError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"dgmm")
BUSY_SECONDS = 30
_START_ANEW = "Move it away to start with an empty memory; runs are stored elsewhere."

SCHEMA = (
    """CREATE TABLE tasks (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL, task TEXT NOT NULL,
        digest TEXT NOT NULL,  -- of all that was remembered, which tells a repeat from a task done anew
        work TEXT NOT NULL,    -- a digest of its prompt or command
        title TEXT NOT NULL, is_command INTEGER NOT NULL, minutes REAL,
        UNIQUE (run, task))""",
    "CREATE INDEX tasks_by_work ON tasks (work)",
    "CREATE INDEX tasks_by_title ON tasks (title)",
    # AUTOINCREMENT keeps a forgotten id from coming to mean another entry.
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER REFERENCES tasks ON DELETE CASCADE,
        kind TEXT NOT NULL, text TEXT NOT NULL, at REAL NOT NULL,
        subject TEXT)          -- a symbol's file and name; the newest entry on a subject is the true one""",
    "CREATE INDEX entries_by_task ON entries (task)",
    "CREATE INDEX entries_by_subject ON entries (subject)",
    """CREATE TABLE places (
        entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, path TEXT NOT NULL,
        PRIMARY KEY (entry, path)) WITHOUT ROWID""",
    "CREATE INDEX places_by_path ON places (path)",
    "CREATE VIRTUAL TABLE words USING fts5 (text, about, tokenize = 'porter unicode61 remove_diacritics 2')",
    "CREATE TRIGGER forget AFTER DELETE ON entries BEGIN DELETE FROM words WHERE rowid = old.id; END",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Database:
    """This is one connection. Writes are rare, so it keeps SQLite's default journal."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Inside another transaction, this is a part of that one."""
        if self._connection.in_transaction:
            yield self._connection
            return
        with self._errors(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def _prepare(self) -> None:
        with self._errors():
            self._connection.execute("PRAGMA foreign_keys = ON")
        with self.transaction() as db:
            if self._is_ready(db):
                return
        with self.transaction(write=True) as db:
            if not self._is_ready(db):
                os.chmod(self._path, 0o600)
                for statement in SCHEMA:
                    db.execute(statement)

    def _is_ready(self, db: sqlite3.Connection) -> bool:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise DagmuxError(f"{self._path}: this is not a dagmux memory", _START_ANEW)
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise DagmuxError(
                f"{self._path}: a newer dagmux wrote this memory (format {version}, not {VERSION})",
                "Upgrade dagmux. The file was left as it is.",
            )
        return True

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if "fts5" in str(error) and "no such module" in str(error):
                hint = "Use a Python whose SQLite was built with FTS5."
            elif "locked" in str(error):
                hint = "Another program holds the file. Close it and try again."
            elif type(error) is sqlite3.DatabaseError or "no such" in str(error):
                hint = f"The file is damaged. {_START_ANEW}"
            else:
                hint = "Check that its folder is writable and that the disk has room."
            raise DagmuxError(f"{self._path}: cannot use the memory: {error}", hint) from None
