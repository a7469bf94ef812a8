"""Conflicts, gates, sync, land, revert and clean."""

import os


def test_markers_that_are_left_in_never_merge(rig):
    rig.agent('grep -q "^<<<<<<<" README.md || echo $DAGMUX_TASK > README.md')
    rig.run({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p"}, slots=2, code=3)
    assert sorted(rig.states().values()) == ["failed", "merged"]
    assert rig.merged("README.md") in "ab"


def test_two_tasks_that_pass_alone_but_not_together(rig):
    rig.agent(
        "if [ $DAGMUX_ATTEMPT = 1 ]; then touch $DAGMUX_TASK.x; else mv $DAGMUX_TASK.x $DAGMUX_TASK.y; fi"
    )
    gates = {"one": "test $(ls | grep -c '.x$') -le 1"}
    rig.run({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p"}, slots=2, gates=gates)
    assert sorted(task["attempt"] for task in rig.status()["tasks"]) == [1, 2]


def test_landing_on_a_base_that_has_moved_goes_through_the_gates(rig):
    rig.run({"id": "a", "run": "touch a"}, gates={"clean": "test ! -e poison"})
    rig.commit({"poison": ""})
    before = rig.git("rev-parse", "main")
    assert "gates are red" in rig.dagmux("land", "--yes", code=3).stderr
    assert rig.git("rev-parse", "main") == before
    rig.git("mv", "poison", "cured")
    rig.git("commit", "-qm", "Cure")
    rig.dagmux("land", "--yes")
    assert sorted(os.listdir(rig.repo)) == [".git", "README.md", "a", "cured"]


def test_local_edits_and_ignored_files_in_the_way_stop_a_landing(rig):
    rig.run({"id": "a", "run": "echo theirs | tee README.md > secret"})
    (rig.repo / ".git/info").mkdir(exist_ok=True)
    (rig.repo / ".git/info/exclude").write_text("secret\n")
    for name in ("README.md", "secret"):
        rig.write({name: "mine\n"})
        assert name in rig.dagmux("land", "--yes", code=3).stderr
        assert (rig.repo / name).read_text() == "mine\n"
        rig.git("checkout", "README.md")
    (rig.repo / "secret").unlink()
    rig.dagmux("land", "--yes")


def test_landing_leaves_a_checkout_on_another_branch_alone(rig):
    rig.run({"id": "a", "run": "touch a"})
    rig.git("switch", "-qc", "elsewhere")
    rig.dagmux("land", "--yes")
    assert rig.git("ls-tree", "--name-only", "main", "a") == "a"
    assert not (rig.repo / "a").exists()


def test_an_unfinished_run_is_squashed_and_goes_on(rig):
    rig.start(
        {"id": "a", "run": "echo 1 > f", "review": "auto"}, {"id": "b", "run": "echo 2 > f", "deps": ["a"]}
    )
    rig.wait_task("b", "review")
    rig.dagmux("land", "--yes", "--squash")
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes", "--squash")
    assert (rig.git("rev-list", "--count", "main"), (rig.repo / "f").read_text()) == ("3", "2\n")
    assert rig.status()["state"] == "landed"


def test_revert_takes_a_task_out_and_names_its_dependents(rig):
    rig.run({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b", "deps": ["a"]})
    assert "b (merged)" in rig.dagmux("revert", "a").stdout
    integration = rig.peek()["integration_branch"]
    assert rig.git("ls-tree", "--name-only", integration).split() == ["README.md", "b"]
    rig.dagmux("retry", "a")
    rig.wait_task("a", "merged")
    assert rig.git("ls-tree", "--name-only", integration, "a") == "a"


def test_clean_keeps_unmerged_work_and_force_saves_it_first(rig):
    rig.commit({".gitignore": "*.log\n"})
    rig.run({"id": "a", "run": "echo precious | tee new > notes.log; ln -s $OUT link; exit 1"}, code=3)
    (rig.out / "outside").touch()
    worktree = rig.task("a")["worktree"]
    rig.dagmux("skip", "a")
    assert "Kept" in rig.dagmux("clean").stdout
    assert os.path.exists(f"{worktree}/new")

    said = rig.dagmux("clean", "--force").stdout
    (ref,) = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux").split()
    assert ref in said and rig.git("show", f"{ref}:new") == "precious"
    assert [path.read_text() for path in rig.home.rglob("notes.log")] == ["precious\n"]
    assert not os.path.exists(worktree) and (rig.out / "outside").exists()


def test_an_edited_plan_updates_pending_tasks_and_waves_continue(rig):
    first = {"id": "a", "run": "touch a"}
    rig.run(first, {"id": "b", "run": "echo old > b", "deps": ["a"]}, flags=("--wave", "1"))
    assert (rig.status()["state"], rig.task("b")["state"]) == ("paused", "pending")
    said = rig.run(
        first, {"id": "b", "run": "echo new > b", "deps": ["a"]}, {"id": "c", "run": "true"}
    ).stdout
    assert "b (run)" in said and "added: c" in said
    assert rig.merged("b") == "new"


def test_a_landed_run_takes_more_work_from_the_base_as_it_is_now(rig):
    rig.run({"id": "a", "run": "touch a"})
    rig.dagmux("land", "--yes")
    rig.commit({"later": "x"})
    rig.run({"id": "a", "run": "touch a"}, {"id": "b", "run": "cp later b"})
    assert rig.merged("b") == "x"
