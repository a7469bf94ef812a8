"""Workers: what they are given, how they report, and how their work comes back to them."""

import json
import os

import pytest

from tests.support.rig import until

LISTENER = """
    while :; do
        echo "attempt $((n += 1))" > "work-$(cat "$DAGMUX_MAILBOX/task").txt"
        dagmux worker done -m "made it"
        dagmux worker next >> "$OUT/messages"
    done
"""


def test_the_brief_tells_of_goal_territory_and_dependencies(rig):
    rig.agent("""
        cp "$DAGMUX_BRIEF" "$OUT/$DAGMUX_TASK.md"; echo x > "$DAGMUX_TASK.txt"
        dagmux worker done -m "summary of $DAGMUX_TASK"
    """)
    rig.run(
        {"id": "a", "prompt": "Do A", "outputs": ["makeA()"]},
        {"id": "b", "prompt": "Do B", "deps": ["a"], "files": ["b.txt"], "verify": ["test -f a.txt"]},
        goal="The goal.",
    )
    brief = (rig.out / "b.md").read_text()
    for words in ("The goal.", "Do B", "b.txt", "summary of a", "makeA()", "dagmux worker done"):
        assert words in brief


def test_a_worker_has_the_callers_environment_and_not_the_servers(rig):
    rig.env["STALE"] = "1"
    rig.tmux("new-session", "-d", "-s", "mine")
    del rig.env["STALE"]
    rig.env["odd.name"] = "two\nlines 'and' $quotes"
    dump = "python -c 'import json, os; print(json.dumps(dict(os.environ)))' > $OUT/$DAGMUX_TASK"
    rig.env["FRESH"] = "a b\nc"
    rig.run({"id": "a", "run": dump}, {"id": "b", "run": dump}, slots=2)
    a, b = (json.loads((rig.out / id).read_text()) for id in "ab")
    assert (a["FRESH"], a["DAGMUX_ATTEMPT"], a["DAGMUX_RUN"]) == ("a b\nc", "1", "plan")
    assert "STALE" not in a
    assert a["TMUX_PANE"] != b["TMUX_PANE"]
    assert abs(int(a["DAGMUX_PORT"]) - int(b["DAGMUX_PORT"])) >= 10
    until(lambda: rig.tmux("list-sessions", "-F", "#S").split() == ["mine"], "the run's session to go")


def test_a_rejection_reaches_the_same_process(rig):
    rig.agent(LISTENER, interactive=True)
    rig.start({"id": "a", "prompt": "p"})
    first = rig.wait_decision("a", "review")
    rig.dagmux("reject", "a", "-m", "Use [bold]tabs; $(not run)")
    assert "Use [bold]tabs; $(not run)" in json.loads(rig.wait_file("messages"))["text"]
    rig.wait_task("a", "review", attempt=2)
    rig.dagmux("approve", "a", "--rev", first["rev"], code=3)
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert rig.merged("work-a.txt") == "attempt 2"


def test_a_failing_check_goes_back_up_to_the_cap(rig):
    rig.agent('echo $DAGMUX_ATTEMPT >> "$OUT/starts"; cp "$DAGMUX_BRIEF" "$OUT/brief"; date +%N > f')
    rig.run({"id": "a", "prompt": "p", "verify": ["echo it is wrong; false"], "max_rework": 2}, code=3)
    assert (rig.out / "starts").read_text().split() == ["1", "2", "3"]
    assert (rig.out / "brief").read_text().count("it is wrong\n") == 2
    assert (rig.status()["state"], rig.task("a")["state"]) == ("deadlocked", "failed")


def test_what_a_check_leaves_behind_is_not_merged(rig):
    rig.agent("echo $DAGMUX_ATTEMPT > f")
    rig.run({"id": "a", "prompt": "p", "verify": ["touch litter; grep -q 2 f"]})
    tree = rig.git("ls-tree", "--name-only", rig.peek()["integration_branch"])
    assert tree.split() == ["README.md", "f"]
    assert "rescue" not in rig.git("for-each-ref")


def test_a_tweak_after_the_checks_is_checked_before_it_merges(rig):
    rig.start({"id": "a", "run": "echo one > f"})
    worktree = rig.wait_task("a", "review")["worktree"]
    with open(f"{worktree}/f", "w") as file:
        file.write("two\n")
    assert "checked again" in rig.dagmux("approve", "a", code=3).stderr
    rig.wait_decision("a", "review", rev=2)
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert rig.merged("f") == "two"


def test_a_failure_stops_nothing_else_and_the_deadlock_names_it(rig):
    tasks = {"id": "a", "run": "echo boom; exit 7"}, {"id": "b", "run": "true", "deps": ["a"]}
    done = rig.run(*tasks, {"id": "c", "run": "touch c"}, code=3)
    assert rig.states() == {"a": "failed", "b": "pending", "c": "merged"}
    assert "a failed and holds up b" in done.stdout + done.stderr
    assert "code 7" in rig.task("a")["reason"] and "boom" in rig.task("a")["reason"]
    assert "b" in rig.dagmux("skip", "a").stdout
    rig.wait_run("complete")


def test_a_failed_task_is_mended_by_hand_or_retried(rig):
    command = 'echo x >> kept; test -e "$OUT/ok"'
    rig.run(*({"id": id, "run": command.replace("kept", id)} for id in "abc"), code=3)
    (rig.out / "ok").touch()
    rig.dagmux("approve", "a")
    rig.dagmux("retry", "b")
    rig.dagmux("retry", "c", "--fresh")
    (saved_on_return,) = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()
    assert rig.git("show", f"{saved_on_return}:c") == "x"
    rig.wait_run("complete")
    assert [rig.merged(id) for id in "abc"] == ["x", "x\nx", "x"]
    (ref,) = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()
    assert rig.git("show", f"{ref}:c") == "x"


def test_stop_ends_descendants_and_nobody_else(rig):
    command = "setsid sleep 600 & echo $! > $OUT/$DAGMUX_TASK; env -i sleep 600 & wait"
    rig.start({"id": "a", "run": command}, {"id": "a2", "run": command}, slots=2)
    mine, other = (int(rig.wait_file(id)) for id in ("a", "a2"))
    rig.dagmux("stop", "a")
    living = {process.pid for process in rig.processes()}
    assert (mine in living, other in living) == (False, True)
    assert rig.states() == {"a": "failed", "a2": "running"}
    rig.dagmux("abort")
    assert other not in {process.pid for process in rig.processes()}


def test_a_plan_is_approved_before_it_is_implemented(rig):
    script = """
        echo "step one" > "$OUT/plan"
        until dagmux worker plan "$OUT/plan" --wait >> "$OUT/replies"; do echo "step two" > "$OUT/plan"; done
        touch f; dagmux worker done; dagmux worker next
    """
    rig.agent(script, interactive=True)
    rig.start(
        {"id": "a", "prompt": "p", "plan_first": True, "review": "auto"}, {"id": "b", "run": "true"}, slots=1
    )
    rig.wait_decision("a", "plan", detail="step one\n")
    assert rig.task("b")["reason"] == "waits for a slot"
    rig.dagmux("reject", "a", "-m", "think again")
    rig.wait_decision("a", "plan", detail="step two\n")
    rig.dagmux("approve", "a")
    rig.wait_task("a", "merged")
    assert "think again" in rig.wait_file("replies") and "Implement" in rig.wait_file("replies")


def test_an_interrupted_wait_goes_on_and_asks_once(rig):
    script = """
        dagmux worker ask "Which port?" --wait & until test -e "$OUT/interrupt"; do sleep 0.1; done; kill $!
        echo yes > "$OUT/killed"; dagmux worker ask "Which port?" --wait > answer
    """
    rig.agent(script)
    rig.start({"id": "a", "prompt": "p", "review": "auto"})
    rig.wait_decision("a", "question")
    (rig.out / "interrupt").touch()
    rig.wait_file("killed")
    rig.dagmux("answer", "a", "8080")
    rig.wait_run("complete")
    assert rig.merged("answer") == "8080"


def test_a_gsd_marker_in_the_pane_counts_as_a_report(rig):
    marker = "## CHECKPOINT REACHED"
    rig.agent(f'touch f; grep -q "carry on" "$DAGMUX_BRIEF" || printf "%s\\nthe details\\n" "{marker}"')
    rig.run({"id": "a", "prompt": "p"}, code=3)
    assert "the details" in rig.wait_decision("a", "question")["detail"]
    rig.dagmux("answer", "a", "carry on")
    rig.wait_run("complete")


def test_a_worker_cannot_steer_the_run(rig):
    rig.run({"id": "a", "run": "dagmux slots 9; echo $? > $OUT/code"})
    assert rig.wait_file("code") == "3\n"


@pytest.mark.parametrize("id", ["7", "a b/../c", "#{pane_pid};", "-x", "日本語", "$(touch PWNED)", "x.lock"])
def test_any_id_stays_text(rig, id):
    rig.run({"id": id, "run": 'printf %s "$DAGMUX_TASK" > f'})
    assert rig.merged("f") == id
    assert not os.path.exists(rig.repo / "PWNED")
