"""tmux as people have it: plug-ins' hooks and options, restored sessions, and panes that were moved."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from dagmux.client.attach import attachment
from dagmux.client.connection import Client
from dagmux.client.logs import LogFollower
from dagmux.tmux import pane_log
from dagmux.tmux.server import ANSWER
from dagmux.worker import pane as wrapper
from tests.support.rig import until

WAIT = 'echo "I am $DAGMUX_TASK"; echo x >> "$OUT/starts"; until [ -e "$OUT/go" ]; do sleep 0.05; done'

# Each line does what one kind of plug-in or popular configuration does.
PLUG_INS = """
set -g base-index 1
set -g pane-base-index 1
set -g renumber-windows on
set -g destroy-unattached on
set -g synchronize-panes on
set -g default-command 'exec cat'
set-hook -g session-created 'rename-session "my #{session_id}"'
set-hook -ga after-new-window 'rename-window "icon #{pane_current_command}"'
set-hook -ga after-new-window 'split-window -hb -l 20'
set-hook -ga after-new-window 'pipe-pane "cat > /dev/null"'
set-hook -ga after-new-window 'run-shell "echo noise; exit 127"'
set-hook -ga after-new-session 'refresh-client -S'
set-hook -ga window-linked 'move-window -r'
"""


def waiting_task(id):
    return {"id": id, "run": f"{WAIT}; touch {id}", "review": "auto"}


def start_waiting(rig, *ids):
    rig.start(*map(waiting_task, ids), slots=len(ids))
    until(lambda: len(rig.wait_file("starts").split()) == len(ids), "the workers to start")
    return rig.until(lambda status: all(task["pane"] for task in status["tasks"]) and status)


def finish(rig):
    (rig.out / "go").touch()
    rig.wait_run("complete")


def shown(rig, target, text):
    return rig.tmux("display-message", "-p", "-t", target, text).strip()


def test_plug_ins_that_rename_split_log_and_fail_break_nothing(rig):
    (rig.home / ".tmux.conf").write_text(PLUG_INS)
    status = start_waiting(rig, "a", "b")
    assert [name[:3] for name in rig.tmux("list-sessions", "-F", "#S").splitlines()] == ["my "]
    run = Client.open(rig.repo).load("plan")
    for task in status["tasks"]:
        assert shown(rig, task["pane"], "#{window_panes} #{pane_current_path}") == f"2 {task['worktree']}"
        assert shown(rig, task["pane"], "#{synchronize-panes}") == "0"
        target = attachment(run, task["id"], {}).argv[-1]
        assert f"I am {task['id']}" in rig.tmux("capture-pane", "-p", "-t", target)
    finish(rig)
    assert "I am a" in rig.dagmux("logs", "a").stdout
    assert rig.wait_file("starts") == "x\nx\n"
    until(lambda: not rig.tmux("list-panes", "-a", "-F", "#{@dagmux_run}").strip(), "dagmux's panes to close")


def test_a_run_that_is_started_inside_tmux_leaves_that_session_alone(rig):
    pane = rig.tmux("new-session", "-d", "-s", "mine", "-P", "-F", "#{pane_id}", "cat").strip()
    rig.env |= {"TMUX": f"{rig.socket},0,0", "TMUX_PANE": pane}
    status = start_waiting(rig, "a")
    attachment(Client.open(rig.repo).load("plan"), "a", rig.env)
    assert shown(rig, status["tasks"][0]["pane"], "#{session_name}") == status["tmux"]["session"]
    assert shown(rig, pane, "#{session_windows}") == "1"
    assert rig.tmux("show-options", "-t", "mine") == ""


def test_a_session_that_a_hook_renames_at_once_is_still_the_runs(rig):
    (rig.home / ".tmux.conf").write_text("set-hook -g after-new-session 'rename-session renamed'")
    status = start_waiting(rig, "a", "b")
    assert rig.tmux("list-sessions", "-F", "#{@dagmux_session}").splitlines() == [status["tmux"]["session"]]


def test_exit_unattached_fails_no_task_and_stays_on(rig):
    (rig.home / ".tmux.conf").write_text("set -s exit-unattached on\n")
    start_waiting(rig, "a", "b")
    assert rig.tmux("show-options", "-sv", "exit-unattached") == "on\n"
    server = int(rig.tmux("display-message", "-p", "#{pid}"))
    finish(rig)
    assert rig.wait_file("starts") == "x\nx\n"
    until(lambda: server not in [process.pid for process in rig.processes()], "the server to end")


def test_a_restored_session_with_the_same_names_is_left_alone(rig):
    session = start_waiting(rig, "a")["tmux"]["session"]
    rig.kill_all()
    rig.tmux("new-session", "-d", "-s", session, "-n", "(dagmux)", "cat")
    rig.tmux("new-window", "-d", "-t", f"={session}:", "-n", "a", "echo restored; exec cat")
    panes = ("list-panes", "-s", "-t", f"={session}:", "-F", "#{pane_id} #{pane_pid} #{window_name}")
    restored = rig.tmux(*panes)
    assert rig.task("a")["pane"] in restored

    rig.dagmux("resume")
    until(lambda: rig.wait_file("starts") == "x\nx\n", "the second start")
    rig.dagmux("stop", "a")
    rig.dagmux("retry", "a")
    finish(rig)
    until(lambda: rig.tmux("list-sessions", "-F", "#S") == f"{session}\n", "the run's session to close")
    assert rig.tmux(*panes) == restored


def test_a_pane_that_is_moved_into_the_operators_session_is_still_the_workers(rig):
    pane = start_waiting(rig, "a")["tasks"][0]["pane"]
    rig.tmux("new-session", "-d", "-s", "mine", "cat")
    rig.tmux("join-pane", "-d", "-s", pane, "-t", "=mine:")
    target = attachment(Client.open(rig.repo).load("plan"), "a", {}).argv[-1]
    assert shown(rig, target, "#S #{pane_id}") == f"mine {pane}"
    assert rig.tmux("show-options", "-t", "=mine:") == ""
    rig.dagmux("stop", "a")
    rig.dagmux("retry", "a")
    until(lambda: rig.wait_file("starts") == "x\nx\n", "the second start")
    assert rig.task("a")["pane"] == pane
    finish(rig)
    until(lambda: rig.tmux("list-panes", "-a", "-F", "#S") == "mine\n", "the operator's pane alone")


def test_a_log_keeps_its_end(rig):
    line = "x" * 99
    rig.run({"id": "a", "run": f"yes {line} | head -c 23000000; echo; echo the error; exit 1"}, code=3)
    [log] = rig.home.rglob("pane.log")
    until(lambda: b"the error" in log.read_bytes()[-100:], "the end of the output")
    assert pane_log.KEPT_BYTES <= log.stat().st_size <= pane_log.MAX_BYTES
    with log.open() as file:
        assert file.readline().strip() == pane_log.DROPPED


def start_wrapper(folder, script, seconds):
    """Return a pane's wrapper, which waits so long for the hang-up, and tmux's side of its terminal."""
    (folder / "requests").mkdir()
    env = {"DAGMUX_MAILBOX": str(folder), "PATH": os.environ["PATH"]}
    (folder / "orders-1").write_bytes(wrapper.orders(str(folder), False, ["sh", "-c", script], env))
    program = (
        "import os, sys; from dagmux.worker import pane; os.login_tty(os.dup(0)); "
        f"pane.LAST_OUTPUT_SECONDS = {seconds}; sys.exit(pane.main(sys.argv[1:]))"
    )
    ours, theirs = os.openpty()
    process = subprocess.Popen([sys.executable, "-c", program, folder, "1"], stdin=theirs)
    os.close(theirs)
    return process, open(ours, "rb", buffering=0)


def reported_codes(folder):
    return [json.loads(path.read_text())["code"] for path in (folder / "requests").iterdir()]


@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux does the wrapper wait.")
def test_an_exit_is_reported_only_once_the_terminal_was_read_to_its_end(tmp_path):
    process, terminal = start_wrapper(tmp_path, "seq 50000; echo the error; exit 7", seconds=600)
    printed = b""
    with terminal:
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while piece := terminal.read(65536):
                printed += piece
        assert printed.endswith(b"50000\r\nthe error\r\n")
        assert (process.poll(), reported_codes(tmp_path)) == (None, [])
    assert (process.wait(), reported_codes(tmp_path)) == (7, [7])


def test_an_exit_is_reported_though_a_process_that_was_left_running_holds_the_terminal(tmp_path):
    process, terminal = start_wrapper(tmp_path, "sleep 600 & exit 7", seconds=0.01)
    with terminal:
        assert (process.wait(), reported_codes(tmp_path)) == (7, [7])


@pytest.mark.parametrize("name", ["pane.log", "it's $HOME #{pid} 100%.log"])
def test_a_follower_reads_each_byte_once_while_the_log_is_trimmed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pane_log, "MAX_BYTES", 4_000_000)
    monkeypatch.setattr(pane_log, "KEPT_BYTES", 1000)
    log, seen, written = tmp_path / name, bytearray(), bytearray()
    follower = LogFollower(log)

    def has_caught_up():
        seen.extend(follower.read())
        return len(seen) >= len(written)

    with subprocess.Popen(["sh", "-c", pane_log.command(log)], stdin=subprocess.PIPE, bufsize=0) as writer:
        for number in range(20):
            written += (piece := b"%07d\n" % number * 50_000)
            writer.stdin.write(piece)
            until(has_caught_up, "the piece")
    assert seen == written
    assert log.stat().st_size < len(written) / 2


def test_a_pane_whose_id_the_engine_never_learned_goes_with_the_run(rig):
    rig.start({"id": "a", "run": 'until test -e "$OUT/go"; do sleep 0.05; done; touch a'}, review="auto")
    status = rig.until(lambda status: status["tasks"][0]["pane"] and status)
    session = status["tmux"]["session"]
    stray = rig.tmux("new-window", "-dP", "-F", "#{pane_id}", "-t", f"={session}:", "cat").strip()
    for option, value in (("@dagmux_run", session), ("@dagmux_worker", "a")):
        rig.tmux("set-option", "-p", "-t", stray, option, value)
    (rig.out / "go").touch()
    rig.wait_run("complete")
    until(lambda: not rig.tmux("list-panes", "-a"), "the session to end")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_server_that_dies_as_a_pane_starts_fails_no_task(rig, moment):
    real, wrapper = shutil.which("tmux"), rig.folder / "bin/tmux"
    wrapper.parent.mkdir()
    # In place of the first `respawn-pane`, the server ends. `after` has tmux report success all the same.
    answer = f"echo {shlex.quote(ANSWER)}; exit" if moment == "after" else ":"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *respawn-pane*) if mkdir "$OUT/died" 2> /dev/null; then\n'
        f'{real} -S {rig.socket} kill-server; {answer}; fi; esac\nexec {real} "$@"\n'
    )
    wrapper.chmod(0o755)
    rig.env["PATH"] = f"{wrapper.parent}:{rig.env['PATH']}"
    rig.run({"id": "a", "run": 'echo x >> "$OUT/starts"; touch a'}, worktree={"setup": ["true"]})
    assert (rig.out / "died").exists() and rig.wait_file("starts") == "x\n"
