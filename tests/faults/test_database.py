"""The database: every version that was released opens, and a newer or damaged one is refused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dagmux.storage.database import TYPES, VERSION, Store, encode


def execute(database, script):
    with closing(sqlite3.connect(database)) as db:
        db.executescript(f"BEGIN; {script}; COMMIT;")


def sample(repo, version=VERSION):
    database = repo / ".git/dagmux/state.db"
    database.parent.mkdir(parents=True)
    execute(database, (Path(__file__).parent / f"databases/v{version}.sql").read_text(encoding="utf-8"))
    return database


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_sample_of_each_version_opens(rig, version):
    sample(rig.repo, version)
    status = rig.status()
    states = {task["id"]: task["state"] for task in status["tasks"]}
    assert {
        "types": "merged",
        "説明": "review",
        "slow": "approved",
        "lint": "failed",
    }.items() <= states.items()
    assert {d["kind"] for d in status["decisions"]} >= {"split", "question", "plan", "review", "failure"}
    assert "Ids are strings." in rig.dagmux("events").stdout
    assert "types" in rig.dagmux("report").stdout


def test_no_stored_field_is_dropped_without_a_new_version(tmp_path):
    database = sample(tmp_path)
    with closing(Store(database)) as store, closing(sqlite3.connect(database)) as db:
        run = store.load("auth")
        rows = db.execute("SELECT kind, key, body FROM items WHERE body NOT NULL").fetchall()
    assert {kind for kind, _, _ in rows} == TYPES.keys()
    for kind, key, body in rows:
        value = getattr(run, kind)[key] if key else getattr(run, kind)
        assert json.loads(body).keys() <= json.loads(encode(value)).keys()


def test_a_newer_database_is_refused_and_left_as_it_is(rig):
    database = sample(rig.repo)
    execute(database, f"PRAGMA user_version = {VERSION + 1}")
    before = database.read_bytes()
    for command in ("status", "pause"):
        assert "Upgrade dagmux" in rig.dagmux(command, code=1).stderr
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE items SET body = substr(body, 1, 20) WHERE kind = 'progress'",
        "UPDATE items SET kind = 'progres' WHERE kind = 'progress'",
        "DELETE FROM items WHERE kind = 'setup'",
    ],
)
def test_a_damaged_row_is_named_as_damage(rig, damage):
    execute(sample(rig.repo), damage)
    assert "state.db is damaged" in rig.dagmux("status", code=1).stderr


def test_after_the_file_is_destroyed_the_work_is_there_and_a_new_run_keeps_off_it(rig):
    rig.run({"id": "a", "run": "echo merged > a"}, {"id": "b", "run": "echo loose > b; exit 1"}, code=3)
    worktree = Path(rig.task("b")["worktree"])
    rig.kill_all()
    files = list((rig.repo / ".git/dagmux").glob("state.db*"))
    for file in files:
        file.write_bytes(b"\xaa" * 8192)
    for command in ("status", "clean --force"):
        assert "git for-each-ref" in rig.dagmux(*command.split(), code=1).stderr
    for file in files:
        file.unlink(missing_ok=True)
    rig.run({"id": "b", "run": "touch b"})
    rig.dagmux("clean", "--force")
    assert rig.git("show", "dagmux/plan/integration:a") == "merged"
    assert (worktree / "b").read_text() == "loose\n"
