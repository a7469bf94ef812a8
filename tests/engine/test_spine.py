"""One task, and then a few, through every part."""

import os

from tests.support.rig import until


def test_one_task_from_gate_1_to_landing(rig):
    rig.dagmux("run", rig.plan({"id": "a", "run": "echo hi > a.txt"}), "--detach")
    assert rig.status()["state"] == "proposed"
    rig.dagmux("approve", "start")
    task = rig.wait_task("a", "review")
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
    until(lambda: rig.status()["engine_pid"] is None, "the engine to leave")
