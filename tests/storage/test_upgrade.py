"""Release 0.1 is replaced by today's code, at the same path, while its run has live workers."""

import io
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from dagmux import __version__
from dagmux.repo import Repo
from dagmux.storage.rows import VERSION
from tests.storage.samples import execute, query
from tests.support.rig import until

RELEASE = "ca700ae"
CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("core/dagmux", "cli/dagmux_cli", "tui/dagmux_tui")

AGENT = """
    set -e
    await() { until test -e "$OUT/$1"; do sleep 0.05; done; }
    echo started >> "$OUT/$DAGMUX_TASK.starts"
    case $DAGMUX_TASK in
        asks) dagmux worker ask "Which colour?" --wait > colour ;;
        holds) prisma migrate first; touch held ;;
        waits) await first; prisma migrate second; touch waited ;;
        reviewed)
            echo one > text; dagmux worker done -m "Wrote it."
            dagmux worker next > /dev/null; echo two >> text ;;
        late)
            await upgraded
            prisma migrate third
            dagmux --version > version
            dagmux worker note "Noted after the upgrade."
            echo '{"hook_event_name": "PermissionRequest", "tool_input": {"command": "make"}}' |
                "$DAGMUX_BIN/dagmux" worker hook claude > permission ;;
        *) touch "$DAGMUX_TASK" ;;
    esac
    dagmux worker done
    exec cat
"""
PRISMA = """#!/bin/sh
echo "in $2" >> "$OUT/migrations"; echo up > "$OUT/$2"
until test -e "$OUT/release"; do sleep 0.05; done
echo "out $2" >> "$OUT/migrations"
"""
# Only the migration changes a row and keeps its `rev`, so this counts for ever in the middle of it.
STALL = """
CREATE TRIGGER stall AFTER UPDATE ON items WHEN NEW.rev = OLD.rev BEGIN
    SELECT (WITH RECURSIVE ones(n) AS (SELECT 1 UNION ALL SELECT n FROM ones) SELECT sum(n) FROM ones);
END
"""


@pytest.fixture
def site(rig):
    """The folder that dagmux is installed in, which at first holds release 0.1."""
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(rig.folder / "release")
    site = rig.folder / "site"
    install(rig.folder / "release", site)
    rig.env["PYTHONPATH"] = str(site)
    return site


def install(source, site):
    """Remove the old files and then write the new ones, as an installer does."""
    shutil.rmtree(site, ignore_errors=True)
    for package in PACKAGES:
        shutil.copytree(source / package, site / Path(package).name)


def engine_version(rig):
    return (rig.repo / ".git/dagmux/engine.lock").read_text().partition(" ")[2]


def lock_queue(status):
    return [(lock["name"], lock["holder"], *lock["waiting"]) for lock in status["locks"]]


def has_merge_commits(rig, branch):
    return bool(rig.git("rev-list", "--merges", branch))


def is_being_written(database):
    with closing(sqlite3.connect(database, timeout=0)) as db:
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def kill_the_migration(rig, database):
    """Kill the new engine inside the transaction that `STALL` holds open."""
    copy = database.with_name("state.db.v1")
    until(lambda: copy.exists() and is_being_written(database), rig.faults)
    assert engine_version(rig) == __version__
    pid = int(database.with_name("engine.lock").read_text().split()[0])
    (engine,) = (process for process in rig.processes() if process.pid == pid)
    engine.kill()
    execute(database, "DROP TRIGGER stall")


@pytest.mark.parametrize("killed", [False, True], ids=["undisturbed", "killed in the migration"])
def test_a_run_with_live_workers_finishes_after_the_upgrade(rig, site, killed):
    prisma = rig.folder / "bin/prisma"
    prisma.parent.mkdir()
    prisma.write_text(PRISMA)
    prisma.chmod(0o755)
    rig.env["PATH"] = f"{prisma.parent}:{rig.env['PATH']}"
    rig.agent(AGENT, interactive=True)
    # 0.1 asked no consent for `splits`, and its run needs none to go on.
    rig.commit({"dagmux.toml": 'splits = "accept"\ngates.tests = "true"\nlocks.db = ["prisma migrate"]\n'})
    tasks = [
        {"id": "asks", "prompt": "Ask.", "review": "auto", "locks": ["browser"]},
        {"id": "reviewed", "prompt": "Write."},
        *({"id": id, "prompt": "Go.", "review": "auto"} for id in ("holds", "waits", "late")),
        {"id": "after", "prompt": "Go.", "review": "auto", "deps": ["reviewed"]},
    ]
    rig.start(*tasks, slots=6)
    question, review = rig.wait_decision("asks", "question"), rig.wait_decision("reviewed", "review")
    locks = [("browser", "asks"), ("db", "holds", "waits")]
    rig.until(lambda status: lock_queue(status) == locks)
    rig.wait_file("late.starts")
    assert engine_version(rig) == "0.1.0"

    database = rig.repo / ".git/dagmux/state.db"
    if killed:
        execute(database, STALL)
    install(CHECKOUT, site)
    if killed:
        kill_the_migration(rig, database)
        assert query(database, "PRAGMA user_version") == [(1,)]
        assert query(database, "SELECT * FROM items") == query(f"{database}.v1", "SELECT * FROM items")
        status = rig.status()
        assert (status["engine_pid"], lock_queue(status)) == (None, locks)
        for before in (question, review):
            rig.wait_decision(before["id"], before["kind"], rev=before["rev"])
        rig.dagmux("resume")
    until(lambda: query(database, "PRAGMA user_version") == [(VERSION,)], rig.faults)
    assert engine_version(rig) == __version__
    # A thread of the old engine may have logged an import that failed while its files were replaced.
    (rig.repo / ".git/dagmux/engine.log").write_text("")
    assert lock_queue(rig.status()) == locks
    # Neither of these asks for consent again, and both read a configuration that has today's defaults.
    rig.dagmux("resume")
    rig.dagmux("run", rig.folder / "plan.toml", "--detach")

    (rig.out / "upgraded").touch()
    rig.until(lambda status: ("db", "holds", "waits", "late") in lock_queue(status))
    (rig.out / "release").touch()
    rig.dagmux("answer", "asks", "Blue.", "--rev", question["rev"])
    rig.dagmux("reject", "reviewed", "-m", "Add a line.", "--rev", review["rev"])
    rig.wait_decision("late", "attention")
    rig.dagmux("approve", "late")
    rig.wait_decision("reviewed", "review", rev=review["rev"] + 1)
    rig.dagmux("approve", "reviewed")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")

    landed = {path.name: path.read_text() for path in rig.repo.iterdir() if path.is_file()}
    assert landed.keys() >= {"held", "waited", "after"}
    assert (landed["colour"], landed["text"]) == ("Blue.\n", "one\ntwo\n")
    assert __version__ in landed["version"]
    assert json.loads(landed["permission"])["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    assert "Noted after the upgrade." in rig.dagmux("events").stdout
    turns = [f"{way} {name}" for name in ("first", "second", "third") for way in ("in", "out")]
    assert (rig.out / "migrations").read_text().splitlines() == turns
    assert [(rig.out / f"{task['id']}.starts").read_text() for task in tasks] == ["started\n"] * len(tasks)
    assert has_merge_commits(rig, "main")
    ((setup,),) = query(database, "SELECT body FROM items WHERE kind = 'setup'")
    assert json.loads(setup)["config"]["merge"]["history"] == "merge"
    assert json.loads(setup)["config"]["worktree"]["caches"] == ["**"]


def test_a_newer_install_elsewhere_takes_over_with_the_request_that_0_1_left(rig, site):
    rig.start({"id": "a", "run": 'until test -e "$OUT/go"; do sleep 0.05; done; touch a'})
    old = rig.until(lambda status: status["tasks"][0]["pane"] and status)["engine_pid"]
    (engine,) = (process for process in rig.processes() if process.pid == old)
    engine.suspend()
    requests = Repo.find(rig.repo).operator / "requests"
    with subprocess.Popen(["dagmux", "resume"], cwd=rig.repo, env=rig.env) as client_of_0_1:
        try:
            until(lambda: list(requests.glob("[!.]*")), "the request")
            # The old client would start an engine of its own as soon as the lock is free.
            (waiting,) = (process for process in rig.processes() if process.pid == client_of_0_1.pid)
            waiting.suspend()
            del rig.env["PYTHONPATH"]
            assert rig.status()["engine_pid"] == old
            rig.dagmux("slots", "3")
            assert engine_version(rig) == __version__
            waiting.resume()
            assert client_of_0_1.wait(60) == 0
        finally:
            client_of_0_1.kill()
    ((setup,),) = query(rig.repo / ".git/dagmux/state.db", "SELECT body FROM items WHERE kind = 'setup'")
    assert json.loads(setup)["config"]["worktree"]["caches"] == ["**"]
    (rig.out / "go").touch()
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert has_merge_commits(rig, "dagmux/plan/integration")

    refused = rig.dagmux("status", env={"PYTHONPATH": str(site)}, code=1)
    assert "Upgrade dagmux" in refused.stderr


def test_every_command_flag_and_python_name_of_0_1_is_still_called_in_the_same_way(rig, site):
    def interface():
        script = Path(__file__).with_name("interface.py")
        return json.loads(subprocess.check_output([sys.executable, script], env=rig.env))

    then = interface()
    del rig.env["PYTHONPATH"]
    now = interface()
    assert "dagmux new" in now.keys() - then.keys()
    assert then.keys() - now.keys() == set()
    for name, parameters in then.items():
        kept, added = now[name][: len(parameters)], now[name][len(parameters) :]
        assert kept == parameters, name
        assert not any(is_required for _, _, is_required in added), name
