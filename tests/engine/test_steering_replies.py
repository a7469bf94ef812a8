"""What a command says is true by the time that it returns."""


def task(id, **keys):
    return {"id": id, "run": f"echo 1 > {id}", **keys}


def test_gate_2_counts_what_would_land(rig):
    rig.run(task("a"), task("b"), task("c"))
    rig.dagmux("revert", "a")
    assert " 2 merged tasks" in rig.wait_decision("land", "land")["summary"]


def test_one_resume_ends_both_a_pause_and_a_finished_selection(rig):
    rig.run(task("a", wave=1), task("b", wave=2), flags=("--wave", 1))
    for command in ("pause", "resume", "wait"):
        rig.dagmux(command)
    assert rig.states() == {"a": "merged", "b": "merged"}


def test_a_fresh_retry_has_saved_the_old_work_when_it_returns(rig):
    rig.run({"id": "a", "run": "echo old > a; false"}, code=3)
    rig.dagmux("retry", "a", "--fresh")
    ref = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()[0]
    assert rig.git("show", f"{ref}:a") == "old"
