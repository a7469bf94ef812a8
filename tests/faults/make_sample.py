"""Store real runs as `databases/vN.sql`, once for each released version of the database.

    python -m tests.faults.make_sample [FOLDER]

FOLDER holds the `dagmux` program of the release that is to write them; by default it is this checkout's.
The run `auth` is cut off where it has a task in every state and a row of every kind. `vN.json` holds what
that release printed for each run, so that every later dagmux is shown to read them the same.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.rig import Rig

AGENT = """
    hook() { echo "$1" | dagmux worker hook opencode; }
    echo "$DAGMUX_ATTEMPT" > "$DAGMUX_TASK.txt"
    case $DAGMUX_TASK in
        types) dagmux worker note "Ids are strings."; dagmux worker done -m "Added User." ;;
        ui) dagmux worker ask "Which colour?" ;;
        api) dagmux worker split --id api-docs --prompt "Document it." --files docs/ ;;
        schema) dagmux worker plan README.md ;;
        deploy) dagmux worker blocked -m "There is no key." ;;
        asks) hook '{"hook_event_name": "PermissionRequest", "tool_input": {"command": "make"}}' ;;
        retries) hook '{"hook_event_name": "Retry", "message": "429"}' ;;
        limited) hook '{"hook_event_name": "StopFailure", "error": "rate_limit"}' ;;
        stopped) hook '{"hook_event_name": "Interrupt"}' ;;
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
    {"id": "checked", "run": "touch checked", "verify": ["sleep 600"]},
    {"id": "loop", "prompt": "Try.", "until": "false", "max_rounds": 1},
    *({"id": id, "prompt": "Go."} for id in ("asks", "stopped")),
    *({"id": id, "prompt": "Go.", "agent": id} for id in ("retries", "limited")),
    {"id": "e2e", "run": "true", "deps": ["api", "ui"]},
]


RUNS = ("landed", "aborted", "proposed", "auth")


def play(rig):
    for name in ("script", "retries", "limited"):
        rig.agent(AGENT, name, interactive=True)
    rig.run({"id": "a", "run": "touch a"}, name="landed", file="landed.toml")
    rig.dagmux("land", "--yes")
    rig.start({"id": "a", "run": "sleep 600"}, name="aborted", file="aborted.toml")
    rig.dagmux("abort")
    plan = rig.plan({"id": "a", "run": "touch b"}, name="proposed", file="proposed.toml", merge={"batch": 2})
    rig.dagmux("run", plan, "--detach", code=None)

    gate = 'test ! -e slow || { echo up > "$OUT/gate"; sleep 600; }'
    rig.start(*TASKS, name="auth", goal="Add sign-in.", slots=20, gates={"tests": gate})
    waits = {"api-docs": "split", "ui": "question", "schema": "plan", "説明": "review", "slow": "review"}
    waits |= dict.fromkeys(["deploy", "lint", "legacy", "loop"], "failure")
    for id, kind in (waits | dict.fromkeys(["asks", "stopped"], "attention")).items():
        rig.wait_decision(id, kind)
    rig.wait_task("checked", "checking")
    for id in ("retries", "limited"):
        rig.wait_task(id, "running", activity="rate-limited")
    rig.dagmux("skip", "legacy", "--run", "auth")
    rig.dagmux("land", "--yes", "--run", "auth")
    rig.dagmux("approve", "slow", "--run", "auth")
    rig.wait_file("gate")
    rig.dagmux("send", "ui", "Keep it plain.", "--run", "auth")


def printed(rig, run):
    events = rig.dagmux("events", "--json", "--run", run).stdout.splitlines()
    return {"status": rig.status("--run", run), "events": [json.loads(line) for line in events]}


def dump(db):
    """Yield SQL in which the JSON stays readable; SQLite's own dump would write it in hexadecimal."""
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
    programs = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        rig.env["PATH"] = f"{programs}:{rig.env['PATH']}"
        try:
            play(rig)
            rig.kill_all()
            shown = json.dumps({run: printed(rig, run) for run in RUNS}, ensure_ascii=False)
        finally:
            rig.close()
        with closing(sqlite3.connect(rig.repo / ".git/dagmux/state.db")) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            sql = "\n".join([f"PRAGMA user_version = {version};", *dump(db)])
    neutral = {rig.socket: "/example/tmux", rig.folder: "/example", programs.parent: "/example/python"}
    for suffix, text in (("sql", sql), ("json", shown)):
        for real, name in neutral.items():
            text = text.replace(str(real), name)
        (Path(__file__).parent / f"databases/v{version}.{suffix}").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
