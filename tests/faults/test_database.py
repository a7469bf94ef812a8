"""The database: every version that was released opens, and a newer or damaged one is refused."""

import json
from pathlib import Path

import pytest

from dagmux.storage.database import VERSION, Store
from tests.storage.samples import RELEASED, execute, printed, restricted, sample


@pytest.mark.parametrize(
    ("version", "migrated"),
    [*((version, False) for version in RELEASED), *((old, True) for old in RELEASED if old < VERSION)],
)
def test_a_sample_of_each_version_reads_as_its_release_printed_it(rig, version, migrated):
    database = sample(rig.repo, version)
    if migrated:
        Store(database, create=True).close()
    for run, then in printed(version).items():
        lines = rig.dagmux("events", "--json", "--run", run).stdout.splitlines()
        now = {"status": rig.status("--run", run), "events": [json.loads(line) for line in lines]}
        for shown in (now, then):
            shown["status"].pop("behind", None)  # It counts commits, and a sample holds none.
            shown["status"].pop("repo", None)  # It is where the repository is now.
            for task in shown["status"]["tasks"]:
                if task["id"] == "limited":
                    del task["reason"]  # It counts down to the end of the rate limit.
        assert restricted(now, then) == then
    assert "types" in rig.dagmux("report", "--run", "auth").stdout


def test_the_present_version_has_a_sample():
    assert VERSION in RELEASED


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
