"""Set-up that runs before its task starts, and again only when its inputs have changed."""

import pytest

from tests.support.rig import until

# As a virtual environment does, it writes its own folder into what it makes.
INSTALL = (
    'mkdir -p deps; cp lock deps/; echo "$PWD $DAGMUX_PORT" > deps/home; echo $DAGMUX_TASK >> $OUT/set-ups'
)
WORKS = 'cmp lock deps/lock && test "$(cat deps/home)" = "$PWD $DAGMUX_PORT"'


def project(rig, *more, **keys):
    rig.commit({"lock": "1\n", ".gitignore": "deps\n.env\n"})
    rig.configure(worktree={"setup": [INSTALL, *more], "setup_inputs": ["lock"], **keys})


def set_ups(rig):
    return sorted(rig.wait_file("set-ups").split())


def start_with_child(rig, parent, child):
    rig.start({"id": "a", "run": parent}, {"id": "b", "run": child, "deps": ["a"], "review": "auto"})
    rig.wait_task("a", "review")
    rig.wait_run("waiting")
    until(lambda: any("sources" in path.read_text() for path in rig.home.rglob("workers/b/worktree.json")))


def test_a_dependent_finds_its_set_up_done_with_its_parents_work_in_place(rig):
    project(rig, "echo made > generated; echo refreshed >> README.md")
    start_with_child(rig, "touch a", f"{WORKS} && test -e a && grep refreshed README.md && cp generated b")
    assert (set_ups(rig), rig.task("b")["state"]) == (["a", "b"], "pending")
    rig.dagmux("approve", "a")
    branch = rig.wait_run("complete")["integration_branch"]
    assert set_ups(rig) == ["a", "b"]
    assert rig.git("diff", "--name-only", "main", branch).split() == ["a", "b"]
    assert rig.git("for-each-ref", "refs/dagmux/rescue") == ""


def test_it_runs_again_where_the_parent_has_changed_an_input(rig):
    project(rig)
    start_with_child(rig, "echo 2 > lock", f"{WORKS} && cp deps/lock b")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert (set_ups(rig), rig.merged("b")) == (["a", "b", "b"], "2")


def test_a_copy_that_the_operator_has_changed_since_is_brought_anew(rig):
    project(rig, copy=[".env"])
    rig.write({".env": "old"})
    start_with_child(rig, "touch a", "cp .env b")
    rig.write({".env": "newer"})
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert rig.merged("b") == "newer"


def test_an_early_worktree_that_is_not_needed_is_torn_down_and_saves_nothing(rig):
    project(
        rig, "echo made > generated; echo refreshed >> README.md", teardown=["echo $DAGMUX_TASK >> $OUT/down"]
    )
    start_with_child(rig, "touch a", "true")
    rig.dagmux("abort")
    assert rig.wait_file("down") == "b\n"
    assert len(rig.git("worktree", "list").splitlines()) == 2
    assert rig.git("for-each-ref", "refs/dagmux/rescue") == ""


@pytest.mark.parametrize("inputs", [["lock"], []], ids=["listed", "named by the command"])
def test_a_merge_that_changes_an_input_sets_the_worktree_up_again(rig, inputs):
    project(rig, setup_inputs=inputs)
    rig.agent("""
        cp deps/lock "$OUT/seen-$DAGMUX_TASK-$DAGMUX_ATTEMPT"
        [ $DAGMUX_TASK != a ] || echo 2 > lock
        echo $DAGMUX_TASK > README.md
    """)
    rig.start({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "verify": [WORKS]}, slots=2)
    rig.wait_task("a", "review")
    first = rig.wait_decision("b", "review")
    rig.dagmux("approve", "a")
    rig.dagmux("approve", "b", "--rev", str(first["rev"]), code=None)  # It may have been sent back already.
    rig.wait_task("b", "review", attempt=2)
    assert (rig.wait_file("seen-b-2"), set_ups(rig)) == ("2\n", ["a", "b", "b"])


def test_a_workers_own_change_to_an_input_is_set_up_before_its_checks_and_may_fail_them(rig):
    project(rig, "! grep broken lock")
    rig.agent('cp "$DAGMUX_BRIEF" $OUT/brief; [ $DAGMUX_ATTEMPT = 1 ] && echo broken > lock || echo 2 > lock')
    rig.run({"id": "a", "prompt": "p", "verify": [WORKS]})
    assert (rig.merged("lock"), set_ups(rig)) == ("2", ["a", "a", "a"])
    assert "The set-up command `! grep broken lock` failed" in rig.wait_file("brief")


def test_init_suggests_the_manifests_and_leaves_the_choice_to_a_person(rig):
    rig.commit({"package.json": "{}", "package-lock.json": "{}", "packages/a/package.json": "{}"})
    proposal = rig.dagmux("init", "--dry-run").stdout
    assert '# setup_inputs = ["**/package.json", "**/package-lock.json"]' in proposal
