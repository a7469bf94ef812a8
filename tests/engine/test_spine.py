"""One task, and then a few, through every part."""

import os

import pytest

from tests.support.rig import until


@pytest.mark.smoke
def test_one_task_from_gate_1_to_landing(rig):
    rig.dagmux("run", rig.plan({"id": "a", "run": "echo hi > a.txt"}), "--detach")
    assert rig.status()["state"] == "proposed"
    rig.dagmux("approve", "start")
    task = rig.wait_task("a", "review")
    assert rig.status() == rig.peek()
    assert "+hi" in rig.dagmux("diff", "a").stdout
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert not os.path.exists(task["worktree"])
    assert not (rig.repo / "a.txt").exists()

    rig.dagmux("land", "--yes")
    assert (rig.repo / "a.txt").read_text() == "hi\n"
    assert rig.git("status", "--porcelain") == ""
    assert rig.status()["state"] == "landed"
    rig.dagmux("clean")
    assert rig.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert len(rig.git("worktree", "list").splitlines()) == 1
    until(lambda: rig.peek()["engine_pid"] is None, "the engine to leave")


def test_a_large_repository_gets_worktrees_made_ahead(rig):
    rig.commit({f"many/{number:04}-{'x' * 60}": "" for number in range(1600)})
    show = "git rev-parse --git-dir > $OUT/b; git status --porcelain --branch >> $OUT/b; cp a b"
    rig.start({"id": "a", "run": "echo 1 > a"}, {"id": "b", "run": show, "deps": ["a"], "review": "auto"})
    until(lambda: list(rig.home.rglob("spares/*.ready")), "a spare worktree")
    rig.wait_task("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    folder, branch = rig.wait_file("b").splitlines()
    assert "spare-" in folder
    assert (branch, rig.merged("b")) == (f"## {rig.task('b')['branch']}", "1")
    assert len(rig.git("worktree", "list").splitlines()) == 1


def test_a_tasks_lock_is_taken_again_after_a_reboot(rig):
    rig.start({"id": "a", "run": "echo x >> $OUT/starts; sleep 600", "locks": ["db"]})
    rig.wait_file("starts")
    rig.kill_all()
    rig.dagmux("resume")
    until(lambda: rig.wait_file("starts") == "x\nx\n", "the second start")
    assert rig.status()["locks"] == [{"name": "db", "holder": "a", "waiting": []}]


def test_an_uncommitted_plan_is_not_warned_of(rig):
    rig.write({"plan.toml": '[[task]]\nid = "a"\nrun = "true"\n', "draft.txt": ""})
    assert "changes to draft.txt." in rig.dagmux("run", "plan.toml", "--yes", "--detach").stderr


def test_a_dry_run_shows_the_selection_alone(rig):
    plan = rig.plan({"id": "early", "run": "true"}, {"id": "late", "run": "true", "deps": ["early"]})
    shown = rig.dagmux("run", plan, "--dry-run", "--wave", 2).stdout
    assert "late" in shown and "early" not in shown
