"""What `clean` frees and what it cannot, and what `prune_days` forgets and never does."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from dagmux.client.connection import Client
from tests.support.github import GitHub, needs_gh
from tests.support.pulls import host_repository
from tests.support.rig import until

# Without these capabilities, root is held to a folder's permissions as any user is.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.getuid() == 0 else []
needs_a_user = pytest.mark.skipif(AS_A_USER and not shutil.which("setpriv"), reason="root needs setpriv")


def as_a_user(rig, *args):
    done = subprocess.run([*AS_A_USER, *args], cwd=rig.repo, env=rig.env, capture_output=True, text=True)
    return " ".join((done.stdout + done.stderr).split())


def fail_with(rig, command):
    rig.commit({".gitignore": "node_modules\n"})
    plan = rig.plan({"id": "a", "run": f"mkdir -p node_modules/x; cd node_modules/x; {command}; false"})
    as_a_user(rig, "dagmux", "run", plan, "--yes", "--no-tui")
    return rig.task("a")["worktree"]


@needs_a_user
def test_clean_removes_read_only_folders_and_says_what_it_freed(rig):
    worktree = fail_with(
        rig, "head -c 3000000 /dev/urandom > f; ln f $OUT/store; chmod 444 f; chmod 500 . .."
    )
    assert re.search(r"Freed 3(\.\d)? MB", as_a_user(rig, "dagmux", "clean", "--force"))
    assert os.listdir(os.path.dirname(worktree)) == []
    assert (rig.out / "store").stat().st_mode & 0o777 == 0o444


@pytest.mark.skipif(not (AS_A_USER and shutil.which("setpriv")), reason="needs root, to give a folder away")
def test_clean_names_what_it_cannot_remove_until_that_is_gone(rig):
    worktree = fail_with(rig, "touch f; chown 12345 . f")
    for _ in range(2):
        said = as_a_user(rig, "dagmux", "clean", "--force")
        assert said.count("Could not remove") == 1 and "Permission denied" in said
        assert "nothing to clean" not in said
    subprocess.run(["chown", "-R", "0", os.path.dirname(worktree)], check=True)
    assert "Freed" in as_a_user(rig, "dagmux", "clean")
    assert os.listdir(os.path.dirname(worktree)) == []


def finished_run(rig, name, command=""):
    rig.run({"id": name, "run": f"echo 1 > {name}; {command}"}, file=f"{name}.toml")
    until(lambda: not Client.open(rig.repo).load(name).jobs, "the run to be tidied")


def runs(rig):
    return [row["run"] for row in json.loads(rig.dagmux("runs", "--json").stdout)]


def test_prune_days_forgets_only_runs_that_the_base_holds_and_keeps_what_was_saved(rig):
    rig.commit({".gitignore": "*.secret\n"})
    finished_run(rig, "landed", "echo key > a.secret; dagmux worker note 'Use UTC.'")
    rig.dagmux("land", "--yes")
    rig.git("update-ref", "refs/dagmux/rescue/landed/kept", "HEAD")
    finished_run(rig, "squashed")
    rig.git("merge", "--squash", "dagmux/squashed/integration")
    rig.git("commit", "-qm", "Squash it by hand")
    rig.commit({"squashed": "changed again\n"})
    finished_run(rig, "unlanded")
    reader = Client.open(rig.repo)
    reader.load("squashed")

    rig.dagmux("clean", "--run", "unlanded")
    rig.configure(prune_days=1)
    assert "Pruned" not in rig.dagmux("clean", "--run", "unlanded").stdout
    rig.configure(prune_days=0)
    said = " ".join(rig.dagmux("clean", "--run", "unlanded").stdout.split())
    assert "Pruned landed, squashed" in said and "unlanded: main does not hold its work" in said
    assert runs(rig) == ["unlanded"]
    refs = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux", "refs/heads/dagmux").split()
    assert refs == ["refs/dagmux/rescue/landed/kept", "refs/heads/dagmux/unlanded/integration"]
    left = [path for path in rig.home.rglob("*") if {"landed", "squashed"} & {*path.parts} and path.is_file()]
    assert [path.name for path in left] == ["a.secret"]
    assert "Use UTC." in rig.dagmux("memory", "search", "UTC").stdout
    with closing(sqlite3.connect(rig.repo / ".git/dagmux/state.db")) as db:
        assert db.execute("SELECT DISTINCT run FROM events").fetchall() == [("unlanded",)]
        assert db.execute("SELECT id FROM requests WHERE id LIKE 'landed/%'").fetchall() == []

    rig.run({"id": "again", "run": "touch again"}, file="squashed.toml")
    assert list(reader.load("squashed").tasks) == ["again"]


def test_a_new_run_prunes_the_old_ones_and_says_so(rig):
    finished_run(rig, "old")
    rig.dagmux("land", "--yes")
    until(lambda: not Client.open(rig.repo).load("old").jobs, "the run to be tidied")
    rig.configure(prune_days=0)
    rig.start({"id": "a", "run": "true"})
    until(lambda: "Pruned old" in rig.dagmux("events").stdout, "the notice")
    assert runs(rig) == ["plan"]


@needs_gh
def test_a_run_stays_while_its_pull_request_is_open(rig):
    with GitHub() as github:
        pulls = host_repository(rig, github)
        finished_run(rig, "proposed")
        rig.dagmux("land", "--yes", "--pr")
        rig.git("merge", "--ff-only", "dagmux/proposed/integration")
        rig.configure(prune_days=0)
        assert re.search(r"its pull request \S+ is open", " ".join(rig.dagmux("clean").stdout.split()))
        assert runs(rig) == ["proposed"]
        pulls[0]["state"] = "MERGED"
        rig.dagmux("clean")
        assert runs(rig) == []


def test_a_closed_session_is_never_pruned(rig):
    rig.agent("exec cat", interactive=True)
    rig.dagmux("new", "Fix it", "--name", "fix", "--yes", "--detach")
    rig.dagmux("close", "fix")
    rig.configure(prune_days=0)
    assert "Pruned" not in rig.dagmux("clean", "--all").stdout
    assert list(Client.open(rig.repo).heads()) == ["fix"]
