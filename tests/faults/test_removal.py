"""Whatever removes a worktree or a branch, dagmux or the user, the work can be had back."""

import shutil
from pathlib import Path

from tests.support.rig import until

WAIT = 'until test -e "$OUT/go"; do sleep 0.05; done'


def refs(rig, kind):
    return rig.git("for-each-ref", "--format=%(refname)", f"refs/dagmux/{kind}").split()


def snapshotted(rig, path):
    ref = "refs/dagmux/snapshots/plan/a"
    return rig.git("show", f"{ref}:{path}", check=False)


def test_snapshots_keep_what_a_worker_throws_away_and_go_once_it_has_merged(rig):
    rig.configure(worktree={"snapshot_seconds": 0.2})
    rig.start({"id": "a", "run": f"echo first > f; {WAIT}; echo second > f"})
    until(lambda: snapshotted(rig, "f") == "first", "a snapshot")
    assert rig.git("status", "--short", cwd=rig.task("a")["worktree"]) == "?? f"
    (rig.out / "go").touch()
    until(lambda: snapshotted(rig, "f") == "second", "the next snapshot")
    assert "+first" in rig.git("log", "-g", "-p", "refs/dagmux/snapshots/plan/a")
    rig.wait_task("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert not refs(rig, "")


def test_a_deleted_worktree_and_branch_come_back_from_the_snapshot(rig):
    commit = "echo kept > committed; git add c*; git commit -qm own; echo kept > loose; exit 1"
    rig.configure(worktree={"setup": ["touch generated"]})
    rig.run({"id": "a", "run": f"test -e loose || {{ {commit}; }}"}, code=3)
    until(lambda: snapshotted(rig, "loose"), "a snapshot")
    task = rig.task("a")
    rig.git("worktree", "remove", "--force", task["worktree"])
    rig.git("branch", "-D", task["branch"])
    rig.dagmux("retry", "a")
    rig.wait_run("complete")
    assert (rig.merged("committed"), rig.merged("loose")) == ("kept", "kept")
    assert "generated" not in rig.merged("")


def test_a_worktree_that_is_deleted_at_review_still_merges_what_was_shown(rig):
    rig.start({"id": "a", "run": "echo shown > f"})
    shutil.rmtree(rig.wait_task("a", "review")["worktree"])
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert rig.merged("f") == "shown"
    assert len(rig.git("worktree", "list").splitlines()) == 1


def test_a_branch_that_is_deleted_under_a_worker_loses_no_file(rig):
    own = "echo 1 > early; git add .; git commit -qm own; echo up > $OUT/up"
    rig.start({"id": "a", "run": f"{own}; {WAIT}; echo 2 > late", "review": "auto"})
    rig.wait_file("up")
    rig.git("update-ref", "-d", "refs/heads/dagmux/plan/task/a")
    (rig.out / "go").touch()
    rig.wait_run("complete")
    assert (rig.merged("early"), rig.merged("late")) == ("1", "2")


def test_a_worktree_that_the_user_moved_is_named_and_left_alone(rig):
    rig.run({"id": "a", "run": "echo mine > f; exit 1"}, code=3)
    moved = rig.folder / "moved"
    rig.git("worktree", "move", rig.task("a")["worktree"], str(moved))
    rig.dagmux("retry", "a")
    assert str(moved) in rig.wait_task("a", "failed", attempt=2)["reason"]
    rig.dagmux("retry", "a", "--fresh")
    assert "code 1" in rig.wait_task("a", "failed", attempt=3)["reason"]
    assert str(moved) in rig.dagmux("clean", "--force").stdout
    assert rig.git("status", "--short", cwd=moved) == "?? f"


def test_a_worktree_without_its_git_file_never_commits_to_an_enclosing_repository(rig):
    rig.git("init", "-q", cwd=rig.home)
    rig.run({"id": "a", "run": "echo work > f; rm .git"}, {"id": "b", "run": "touch b"}, code=3)
    assert rig.states() == {"a": "failed", "b": "merged"}
    assert "no longer a git worktree" in rig.task("a")["reason"]
    assert "Kept the worktree of a" in rig.dagmux("clean", "--force").stdout
    assert Path(rig.task("a")["worktree"], "f").read_text() == "work\n"
    assert not rig.git("ls-files", cwd=rig.home)
    rig.git("worktree", "repair")
    assert "refs/dagmux/rescue" in rig.dagmux("clean", "--force").stdout


def test_force_keeps_an_inner_repository_and_a_locked_worktree(rig):
    inner = "git init -q vendor/lib; cd vendor/lib; echo x > f; git add .; git commit -qm inner"
    rig.run({"id": "a", "run": f"{inner}; exit 1"}, {"id": "b", "run": "touch b; exit 1"}, code=3)
    a, b = (Path(rig.task(id)["worktree"]) for id in "ab")
    rig.git("worktree", "lock", str(b))
    said = rig.dagmux("clean", "--force").stdout
    assert "vendor/lib" in said and "locked" in said
    assert rig.git("log", "--format=%s", cwd=a / "vendor/lib") == "inner"
    assert (b / "b").exists()


def test_a_worktree_whose_record_is_damaged_is_still_saved(rig):
    rig.run({"id": "a", "run": "git switch -q --detach; echo work > f; exit 1"}, code=3)
    next(rig.home.rglob("worktree.json")).write_text("")
    rig.dagmux("clean", "--force")
    (ref,) = refs(rig, "rescue")
    assert rig.git("show", f"{ref}:f") == "work"


def test_clean_spares_what_waits_for_review_and_all_that_is_the_users(rig):
    rig.start({"id": "a", "run": "touch a", "review": "auto"}, {"id": "b", "run": "touch b"}, slots=2)
    rig.wait_run("waiting")
    rig.git("branch", "dagmux/plan/task/mine")
    rig.git("worktree", "add", "-q", "-b", "unplugged", str(rig.folder / "drive"))
    shutil.rmtree(rig.folder / "drive")
    rig.dagmux("clean", "--force")
    branches = rig.git("for-each-ref", "--format=%(refname:lstrip=4)", "refs/heads/dagmux").split()
    assert branches == ["integration", "task/b", "task/mine"]
    assert "unplugged" in rig.git("worktree", "list")
    assert Path(rig.task("b")["worktree"], "b").exists()


def test_task_branches_stay_while_they_alone_hold_what_was_merged(rig):
    rig.run({"id": "a", "run": "echo work > f"})
    rig.git("branch", "-D", "dagmux/plan/integration")
    assert "Kept the branch" in rig.dagmux("clean").stdout
    assert rig.git("show", "dagmux/plan/task/a:f") == "work"
    rig.dagmux("land", "--yes")
    assert (rig.repo / "f").read_text() == "work\n"


def test_what_a_check_left_is_work_once_the_worker_commits_it(rig):
    rig.agent("echo $DAGMUX_ATTEMPT > f; test ! -e expected || { git add expected; git commit -qm Adopt; }")
    rig.run({"id": "a", "prompt": "p", "verify": ["test -e expected || { echo x > expected; false; }"]})
    assert rig.merged("expected") == "x"


def test_an_edit_after_approval_is_rescued_and_teardown_sees_the_ignored_files(rig):
    rig.commit({".gitignore": "*.pid\n"})
    rig.configure(worktree={"teardown": ['test ! -e server.pid || mv server.pid "$OUT"']})
    task = {"id": "a", "run": "echo 1 | tee f > server.pid", "review": "auto"}
    rig.start(task, gates={"slow": f'echo up > "$OUT/up"; {WAIT}'})
    rig.wait_file("up")
    Path(rig.task("a")["worktree"], "f").write_text("2")
    (rig.out / "go").touch()
    rig.wait_run("complete")
    (ref,) = refs(rig, "rescue")
    assert (rig.merged("f"), rig.git("show", f"{ref}:f")) == ("1", "2")
    assert ref in rig.dagmux("events").stdout
    assert (rig.out / "server.pid").exists()


def test_a_run_outlives_the_loss_of_the_whole_state_folder(rig):
    rig.start({"id": "a", "run": f"echo x >> f; {WAIT}"}, {"id": "b", "run": "touch b"}, slots=2)
    rig.wait_task("b", "review")
    until(lambda: snapshotted(rig, "f"), "a snapshot")
    rig.kill_all()
    shutil.rmtree(rig.env["XDG_STATE_HOME"])
    (rig.out / "go").touch()
    rig.dagmux("resume")
    for id in "ab":
        rig.wait_task(id, "review")
        rig.dagmux("approve", id)
    rig.wait_run("complete")
    assert (rig.merged("f"), rig.merged("b")) == ("x\nx", "")
    assert not refs(rig, "snapshots")
