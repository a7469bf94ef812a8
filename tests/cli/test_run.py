"""`run`, Gate 1 and `wait`."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.support.rig import until
from tests.support.shell import Shell

HELD = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'


def writes(id, **keys):
    return {"id": id, "run": f"echo {id} > {id}.txt", "files": [f"{id}.txt"], **keys}


def in_background(rig, *args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(["dagmux", *args], cwd=rig.repo, env=rig.env, text=True, **pipes)


def until_watching(process):
    """A follower starts the thread that wakes it once it has taken its bearings."""
    until(lambda: psutil.Process(process.pid).num_threads() > 1)


def test_a_run_prints_its_progress_and_what_to_do_next(rig):
    printed = rig.run(writes("a"), writes("b", deps=["a"])).stdout
    lines = [line.split(maxsplit=1)[1] for line in printed.splitlines() if line[2:3] == ":"]
    assert lines.index("a  merged") < lines.index("b  running") < lines.index("the run is complete")
    assert lines.count("a  merged") == 1
    assert "2/2 merged" in printed and "dagmux show land · land" in printed


def test_without_a_terminal_gate_one_is_shown_and_nothing_starts(rig):
    rig.commit({"dagmux.toml": '[gates]\ntests = "make check"\n[worktree]\nsetup = ["make deps"]\n'})
    looping = writes("b", deps=["a"], until="test -e b.txt", max_rounds=7, verify=["lint b"])
    plan = rig.plan(writes("a"), looping, {"id": "c", "run": "true", "files": ["a.txt"]})
    done = rig.dagmux("run", plan, code=3)
    for shown in ("after a", "make check", "make deps", "lint b", "echo a > a.txt", "7 rounds", "warning"):
        assert shown in done.stdout
    assert "your attention" in done.stdout and "approve start" in done.stderr
    assert rig.status()["state"] == "proposed"
    assert rig.git("branch", "--list", "dagmux/*") == ""
    assert "make check" in rig.dagmux("show").stdout
    rig.dagmux("wait", code=3)


def test_on_a_terminal_gate_one_takes_a_slot_count_and_a_yes(rig):
    shell = Shell(rig)
    shell.start(f"dagmux run {rig.plan(writes('a'))} --no-tui --review auto")
    shell.shows("Start with 1 slot?")
    shell.type("5")
    shell.shows("Start with 5 slots?")
    shell.type("y")
    assert shell.ends() == 0
    assert (rig.status()["state"], rig.status()["slots"]["total"]) == ("complete", 5)


@pytest.mark.parametrize(("answer", "state"), [("", "proposed"), ("a", "aborted")])
def test_gate_one_is_not_passed_by_default(rig, answer, state):
    shell = Shell(rig)
    shell.start(f"dagmux run {rig.plan(writes('a'))} --no-tui")
    shell.shows("Start with")
    shell.type(answer)
    assert (shell.ends(), rig.status()["state"]) == (3, state)


def test_detach_without_yes_leaves_the_run_proposed(rig):
    assert "approve start" in rig.dagmux("run", rig.plan(writes("a")), "--detach", "--review", "auto").stdout
    assert rig.status()["state"] == "proposed"
    rig.dagmux("approve", "start")
    rig.dagmux("wait")
    assert rig.merged("a.txt") == "a"


def test_a_selection_ends_with_zero_and_a_later_run_goes_on(rig):
    tasks = [writes("a"), writes("b"), writes("c")]
    assert "resume" in rig.run(*tasks, flags=["--only", "a, c"]).stdout
    assert rig.states() == {"a": "merged", "b": "pending", "c": "merged"}
    again = rig.run(*tasks).stdout
    assert "b  merged" in again and "a  merged" not in again


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--only", "ab"], 4, "Did you mean `a`"),
        (["--only", ","], 2, "names no task"),
        (["--agent", "scrip"], 4, "Did you mean `script`"),
        (["--slots", "0"], 2, "--slots"),
        (["--run", " "], 2, "name"),
        (["--detach", "--no-tui"], 2, "one of them"),
        (["--dry-run"], 0, "lower bound"),
    ],
)
def test_bad_flags_and_a_dry_run_create_nothing(rig, flags, code, said):
    done = rig.dagmux("run", rig.plan({"id": "a", "prompt": "Do it."}), "--yes", *flags, code=code)
    assert said in done.stdout + done.stderr
    assert not (rig.repo / ".git/dagmux").exists()


def test_a_deadlock_ends_with_three_and_its_cause(rig):
    printed = rig.run({"id": "a", "run": "echo no disk; exit 7"}, writes("b", deps=["a"]), code=3).stdout
    assert "deadlocked" in printed and "retry a" in printed
    assert "no disk" in rig.dagmux("show", "a").stdout
    assert "it is failed" in rig.dagmux("wait", "a", code=3).stderr
    assert "deadlocked" in rig.dagmux("wait", "b", code=3).stderr
    rig.dagmux("wait", "a", "--state", "merged", "--state", "failed")


def test_wait_sees_a_state_that_passes_at_once(rig):
    rig.start({"id": "a", "run": HELD}, flags=["--review", "auto"])
    waiter = in_background(rig, "wait", "a", "--state", "approved")
    until_watching(waiter)
    waiter.send_signal(signal.SIGSTOP)
    (rig.out / "go").touch()
    rig.wait_run("complete")
    waiter.send_signal(signal.SIGCONT)
    assert (waiter.communicate()[0], waiter.returncode) == ("a: approved\n", 0)
    assert "it is merged" in rig.dagmux("wait", "a", "--state", "approved", code=3).stderr


def test_wait_times_out_and_checks_what_it_is_asked(rig):
    rig.start({"id": "api", "run": HELD})
    rig.dagmux("wait", "--state", "running")
    assert "Timed out" in rig.dagmux("wait", "--timeout", "0.1", code=1).stderr
    rig.dagmux("wait", "api", "--timeout", "0", code=1)
    rig.dagmux("wait", "--timeout", "nan", code=2)
    assert "`api`" in rig.dagmux("wait", "apu", code=4).stderr
    rig.dagmux("wait", "api", "--state", "landed", code=2)
    rig.dagmux("pause")
    rig.dagmux("wait", code=3)


def test_wait_brings_a_dead_engine_back_and_says_so(rig):
    rig.start({"id": "a", "run": f'echo up > "$OUT/up"; {HELD}'}, flags=["--review", "auto"])
    rig.wait_file("up")
    os.kill(rig.status()["engine_pid"], signal.SIGKILL)
    rig.until(lambda status: status["engine_pid"] is None)
    assert "The engine is down" in rig.dagmux("status").stdout
    (rig.out / "go").touch()
    assert "starting it again (1 of 3)" in rig.dagmux("wait").stderr


def test_an_interrupt_leaves_the_run_alive(rig):
    shell = Shell(rig)
    shell.type(f"dagmux run {rig.plan({'id': 'a', 'run': HELD})} --yes --no-tui --review auto")
    shell.shows("a  running")
    shell.press("C-c")
    shell.shows("The run goes on")
    (rig.out / "go").touch()
    rig.wait_run("complete")


def test_events_follow_ends_with_the_run_and_misses_nothing(rig):
    rig.start({"id": "a", "run": HELD}, flags=["--review", "auto"])
    follower = in_background(rig, "events", "--json", "--follow")
    until_watching(follower)
    (rig.out / "go").touch()
    followed = follower.communicate()[0]
    assert rig.dagmux("events", "--json").stdout.startswith(followed)
    events = [json.loads(line) for line in followed.splitlines()]
    assert all(event.keys() == {"seq", "time", "kind", "task", "text", "data"} for event in events)
    assert [event["data"]["state"] for event in events if event["kind"] == "run"][-1] == "complete"
