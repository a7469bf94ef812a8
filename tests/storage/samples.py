"""The databases that earlier releases wrote; `tests/faults/make_sample.py` made them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "faults/databases"
RELEASED = sorted(int(path.stem[1:]) for path in FOLDER.glob("v*.sql"))


def execute(database, script):
    with closing(sqlite3.connect(database)) as db:
        db.executescript(f"BEGIN; {script}; COMMIT;")


def query(database, sql):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(sql).fetchall()


def sample(repo, version=1):
    """Put the sample of this version into the repository, and return its path."""
    database = repo / ".git/dagmux/state.db"
    database.parent.mkdir(parents=True)
    query(database, "PRAGMA journal_mode = WAL")
    execute(database, (FOLDER / f"v{version}.sql").read_text(encoding="utf-8"))
    return database


def printed(version=1):
    """Return the `status` and `events` that the release printed for each run of its sample."""
    return json.loads((FOLDER / f"v{version}.json").read_text(encoding="utf-8"))


def restricted(new, old):
    """Return the JSON value `new` without the keys that `old` lacks, since a release may add keys."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: restricted(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(restricted, new, old))
    return new
