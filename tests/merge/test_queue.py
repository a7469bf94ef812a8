"""The merge queue: batches, bisection, order and blame."""

import json

from tests.support.merging import brief, events, merge_in_turn, put, rungs, start_together, task

COUNT_AND_HOLD = 'echo run >> "$OUT/gate-runs"; until [ -e "$OUT/go" ]; do sleep 0.1; done'


def touches(path):
    return {"id": path, "run": f"touch {path}"}


def approve_together(rig, first, *rest):
    """Approve `rest` while the gates are busy with `first`, so that they queue as one batch."""
    rig.dagmux("approve", first)
    rig.wait_file("gate-runs")
    for id in rest:
        rig.dagmux("approve", id)
    (rig.out / "go").touch()


def gate_runs(rig):
    return rig.wait_file("gate-runs").count("run")


def test_sixteen_green_tasks_cost_at_most_three_gate_runs(rig):
    rig.configure(gates={"count": COUNT_AND_HOLD})
    ids = [f"t{number}" for number in range(16)]
    start_together(rig, *map(touches, ids))
    approve_together(rig, *ids)
    rig.wait_run("complete")
    assert gate_runs(rig) <= 3
    integration = rig.peek()["integration_branch"]
    assert set(ids) < set(rig.git("ls-tree", "--name-only", integration).split())
    history = rig.git("log", "--first-parent", "--reverse", "--format=%s", f"main..{integration}")
    assert history.splitlines() == ids


def test_a_red_batch_is_bisected_and_only_the_culprit_is_held(rig):
    rig.configure(gates={"count": COUNT_AND_HOLD, "tests": "! ls t5"})
    ids = [f"t{number}" for number in range(9)]
    start_together(rig, *map(touches, ids))
    approve_together(rig, *ids)
    rig.wait_run("deadlocked")
    assert {id: state for id, state in rig.states().items() if state != "merged"} == {"t5": "failed"}
    assert "`tests`" in rig.task("t5")["reason"]
    # The first task, the batch, the tip, three halvings, the evidence, and the tasks after the culprit.
    assert gate_runs(rig) <= 1 + 1 + 1 + 3 + 2 + 1
    assert "t5" not in rig.git("log", "--name-only", rig.peek()["integration_branch"])


def test_two_tasks_that_pass_alone_and_fail_together_send_the_later_back_with_both(rig):
    rig.commit({"es.json": '{"z": 0}\n'})
    rig.configure(gates={"tests": "if [ -e a ] && [ -e b ]; then echo CLASH; false; fi"})
    first = put({"es.json": '{"z": 0, "b": 1}\n', "b": ""})
    b = task(rig, "b", f"if again; then [ -e a ]; mv b mended; else\n{first}fi")
    start_together(rig, task(rig, "a", put({"es.json": '{"z": 0, "a": 1}\n', "a": ""})), b)
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    assert "CLASH" in brief(rig, "b", 2)
    status = rig.until(lambda status: status["decisions"] and status)
    assert (status["tasks"][1]["state"], status["tasks"][1]["attempt"]) == ("review", 2), status
    merge_in_turn(rig, "b")
    assert json.loads(rig.merged("es.json")) == {"z": 0, "a": 1, "b": 1}


def test_a_red_base_blames_no_worker_and_a_mended_one_lets_it_merge(rig):
    rig.commit({"broken": ""})
    rig.configure(gates={"tests": "! ls broken"})
    rig.run(task(rig, "t", "touch a.txt"), code=3)
    waiting = rig.task("t")
    assert (waiting["state"], waiting["attempt"]) == ("approved", 1)
    assert "already red" in waiting["reason"] and events(rig, "sent_back") == []

    rig.git("rm", "-q", "broken")
    rig.git("commit", "-qm", "Mend")
    rig.dagmux("sync")
    rig.wait_task("t", "merged", attempt=1)


def test_a_task_that_mends_a_red_base_merges_and_frees_the_rest(rig):
    rig.commit({"broken": ""})
    rig.configure(gates={"tests": "! ls broken"})
    start_together(rig, touches("a"), {"id": "mend", "run": "rm broken"})
    rig.dagmux("approve", "a")
    rig.wait_decision("a", "attention")
    rig.dagmux("approve", "mend")
    rig.wait_run("complete")
    assert list(rungs(rig)) == ["mend", "a"]
