"""Rewriting a database of version 1 as version 2. Only the engine does so, while it holds its lock."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import msgspec

from dagmux.run.state import Run
from dagmux.storage import rows, version_1


def migrate(db: sqlite3.Connection, path: Path, proposed: Iterable[Run]) -> None:
    """Copy the file at `path`, then convert its rows in one transaction. The log needs no change.

    `proposed` are the runs that wait at Gate 1, as a reader sees them. Each row keeps its `rev`, since a
    reader that is open already has the converted record.
    """
    _keep_copy(db, path.with_name(f"{path.name}.v1"))
    with db:
        db.execute("BEGIN IMMEDIATE")
        _convert_items(db)
        for run in proposed:
            if gate := run.decisions.get("start"):
                update = "UPDATE items SET body = ? WHERE run = ? AND kind = 'decisions' AND key = 'start'"
                db.execute(update, (rows.encode(gate), run.name))
        db.execute(f"PRAGMA user_version = {rows.VERSION}")


def _keep_copy(db: sqlite3.Connection, copy: Path) -> None:
    """Write the copy under another name first, so that a file of its own name is always whole."""
    partial = copy.with_name(f"{copy.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(partial)) as target:
            db.backup(target)
        partial.replace(copy)
    finally:
        partial.unlink(missing_ok=True)


def _convert_items(db: sqlite3.Connection) -> None:
    """A damaged row stays as it is. It is reported when its run is read, and stops no other run."""
    for rowid, kind, body in db.execute("SELECT rowid, kind, body FROM items WHERE body NOT NULL").fetchall():
        if kind not in rows.TYPES:
            continue
        try:
            converted = rows.encode(version_1.decode(kind, body))
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue
        if converted != body:
            db.execute("UPDATE items SET body = ? WHERE rowid = ?", (converted, rowid))
