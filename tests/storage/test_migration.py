"""From version 1 to version 2, on the database that release 0.1 wrote."""

import json
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace

from dagmux.config.model import Config, MergeConfig
from dagmux.plan.model import TaskState
from dagmux.run import events, requests
from dagmux.run.step import step
from dagmux.storage.database import Store, StoreError
from dagmux.storage.rows import TYPES, VERSION
from tests.storage.samples import execute, query, restricted, sample

ROWS = "SELECT * FROM items ORDER BY rowid"


@pytest.fixture
def database(tmp_path):
    return sample(tmp_path)


def migrate(database):
    Store(database, create=True).close()


def records(database):
    with closing(Store(database)) as store:
        runs = {name: (store.load(name), store.events(name)) for name in store.heads()}
        return runs, store.heads(), store.setups()


def load(database, name):
    with closing(Store(database)) as store:
        return store.load(name)


def version(database):
    return query(database, "PRAGMA user_version")[0][0]


def test_the_sample_has_a_task_in_every_state_and_a_row_of_every_kind(database):
    assert {progress.state for progress in load(database, "auth").progress.values()} == {*get_args(TaskState)}
    assert {kind for (kind,) in query(database, "SELECT kind FROM items WHERE body NOT NULL")} == TYPES.keys()


def test_a_reader_changes_nothing_and_sees_what_the_migration_stores(database):
    rows = query(database, ROWS)
    before = records(database)
    assert (version(database), query(database, ROWS)) == (1, rows)
    migrate(database)
    assert version(database) == VERSION
    assert records(database) == before


def test_one_read_gives_each_run_its_set_up_and_head_before_and_after_the_migration(database):
    for _ in range(2):
        with closing(Store(database)) as store:
            assert store.records() == [(store.setups()[name], head) for name, head in store.heads().items()]
            assert [setup.name for setup, _ in store.records()] == list(store.heads()) != []
        migrate(database)


def test_every_stored_value_is_kept(database):
    old = query(database, ROWS)
    others = [query(database, f"SELECT * FROM {table}") for table in ("events", "requests")]
    migrate(database)
    for (*place, before), (*new_place, after) in zip(old, query(database, ROWS), strict=True):
        assert new_place == place
        if before is None:
            assert after is None
        elif place[:3] != ["proposed", "decisions", "start"]:
            assert restricted(json.loads(after), json.loads(before)) == json.loads(before)
    assert [query(database, f"SELECT * FROM {table}") for table in ("events", "requests")] == others


def test_the_old_file_is_kept_and_a_second_engine_leaves_both_alone(database):
    old = query(database, ROWS)
    migrate(database)
    new = query(database, ROWS)
    migrate(database)
    copy = database.with_name("state.db.v1")
    assert (version(copy), query(copy, ROWS), query(database, ROWS)) == (1, old, new)


def test_a_new_database_needs_no_copy(tmp_path):
    migrate(tmp_path / "state.db")
    assert version(tmp_path / "state.db") == VERSION
    assert not list(tmp_path.glob("*.v1*"))


def test_every_run_keeps_the_behaviour_of_0_1(database):
    migrate(database)
    _, _, setups = records(database)
    assert len(setups) == 4
    for setup in setups.values():
        assert (setup.config.merge.history, setup.config.worktree.caches) == ("merge", ("**",))
    assert setups["proposed"].config.merge.batch == 2


@pytest.mark.parametrize("name", ["auth", "proposed"])
def test_running_the_plan_again_keeps_the_pins(database, name):
    migrate(database)
    run = load(database, name)
    read_anew = replace(run.setup, config=Config(agent="script", merge=MergeConfig(batch=5)), pinned=())
    asked = [requests.Start(read_anew, tuple(run.tasks.values()))]
    if run.head.started:
        asked.append(requests.Resume(read_anew))
    for request in asked:
        setup = step(run, events.Asked("1", request), run.head.created + 60, []).run.setup
        assert setup.config.merge == MergeConfig(batch=5, before_review=False, history="merge")
        assert (setup.config.worktree.caches, setup.pinned) == (("**",), run.setup.pinned)


def test_an_open_gate_1_is_passed_with_the_rev_that_0_1_showed(database):
    ((body,),) = query(database, "SELECT body FROM items WHERE run = 'proposed' AND key = 'start'")
    rev = json.loads(body).get("rev", 1)
    migrate(database)
    run = load(database, "proposed")
    run = step(run, events.Asked("1", requests.Slots(2)), run.head.created, []).run
    assert run.decisions["start"].rev == rev
    assert step(
        run, events.Asked("2", requests.Approve("start", rev=rev)), run.head.created + 1, []
    ).run.head.started


def test_the_open_decisions_of_a_live_run_keep_their_revs(database):
    migrate(database)
    run = load(database, "auth")
    now = max(decision.opened for decision in run.decisions.values())
    after = step(run, events.Asked("1", requests.Resume()), now, []).run
    after = step(after, events.Tick(), now, []).run
    assert after.decisions == run.decisions


def test_a_reader_that_is_open_across_the_migration_goes_on(database):
    with closing(Store(database)) as reader:
        before = reader.load("auth")
        with closing(Store(database, create=True)) as engine:
            assert reader.load("auth") is before
            # A run that today's engine begins has no pins, though this reader opened a file of version 1.
            new = replace(before, setup=replace(before.setup, name="new", config=Config(), pinned=()))
            engine.save(new, [("setup", ""), ("head", "")], [], {})
            paused = replace(before, head=replace(before.head, paused=True))
            engine.save(paused, [("head", "")], [], {})
        assert reader.load("new").setup == reader.setups()["new"] == new.setup
        assert reader.load("auth") == paused
        assert reader.load("auth").tasks is before.tasks


def test_a_reader_that_is_open_across_a_later_migration_asks_for_an_upgrade(database):
    with closing(Store(database)) as reader:
        execute(database, f"PRAGMA user_version = {VERSION + 1}")
        with pytest.raises(StoreError, match="Upgrade dagmux"):
            reader.load("auth")


@pytest.mark.parametrize("damage", ["body = substr(body, 1, 20)", "kind = 'progres'"])
def test_a_damaged_run_does_not_keep_the_others_from_migrating(database, damage):
    live = load(database, "auth")
    execute(database, f"UPDATE items SET {damage} WHERE kind = 'progress' AND run = 'proposed'")
    migrate(database)
    assert (version(database), load(database, "auth")) == (VERSION, live)
    with pytest.raises(StoreError, match="is damaged"):
        load(database, "proposed")


def test_where_no_copy_can_be_kept_nothing_is_migrated(database):
    old = query(database, ROWS)
    database.with_name("state.db.v1").mkdir()
    with pytest.raises(StoreError, match=r"state\.db\.v1"):
        migrate(database)
    assert (version(database), query(database, ROWS)) == (1, old)


KILLED = """
import os, signal, sqlite3, sys
from pathlib import Path
from dagmux.storage.database import Store

path, left, connect = Path(sys.argv[1]), int(sys.argv[2]), sqlite3.connect

def count_down(statement):
    global left
    if statement.split()[0] in ("UPDATE", "COMMIT") or statement.split()[1:2] == ["IMMEDIATE"]:
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

def traced(*args, **keys):
    db = connect(*args, **keys)
    db.execute("PRAGMA cache_size = 1")  # Changed pages reach the disk before the commit.
    db.set_trace_callback(count_down)
    count_down("COMMIT")
    return db

sqlite3.connect = traced
Store(path, create=True)
"""


def test_a_kill_at_any_step_of_the_migration_loses_nothing(database):
    old, expected = query(database, ROWS), records(database)
    for kills in count():
        code = subprocess.run([sys.executable, "-c", KILLED, database, str(kills)]).returncode
        assert records(database) == expected
        if code == 0:
            break
        assert (code, version(database), query(database, ROWS)) == (-signal.SIGKILL, 1, old)
    assert kills > 8
    assert version(database) == VERSION
    assert [path.name for path in database.parent.glob("*.v1*")] == ["state.db.v1"]
    assert query(database.with_name("state.db.v1"), ROWS) == old


SETUP = {"name": "r", "source": "p", "root": "/r", "base": "main", "socket": "s", "session": "s"}
TASK = {"id": "a", "prompt": "Do it."}
REQUESTS_OF_0_1 = [
    {
        "type": "start",
        "setup": SETUP,
        "tasks": [TASK],
        "slots": 2,
        "selection": ["a"],
        "wave": 1,
        "yes": True,
    },
    {"type": "approve", "id": "a", "text": "Good.", "rev": 2, "winners": ["b"]},
    {"type": "reject", "id": "a", "text": "No.", "rev": 2},
    {"type": "answer", "id": "a", "text": "Blue.", "rev": 2},
    {"type": "send", "task": "a", "text": "Hello."},
    {"type": "retry", "task": "a", "fresh": True, "text": "Again."},
    {"type": "skip", "task": "a", "cascade": True},
    {"type": "stop", "task": "a"},
    {"type": "revert", "task": "a"},
    {"type": "add", "task": TASK},
    {"type": "edit", "task": TASK},
    {"type": "slots", "count": 3},
    {"type": "pause"},
    {"type": "resume", "setup": SETUP},
    {"type": "abort"},
    {"type": "land", "commit": "abc", "squash": True, "pr": True, "per_task": True},
    {"type": "sync"},
    {"type": "clean", "force": True},
]


@pytest.mark.parametrize("sent", REQUESTS_OF_0_1, ids=lambda sent: sent["type"])
def test_every_request_of_a_0_1_client_is_understood(sent):
    envelope = {"run": "r", "request": sent, "env": "QT1i"}
    decoded = msgspec.json.decode(json.dumps(envelope), type=requests.Envelope)
    assert json.loads(msgspec.json.encode(decoded)) == envelope
