"""What is particular to hosts that ssh reaches: what is sent, and what happens when they stop answering."""

import pytest

from tests.support.rig import until

WAITS = (
    'echo x >> "$OUT/starts"; echo early > f; until test -e "$OUT/go"; do sleep 0.05; done; echo late >> f'
)
FOLDER = ".local/state/dagmux/hosts/*"
ON_BOX = ("--host", "box")


def test_defining_a_host_or_waiting_at_gate_1_sends_nothing(rig, box):
    rig.commit({".gitignore": ".env\n"})
    rig.write({".env": "KEY=1\n"})
    rig.configure(worktree={"copy": [".env"]})
    box.define(env=["NPM_TOKEN"])
    rig.run({"id": "a", "run": "touch a"})
    plan = rig.plan({"id": "b", "run": "touch b"}, file="other.toml")
    shown = rig.dagmux("run", plan, *ON_BOX, "--no-tui", code=3).stdout
    assert all(
        words in " ".join(shown.split()) for words in ("first use of the host `box`", ".env", "NPM_TOKEN")
    )
    assert not (box.folder / "sshd.log").exists()


def test_a_host_gets_the_named_variables_and_the_hooks_and_keeps_nothing_after_clean(rig, box):
    rig.env |= {"NPM_TOKEN": "named", "OTHER_SECRET": "private"}
    box.define(env=["NPM_TOKEN"])
    hook = rig.repo / ".git/hooks/pre-commit"
    hook.write_text('#!/bin/sh\necho ran > "$OUT/hook"\n')
    hook.chmod(0o755)
    rig.run({"id": "a", "run": 'echo "$NPM_TOKEN/$OTHER_SECRET/$HOME" > f'}, flags=ON_BOX)
    assert rig.merged("f") == f"named//{box.home}"
    assert (box.out / "hook").read_text() == "ran\n"
    assert rig.tmux("list-sessions") == ""
    rig.dagmux("land", "--yes")
    assert box.files()
    rig.dagmux("clean")
    assert box.files() == []
    until(lambda: not box.processes(), box.processes)


def test_tasks_fill_the_hosts_slots_and_keep_to_their_pins(rig, box):
    box.define(slots=2)
    rig.configure(hosts=rig._config["hosts"] | {"local": {"slots": 1}})
    tasks = [{"id": id, "run": "sleep 600"} for id in "abc"]
    rig.start(
        *tasks, {"id": "pinned", "run": "sleep 600", "host": "local"}, flags=(*ON_BOX, "--host", "local")
    )
    status = rig.until(lambda status: sum(bool(task["pane"]) for task in status["tasks"]) == 3 and status)
    assert sorted(task["host"] for task in status["tasks"] if task["pane"]) == ["box", "box", "local"]
    assert status["slots"] == {"total": 3, "used": 3}
    until(lambda: "2/2 slots, load" in rig.dagmux("status").stdout, rig.status)


@pytest.mark.parametrize(
    ("task", "config", "flags", "words"),
    [
        ({}, {}, ("--host", "bx"), "there is no host `bx`"),
        ({"host": "box"}, {}, (), "Pass `--host box`"),
        ({}, {"worktree": {"link": ["node_modules"]}}, ON_BOX, "`[worktree] link`"),
    ],
)
def test_a_run_that_cannot_work_there_is_refused(rig, task, config, flags, words):
    rig.configure(hosts={"box": {"kind": "ssh", "target": "box"}}, **config)
    done = rig.dagmux("run", rig.plan({"id": "a", "run": "true", **task}), "--yes", *flags, code=None)
    assert done.returncode and words in done.stderr


def test_a_dropped_link_stops_no_worker_and_loses_no_report(rig, box):
    rig.start({"id": "a", "run": WAITS}, review="auto", flags=ON_BOX)
    box.wait_file("starts")
    box.cut()
    rig.wait_task("a", "running", activity="unreachable")
    (box.out / "go").touch()
    until(lambda: list(box.home.glob(f"{FOLDER}/mail/runs/plan/a/requests/*")), "the report of its end")
    box.heal()
    rig.wait_run("complete")
    assert rig.merged("f").split() == ["early", "late"]
    assert (box.out / "starts").read_text() == "x\n"


def test_a_lost_task_moves_from_its_snapshot_and_its_old_worker_is_fenced(rig, box):
    box.define(lost_minutes=0.01, slots=1)
    rig.configure(worktree={"snapshot_seconds": 1})
    script = f"if test -e f; then cp f found; else {WAITS}; dagmux worker note stale; sleep 600; fi"
    rig.start({"id": "a", "run": script}, review="auto", flags=(*ON_BOX, "--host", "local"))
    until(lambda: rig.git("show", "refs/dagmux/snapshots/plan/a:f", check=False), rig.status)
    box.cut()
    rig.wait_decision("a", "attention", cause="unreachable")
    (box.out / "go").touch()
    rig.dagmux("approve", "a")
    assert rig.wait_run("complete")["tasks"][0]["host"] == "local"
    assert (rig.merged("f"), rig.merged("found")) == ("early", "early")

    box.heal()
    saved = until(lambda: rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue"), rig.status)
    assert rig.git("show", f"{saved}:f").split() == ["early", "late"]
    until(lambda: not box.processes(), box.processes)
    assert "stale" not in rig.dagmux("events").stdout


def lose_the_box_and_finish(rig, box):
    box.cut()
    rig.wait_decision("b", "attention", cause="unreachable")
    rig.dagmux("approve", "b")
    rig.wait_decision("b", "review")
    for task in "ab":
        rig.dagmux("approve", task)
    rig.wait_run("complete")


def start_a_stack(rig, box):
    """`b` waits on the box, ahead of `a`, for as long as it is there. No periodic snapshot is ever due."""
    box.define(lost_minutes=0.01, slots=1)
    rig.configure(worktree={"snapshot_seconds": 3600})
    waits = f'if test "$OUT" != {rig.out}; then echo x >> "$OUT/starts"; sleep 600; fi'
    rig.commit(
        {"agent.sh": f'test "$DAGMUX_TASK" = a && echo "$DAGMUX_ATTEMPT" > a && exit; {waits}; cp a b'}
    )
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"]}})
    tasks = [{"id": "a", "prompt": "p", "host": "local"}, {"id": "b", "prompt": "p", "deps": ["a"]}]
    rig.start(*tasks, flags=(*ON_BOX, "--host", "local", "--ahead", "2"))
    until((box.out / "starts").exists, rig.status)


def test_a_task_that_moves_before_its_first_snapshot_keeps_the_work_beneath_it(rig, box):
    start_a_stack(rig, box)
    lose_the_box_and_finish(rig, box)
    assert (rig.merged("a"), rig.merged("b")) == ("1", "1")


def test_a_task_that_moves_just_after_a_restack_keeps_its_new_base(rig, box):
    start_a_stack(rig, box)
    first = rig.wait_decision("a", "review")
    rig.dagmux("stop", "b")
    rig.dagmux("reject", "a", "-m", "Again.")
    rig.until(lambda status: any(d["id"] == "a" and d["rev"] > first["rev"] for d in status["decisions"]))
    rig.dagmux("retry", "b")
    until(lambda: (box.out / "starts").read_text() == "x\nx\n", rig.status)
    assert rig.git("show", "refs/dagmux/snapshots/plan/b:a") == "2"
    lose_the_box_and_finish(rig, box)
    assert (rig.merged("a"), rig.merged("b")) == ("2", "2")


def test_a_task_that_moves_in_the_middle_of_a_restack_takes_no_work_beneath_it_for_its_own(rig, box):
    box.define(lost_minutes=0.01, slots=1)
    hangs = f'test "$OUT" = {rig.out} || ! grep -q 2 a || {{ touch "$OUT/merged"; sleep 600; }}'
    rig.configure(worktree={"snapshot_seconds": 1, "setup": [hangs], "setup_inputs": ["a"]})
    last = 'test "$DAGMUX_ATTEMPT" != 3 || until test -e "$OUT/go"; do sleep 0.05; done'
    rig.commit({"agent.sh": f'{last}; echo "$DAGMUX_ATTEMPT" > "$DAGMUX_TASK"'})
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"]}})
    tasks = [{"id": "a", "prompt": "p", "host": "local"}, {"id": "b", "prompt": "p", "deps": ["a"]}]
    rig.start(*tasks, flags=(*ON_BOX, "--host", "local", "--ahead", "2"))
    rig.wait_decision("b", "review")
    rig.dagmux("reject", "a", "-m", "Again.")
    until((box.out / "merged").exists, rig.status)
    until(lambda: rig.git("show", "refs/dagmux/snapshots/plan/b:a", check=False) == "2", rig.status)
    rig.dagmux("reject", "a", "-m", "And again.")
    box.cut()
    rig.wait_decision("b", "attention", cause="unreachable")
    rig.dagmux("approve", "b")
    rig.wait_decision("b", "review")
    assert [change.path for change in rig.handle().load().progress["b"].changes] == ["b"]

    (rig.out / "go").touch()
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.until(lambda _: not rig.task("b")["built_on"] and rig.task("b")["state"] == "review")
    assert [change.path for change in rig.handle().load().progress["b"].changes] == ["b"]


def test_a_task_that_moves_as_its_conflict_is_merged_in_cannot_hand_in_the_markers(rig, box):
    box.define(lost_minutes=0.01, slots=1)
    hangs = f'test "$OUT" = {rig.out} || ! test -e a || {{ touch "$OUT/merged"; sleep 600; }}'
    rig.configure(worktree={"snapshot_seconds": 1, "setup": [hangs], "setup_inputs": ["a"]})
    attempts = (
        '1) echo "$DAGMUX_TASK" | tee f > "$DAGMUX_TASK";; 3) echo both > f; cp "$DAGMUX_BRIEF" "$OUT";;'
    )
    rig.commit({"agent.sh": f'case "$DAGMUX_ATTEMPT" in {attempts} esac'})
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"]}})
    tasks = [{"id": "a", "prompt": "p", "host": "local"}, {"id": "b", "prompt": "p"}]
    rig.start(*tasks, flags=(*ON_BOX, "--host", "local"))
    for task in "ab":
        rig.wait_decision(task, "review")
    rig.dagmux("approve", "a")
    until((box.out / "merged").exists, rig.status)
    box.cut()
    rig.wait_decision("b", "attention", cause="unreachable")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review", attempt=3)
    assert "Conflict markers are left in f" in rig.wait_file("brief.md")
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    assert rig.merged("f") == "both"


def test_a_resolver_that_moves_before_its_first_snapshot_meets_its_conflict_again(rig, box):
    box.define(lost_minutes=0.01, slots=1)
    rig.configure(worktree={"snapshot_seconds": 3600})
    waits = f'if test "$OUT" != {rig.out}; then echo x >> "$OUT/starts"; sleep 600; fi'
    resolves = 'cp f "$OUT/conflict"; echo both > f'
    rig.commit({"agent.sh": f'test "$DAGMUX_TASK" = a && echo task > f && exit; {waits}; {resolves}'})
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"]}})
    rig.start({"id": "a", "prompt": "p"}, review="auto", flags=(*ON_BOX, "--host", "local"))
    rig.wait_run("complete")
    rig.commit({"f": "base\n"})
    rig.dagmux("sync", code=3)
    until((box.out / "starts").exists, rig.status)
    box.cut()
    rig.wait_decision("a-sync", "attention", cause="unreachable")
    rig.dagmux("approve", "a-sync")
    assert {"task", "base", "======="} <= set(rig.wait_file("conflict").split())
    rig.wait_task("a-sync", "merged")
    assert rig.merged("f") == "both"


def test_a_worker_starts_again_in_its_worktree_after_its_host_has_crashed(rig, box):
    rig.start({"id": "a", "run": WAITS.replace("> f;", ">> f;")}, review="auto", flags=ON_BOX)
    until(
        lambda: [path for path in box.home.glob(f"{FOLDER}/runs/plan/trees/a/f") if path.read_text()],
        rig.status,
    )
    box.crash()
    (box.out / "go").touch()
    box.heal()
    rig.wait_run("complete")
    assert rig.merged("f").split() == ["early", "early", "late"]


def test_an_abort_and_a_clean_finish_once_the_host_answers(rig, box):
    rig.start({"id": "a", "run": WAITS}, flags=ON_BOX)
    until(
        lambda: [path for path in box.home.glob(f"{FOLDER}/runs/plan/trees/a/f") if path.read_text()],
        rig.status,
    )
    box.cut()
    assert "as soon as" in rig.dagmux("abort").stdout
    assert "as soon as" in rig.dagmux("clean", "--force").stdout
    box.heal()
    until(
        lambda: not box.files() and not box.processes(), lambda: (box.files(), box.processes(), rig.faults())
    )
    saved = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue")
    assert rig.git("show", f"{saved}:f") == "early"


def test_a_host_that_hangs_slows_no_other(rig, add_host):
    good, bad = add_host("good"), add_host("bad")
    (bad.folder / "proxy").write_text("exec sleep 600\n")
    tasks = [{"id": host.name, "run": f"touch {host.name}", "host": host.name} for host in (bad, good)]
    rig.start(*tasks, review="auto", flags=("--host", "bad", "--host", "good"))
    rig.wait_task("good", "merged")
    assert rig.task("bad")["state"] == "running"


def test_land_gives_up_on_an_unreachable_gates_host_and_works_once_it_answers(rig, box):
    rig.configure(gates={"ok": "true"}, gates_host="box")
    rig.run({"id": "a", "run": "touch a"})
    until(lambda: not rig.handle().load().jobs, "the run to be tidied")
    box.cut()
    assert "load" not in next(row for row in rig.dagmux("status").stdout.splitlines() if " ssh " in row)
    rig.commit({"newer": "1\n"})
    assert "The gates' host box has not answered for 0.5 min" in rig.dagmux("land", "--yes", code=1).stderr
    box.heal()
    rig.dagmux("land", "--yes")
    assert (rig.repo / "a").exists()


def test_two_runs_on_one_host_leave_each_others_reports_alone(rig, box):
    rig.start({"id": "a", "run": WAITS}, flags=ON_BOX, file="one.toml")
    box.wait_file("starts")
    notes = "for n in 1 2 3 4 5 6 7 8 9; do dagmux worker note $n || exit; done; touch b"
    rig.run({"id": "b", "run": notes}, flags=ON_BOX, file="two.toml")
    assert rig.dagmux("events", "--json", "--run", "two").stdout.count('"kind": "note"') == 9


def test_two_runs_on_one_host_can_be_in_set_up_at_once(rig, box):
    wait = 'touch "$OUT/in-$DAGMUX_RUN"; until test -e "$OUT/go-$DAGMUX_RUN"; do sleep 0.05; done'
    rig.configure(worktree={"setup": [wait]})
    for name in ("one", "two"):
        rig.dagmux(
            "run", rig.plan({"id": name, "run": "touch f"}, file=f"{name}.toml"), "--yes", "--detach", *ON_BOX
        )
        until((box.out / f"in-{name}").exists, "its set-up")
    for name in ("one", "two"):
        (box.out / f"go-{name}").touch()
        decisions = until(lambda name=name: rig.status("--run", name)["decisions"])
        assert [decision["kind"] for decision in decisions] == ["review"]


def test_the_gates_come_home_from_a_host_that_is_lost(rig, box):
    box.define(lost_minutes=0.02)
    rig.configure(gates={"ok": "true"}, gates_host="box")
    box.cut()
    rig.start({"id": "a", "run": "touch a"}, review="auto")
    assert "remove `gates_host`" in rig.wait_decision("a", "attention")["detail"]
    rig.configure(gates_host="local")
    rig.dagmux("resume")
    rig.dagmux("approve", "a")
    rig.wait_task("a", "merged")
    rig.dagmux("land", "--yes")
    assert (rig.repo / "a").exists()


def test_a_session_is_offered_no_move_from_its_host(rig, box):
    box.define(lost_minutes=0.02)
    rig.configure(agent="cat", agents={"cat": {"command": ["cat"], "interactive": True}})
    rig.dagmux("new", "--name", "job", "--host", "box", "--yes")
    until(lambda: rig.task("job")["pane"])
    box.cut()
    assert "cannot move" in rig.wait_decision("job", "attention")["detail"]
    assert "cannot move" in rig.dagmux("approve", "job", code=3).stderr
    rig.dagmux("reject", "job", "-m", "Wait")
    box.heal()
    rig.until(lambda status: status["tasks"][0]["activity"] != "unreachable")
    assert rig.task("job")["attempt"] == 1
