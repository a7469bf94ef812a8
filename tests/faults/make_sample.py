"""Store a real run as `databases/vN.sql`: `python -m tests.faults.make_sample`, once for each new version.

The run is cut off where it has a row of every kind, so that every later dagmux is shown to read them all.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from dagmux.storage.database import VERSION
from tests.support.rig import Rig

AGENT = """
    echo "$DAGMUX_ATTEMPT" > "$DAGMUX_TASK.txt"
    case $DAGMUX_TASK in
        types) dagmux worker note "Ids are strings."; dagmux worker done -m "Added User." ;;
        ui) dagmux worker ask "Which colour?" ;;
        api) dagmux worker split --id api-docs --prompt "Document it." --files docs/ ;;
        schema) dagmux worker plan README.md ;;
        deploy) dagmux worker blocked -m "There is no key." ;;
        *) dagmux worker done ;;
    esac
    if [ $DAGMUX_TASK = types ]; then dagmux worker next; fi
    exec cat
"""
TASKS = [
    {"id": "types", "prompt": "Add User.", "outputs": ["User"], "verify": ["true"], "review": "auto"},
    {"id": "api", "prompt": "Add the endpoints.", "consumes": ["User"], "files": ["api.txt"]},
    {"id": "ui", "title": "Sign-in page", "prompt": "Add the page.", "locks": ["browser"], "minutes": 20},
    {"id": "schema", "prompt": "Add the table.", "plan_first": True},
    {"id": "deploy", "prompt": "Deploy it.", "timeout": 30},
    {"id": "説明", "run": "touch 説明.md stray", "files": ["説明.md"], "deps": ["types"]},
    {"id": "lint", "run": "echo 'line too long'; exit 1"},
    {"id": "legacy", "run": "exit 1"},
    {"id": "slow", "run": "touch slow", "deps": ["types"]},
    {"id": "e2e", "run": "true", "deps": ["api", "ui"]},
]


def play(rig):
    rig.agent(AGENT, interactive=True)
    gate = 'test ! -e slow || { echo up > "$OUT/gate"; sleep 600; }'
    rig.start(*TASKS, name="auth", goal="Add sign-in.", slots=10, gates={"tests": gate})
    waits = {"api-docs": "split", "ui": "question", "schema": "plan", "説明": "review", "slow": "review"}
    for id, kind in (waits | dict.fromkeys(["deploy", "lint", "legacy"], "failure")).items():
        rig.wait_decision(id, kind)
    rig.dagmux("skip", "legacy")
    rig.dagmux("land", "--yes")
    rig.dagmux("approve", "slow")
    rig.wait_file("gate")
    rig.dagmux("send", "ui", "Keep it plain.")


def dump(database):
    """SQL in which the JSON stays readable; SQLite's own dump would write it in hexadecimal."""
    with closing(sqlite3.connect(database)) as db:
        yield f"PRAGMA user_version = {VERSION};"
        yield from (f"{sql};" for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL"))
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid"):
                yield f"INSERT INTO {table} VALUES ({', '.join(map(literal, row))});"


def literal(value):
    if isinstance(value, bytes):
        return f"CAST({literal(value.decode())} AS BLOB)"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


def main():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        try:
            play(rig)
        finally:
            rig.close()
        sql = "\n".join(dump(rig.repo / ".git/dagmux/state.db"))
    for real, neutral in {
        rig.socket: "/example/tmux",
        rig.folder: "/example",
        sys.prefix: "/example/python",
    }.items():
        sql = sql.replace(str(real), neutral)
    (Path(__file__).parent / "databases" / f"v{VERSION}.sql").write_text(f"{sql}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
