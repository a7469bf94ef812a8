"""The database's tables, and the records that their rows hold as JSON."""

import json
from typing import Any, get_args, get_type_hints

import msgspec

from dagmux.run.state import Head, Run, Setup

VERSION = 2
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

SINGLES = {"setup": Setup, "head": Head}
"""These fields of a `Run` are one row each."""
TABLES = {name: get_args(kind)[1] for name, kind in get_type_hints(Run).items() if name not in SINGLES}
"""These fields of a `Run` have a row for each key."""
TYPES = SINGLES | TABLES
"""A row of `items` holds the record that its `kind` names here."""


def encode(value: object) -> bytes:
    """Return `value` as JSON. The bytes of a file name that are not UTF-8 become question marks."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


def decode(kind: str, body: bytes) -> Any:
    """Return the record in a row of today's version."""
    return msgspec.json.decode(body, type=TYPES[kind])
