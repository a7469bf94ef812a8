"""A machine that is full in some way: its ports, its inotify watches, its disk, or its processor."""

import errno
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import pytest

from dagmux.base import atomic, folder_watch
from dagmux.client import engine_health
from dagmux.engine import log_file
from tests.support.rig import until

HOLD = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'
TELL_PORT = 'echo $DAGMUX_PORT >> "$OUT/ports"'


def ports(rig):
    return [int(port) for port in rig.wait_file("ports").split()]


def test_workers_and_gates_get_ten_ports_each_that_nothing_else_has_bound(rig):
    rig.configure(gates={"port": TELL_PORT})
    rig.run({"id": "first", "run": f"{TELL_PORT}; touch first"}, file="first.toml")
    until(lambda: len(rig.git("worktree", "list").splitlines()) == 1, "the worktrees to go")
    usual = ports(rig)
    (rig.out / "ports").unlink()
    with socket.socket() as one, socket.socket() as other:
        one.bind(("127.0.0.1", usual[0] + 9))
        other.bind(("127.0.0.1", usual[1]))
        meet = (
            f'{TELL_PORT}; touch $DAGMUX_TASK; until [ $(wc -l < "$OUT/ports") -ge 3 ]; do sleep 0.05; done'
        )
        rig.run(*({"id": id, "run": meet} for id in "abc"), slots=3)
    given = ports(rig)
    assert len(given) >= 4 and set(given).isdisjoint(usual)
    assert len(set(given[:3])) == 3 and all(port % 10 == 0 for port in given)


def test_files_are_noticed_without_inotify(tmp_path, monkeypatch):
    class UsedUp(folder_watch.Observer):
        def start(self):
            raise OSError(errno.EMFILE, "inotify instance limit reached")

    monkeypatch.setattr(folder_watch, "Observer", UsedUp)
    assert folder_watch.why_polling(tmp_path) == "inotify instance limit reached"
    arrived = threading.Event()
    stop = folder_watch.on_arrival(tmp_path, lambda _: arrived.set())
    for content in (b"new", b"replaced"):
        arrived.clear()
        atomic.write(str(tmp_path / "changed"), content)
        assert arrived.wait(60)
    stop()


def test_a_low_disk_starts_nothing_until_the_operator_says_so(rig):
    rig.configure(min_free_mb=10**9)
    rig.start({"id": "a", "run": "touch a", "review": "auto"})
    assert "dagmux clean --all" in rig.wait_decision("start", "start", cause="disk")["detail"]
    assert rig.wait_run("paused")["tasks"][0]["reason"] == "waits for disk space"
    assert "approve start" in rig.dagmux("status").stdout
    rig.dagmux("approve", "start")
    rig.wait_run("complete")


def test_a_low_disk_starts_no_session(rig):
    rig.agent("cat", interactive=True)
    rig.configure(min_free_mb=10**9)
    assert "lower `min_free_mb`" in rig.dagmux("new", "Do it", "--yes", "--detach", code=3).stderr
    assert rig.git("branch", "--format=%(refname:short)") == "main"


def test_status_tells_a_stopped_engine_from_a_healthy_one(rig):
    rig.start({"id": "a", "run": HOLD})
    healthy = rig.status()
    assert healthy["engine"] == "running" and "engine" not in rig.dagmux("status").stdout
    os.kill(healthy["engine_pid"], signal.SIGSTOP)
    rig.until(lambda status: status["engine"] == "stalled")
    for flags in ((), ("--all",)):
        assert f"(pid {healthy['engine_pid']})" in " ".join(rig.dagmux("status", *flags).stdout.split())
    assert rig.dagmux("status", "--short").stdout == "1 stopped\n"
    os.kill(healthy["engine_pid"], signal.SIGCONT)
    rig.until(lambda status: status["engine"] == "running")
    lock = rig.repo / ".git/dagmux/engine.lock"
    os.utime(lock, (0, 0))
    until(lambda: lock.stat().st_mtime, "the loop's next sign of life")
    rig.kill_all()
    assert rig.status()["engine"] == "down"


@pytest.mark.parametrize(("seconds", "is_stalled"), [(2, False), (120, True)])
def test_an_engine_whose_loop_is_stuck_is_stalled_too(tmp_path, seconds, is_stalled):
    (lock := tmp_path / "lock").touch()
    os.utime(lock, (time.time() - seconds,) * 2)
    assert ("kill -9" in engine_health.why_stalled(os.getpid(), lock)) == is_stalled


def test_the_engines_log_keeps_its_end_and_can_still_be_added_to(tmp_path):
    with (log := tmp_path / "log").open("ab", buffering=0) as file:
        file.write(b"".join(b"line %d\n" % number for number in range(300_000)))
        log_file.trim(log)
        file.write(b"last\n")
    lines = log.read_bytes().splitlines()
    assert log.stat().st_size <= log_file.KEPT_BYTES + 5
    assert (lines[0][:5], lines[-2:]) == (b"line ", [b"line 299999", b"last"])


@pytest.mark.parametrize("limit", ["instances", "watches"])
def test_a_run_completes_with_inotify_used_up_and_doctor_says_so(rig, limit):
    # A user namespace has limits of its own, so no other program is affected.
    script = f'echo 0 > /proc/sys/user/max_inotify_{limit} && exec "$@"'
    confined = ["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*confined, "true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace")

    def dagmux(*args):
        return subprocess.check_output([*confined, "dagmux", *args], cwd=rig.repo, env=rig.env, text=True)

    assert "so dagmux polls" in dagmux("doctor")
    dagmux("run", rig.plan({"id": "a", "run": "touch a"}), "--yes", "--no-tui", "--review", "auto")
    assert rig.states() == {"a": "merged"}
