"""Locks through the real engine, tmux and git."""

import os
import shutil
import signal

import pytest

from tests.support.locks import npm_package

HOLD = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'
AUTO = ("--review", "auto")


def queues(status):
    return {lock["name"]: (lock["holder"], *lock["waiting"]) for lock in status["locks"]}


def expect(rig, **wanted):
    return rig.until(lambda status: queues(status) == wanted and status)


def go(rig):
    (rig.out / "go").touch()


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_six_workers_run_the_real_npm_install_one_at_a_time(rig):
    npm_package(rig.repo, f'echo in >> "$OUT/log"; {HOLD}; sleep 0.2; echo out >> "$OUT/log"')
    rig.git("add", ".")
    rig.commit({".gitignore": "node_modules/\npackage-lock.json\n"})
    ids = [f"t{n}" for n in range(6)]
    rig.agent('npm install && cp node_modules/left/package.json "$DAGMUX_TASK.json"')
    rig.start(*({"id": id, "prompt": "Install."} for id in ids), flags=(*AUTO, "--slots", "6"))
    status = rig.until(lambda status: len(queues(status).get("npm", ())) == 6 and status)
    holder, *waiting = queues(status)["npm"]
    assert sorted([holder, *waiting]) == ids
    assert f"held by {holder}" in rig.task(waiting[0])["reason"]
    assert holder in next(line for line in rig.dagmux("status").stdout.splitlines()[::-1] if "npm" in line)
    go(rig)
    assert rig.wait_run("complete")["locks"] == []
    assert (rig.out / "log").read_text().split() == ["in", "out"] * 6
    assert all("left" in rig.merged(f"{id}.json") for id in ids)


def test_a_tasks_locks_last_through_its_checks_and_a_crash_but_not_through_review(rig):
    own = "dagmux lock db -- touch a"
    rig.start(
        {"id": "api", "run": own, "locks": ["db"], "verify": [f'{own} && echo x > "$OUT/checking"; {HOLD}']},
        {"id": "ui", "run": 'until [ -e "$OUT/checking" ]; do sleep 0.05; done; dagmux lock db -- touch b'},
        flags=("--slots", "2"),
    )
    status = expect(rig, db=("api", "ui"))
    os.kill(status["engine_pid"], signal.SIGKILL)
    assert queues(rig.until(lambda status: status["engine_pid"] is None and status)) == {"db": ("api", "ui")}
    rig.dagmux("resume")
    assert queues(rig.status()) == {"db": ("api", "ui")}
    go(rig)
    rig.wait_task("api", "review")
    rig.wait_task("ui", "review")
    expect(rig)


def test_rework_queues_again_for_the_tasks_locks(rig):
    rig.agent('echo "$DAGMUX_ATTEMPT" | tee a > "$OUT/attempt"')
    rig.start({"id": "api", "prompt": "Migrate.", "locks": ["db"]})
    rig.wait_decision("api", "review")
    rig.tmux("new-session", "-d", "-c", rig.repo, "dagmux", "lock", "db", "--", "sh", "-c", HOLD)
    expect(rig, db=("operator",))
    rig.dagmux("reject", "api", "-m", "Again.")
    expect(rig, db=("operator", "api"))
    assert rig.wait_file("attempt") == "1\n"
    go(rig)
    rig.wait_task("api", "review", attempt=2)
    assert rig.wait_file("attempt") == "2\n"


def test_locks_span_the_runs_of_a_repository(rig):
    rig.start({"id": "one", "run": HOLD, "locks": ["db"]}, name="first", file="first.toml", flags=AUTO)
    expect(rig, db=("one",))
    rig.start({"id": "two", "run": "touch b", "locks": ["db"]}, name="second", file="second.toml", flags=AUTO)
    expect(rig, db=("one", "two"))
    go(rig)
    rig.wait_run("complete")


def test_set_up_checks_and_gates_take_locks_too(rig):
    probe = 'env sh -c \'echo "$DAGMUX_TASK ${DAGMUX_LOCKS_HELD:+locked}" >> "$OUT/log"\''
    rig.configure(locks={"db": ["env sh"]}, worktree={"setup": [probe]}, gates={"probe": probe})
    rig.run({"id": "api", "run": "touch a", "verify": [probe]})
    log = (rig.out / "log").read_text().splitlines()
    assert set(log) == {"api locked", "gates locked"}
    assert log.count("api locked") == 2


def test_done_waits_for_a_locked_command_that_still_runs(rig):
    script = f"""
        dagmux lock db -- sh -c 'echo x > "$OUT/in"; {HOLD}; echo whole > late' &
        until [ -e "$OUT/in" ]; do sleep 0.05; done
        dagmux worker done; echo x > "$OUT/done"
        sleep 600
    """
    rig.agent(script, interactive=True)
    rig.start({"id": "api", "prompt": "Build."}, flags=AUTO)
    rig.wait_file("done")
    assert "waits for its `sh -c" in rig.wait_task("api", "checking")["reason"]
    go(rig)
    rig.wait_run("complete")
    assert rig.merged("late") == "whole"


def test_stopping_a_task_frees_what_it_holds(rig):
    rig.start({"id": "api", "run": "dagmux lock cache -- sleep 600", "locks": ["db"]})
    expect(rig, db=("api",), cache=("api",))
    rig.dagmux("stop", "api")
    expect(rig)


def test_an_agent_is_told_that_its_waiting_command_was_killed(rig):
    script = """
        until [ -e "$OUT/held" ]; do sleep 0.05; done
        dagmux lock db -- true 2> "$OUT/waiting" &
        until [ -s "$OUT/waiting" ]; do sleep 0.05; done
        kill -9 $!
        dagmux worker next > "$OUT/told"
        sleep 600
    """
    rig.agent(script, interactive=True)
    holder = {"id": "api", "run": f'touch "$OUT/held"; {HOLD}', "locks": ["db"]}
    rig.start(holder, {"id": "ui", "prompt": "Wait."}, flags=("--slots", "2"))
    assert "`true` was killed before it had its lock" in rig.wait_file("told")
