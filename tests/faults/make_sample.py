"""Store real runs as `databases/vN.sql`, once for each released version of the database.

    python -m tests.faults.make_sample [FOLDER]

FOLDER holds the `dagmux` program of the release that is to write them; by default it is this checkout's.
The run `auth` is cut off where it has a task in every state and a row of every kind. From release 0.2 on,
there are also sessions, a stack of tasks that worked ahead, a run on an ssh host and a pull request, for
which sshd and gh must be installed. `vN.json` holds what that release printed for each run, so that every
later dagmux is shown to read them the same.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.github import GitHub
from tests.support.pulls import host_repository
from tests.support.rig import Rig, until
from tests.support.sessions import Sessions
from tests.support.ssh_host import SshHost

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
RUNS_SINCE_0_2 = ("closed", "live", "pushed", "stack", "remote")


def wait_for(rig, run, part, **wanted):
    """Wait until the list `part` of the run's status has an item with these values."""
    until(lambda: any(wanted.items() <= one.items() for one in rig.status("--run", run)[part]), str(wanted))


def play_sessions(rig, github):
    sessions, pulls = Sessions(rig), host_repository(rig, github)
    for name in ("closed", "live", "pushed"):
        (sessions.new(name) / f"{name}.txt").write_text(name)
    sessions.land("pushed", "--pr")
    (pull,) = pulls
    pulls.set_check(pull, "tests", "FAILURE", "FAILED test_login")
    pulls.comment(pull, "Rename it.")
    until(lambda: sessions.task("pushed")["pull_request"]["comments"])
    rig.dagmux("close", "closed")
    sessions.land("live")
    rig.dagmux("rename", "live", "--title", "Mend the login")


def play_stack(rig):
    """Leave `top` approved on top of `bottom`, which waits for review, and `orphan` without its parent."""
    parents = {"bottom": [], "top": ["bottom"], "dropped": [], "orphan": ["dropped"]}
    tasks = [
        {"id": id, "run": f"touch {id}", "deps": deps, "commit_message": f"Add {id}"}
        for id, deps in parents.items()
    ]
    rig.start(*tasks, name="stack", file="stack.toml", ahead=4, slots=1, gates={"tests": "true"})
    for id in parents:
        wait_for(rig, "stack", "decisions", id=id, kind="review")
    rig.dagmux("approve", "top", "--commit-message", "Add the top")
    rig.dagmux("skip", "dropped")
    wait_for(rig, "stack", "decisions", id="orphan", kind="orphaned")


def play_remote(rig, box):
    """Leave one task in review on the host, and one running there when its link is cut."""
    tasks = [{"id": "done", "run": "touch done"}, {"id": "busy", "run": 'echo up > "$OUT/busy"; sleep 600'}]
    rig.start(*tasks, name="remote", file="remote.toml", flags=("--host", box.name, "--slots", "2"))
    wait_for(rig, "remote", "decisions", id="done", kind="review")
    box.wait_file("busy")
    box.cut()
    wait_for(rig, "remote", "tasks", id="busy", activity="unreachable")


def play(rig):
    for name in ("script", "retries", "limited"):
        rig.agent(AGENT, name, interactive=True)
    rig.run({"id": "a", "run": "touch a"}, name="landed", file="landed.toml")
    rig.dagmux("land", "--yes", "--run", "landed")
    rig.start({"id": "a", "run": "sleep 600"}, name="aborted", file="aborted.toml")
    rig.dagmux("abort", "--run", "aborted")
    plan = rig.plan({"id": "a", "run": "touch b"}, name="proposed", file="proposed.toml", merge={"batch": 2})
    rig.dagmux("run", plan, "--detach", code=None)

    gate = 'test ! -e slow || { echo up > "$OUT/gate"; sleep 600; }'
    rig.start(*TASKS, name="auth", goal="Add sign-in.", slots=20, gates={"tests": gate})
    waits = {"api-docs": "split", "ui": "question", "schema": "plan", "説明": "review", "slow": "review"}
    waits |= dict.fromkeys(["deploy", "lint", "legacy", "loop"], "failure")
    for id, kind in (waits | dict.fromkeys(["asks", "stopped"], "attention")).items():
        wait_for(rig, "auth", "decisions", id=id, kind=kind)
    wait_for(rig, "auth", "tasks", id="checked", state="checking")
    for id in ("retries", "limited"):
        wait_for(rig, "auth", "tasks", id=id, state="running", activity="rate-limited")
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
        rig, runs, neutral = Rig(Path(folder, "engine")), RUNS, {}
        rig.env["PATH"] = f"{programs}:{rig.env['PATH']}"
        with ExitStack() as stack:
            stack.callback(rig.close)
            if rig.dagmux("--version").stdout.split()[1] != "0.1.0":
                box = stack.enter_context(closing(SshHost(rig)))
                play_sessions(rig, stack.enter_context(GitHub()))
                play_stack(rig)
                play_remote(rig, box)
                runs += RUNS_SINCE_0_2
                neutral = {box.socket: "/example/box/tmux", box.folder: "/example/box"}
            play(rig)
            rig.kill_all()
            shown = json.dumps({run: printed(rig, run) for run in runs}, ensure_ascii=False)
        with closing(sqlite3.connect(rig.repo / ".git/dagmux/state.db")) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            sql = "\n".join([f"PRAGMA user_version = {version};", *dump(db)])
    neutral |= {rig.socket: "/example/tmux", rig.folder: "/example", programs.parent: "/example/python"}
    for suffix, text in (("sql", sql), ("json", shown)):
        for real, name in neutral.items():
            text = text.replace(str(real), name)
        (Path(__file__).parent / f"databases/v{version}.{suffix}").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
