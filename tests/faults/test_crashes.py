"""Processes that die, double up or are replaced, and a disk that fills."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import dagmux
from tests.support.rig import until

PATIENT = {
    "id": "a",
    "review": "auto",
    "run": 'echo x >> f; echo x >> "$OUT/starts"; until test -e "$OUT/go"; do sleep 0.05; done',
}


def start_patient(rig):
    rig.start(PATIENT)
    rig.wait_file("starts")
    return rig.until(lambda status: status["tasks"][0]["pane"] and status)


def finish(rig):
    """Let the task end, and return how often it was started."""
    (rig.out / "go").touch()
    rig.wait_run("complete")
    starts = (rig.out / "starts").read_text().split()
    assert rig.merged("f").split() == starts
    return len(starts)


def kill_engine(rig):
    os.kill(rig.status()["engine_pid"], signal.SIGKILL)
    rig.until(lambda status: status["engine_pid"] is None)


def command_line(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def engines(rig):
    """A child of the engine has the same command line until it has started its own program."""
    found = {p.pid: p for p in rig.processes() if "dagmux.engine" in command_line(p)}
    with suppress(psutil.Error):
        return [pid for pid, process in found.items() if process.ppid() not in found]


def at_once(rig, *commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: rig.dagmux(*command.split(), code=None), commands))


def test_of_engines_started_at_once_one_stays_and_adopts_the_worker(rig):
    start_patient(rig)
    kill_engine(rig)
    assert [done.returncode for done in at_once(rig, "slots 2", "slots 2", "resume")] == [0, 0, 0]
    until(lambda: engines(rig) == [rig.status()["engine_pid"]], "one engine")
    assert finish(rig) == 1


def test_a_task_that_ends_while_the_engine_is_down_is_not_run_again(rig):
    start_patient(rig)
    kill_engine(rig)
    (rig.out / "go").touch()
    until(lambda: "1" in rig.tmux("list-panes", "-a", "-F", "#{pane_dead}"), "the task to end")
    rig.dagmux("resume")
    assert finish(rig) == 1


def test_after_a_reboot_a_worker_starts_in_its_worktree_and_a_reused_pane_id_is_left_alone(rig):
    pane = start_patient(rig)["tasks"][0]["pane"]
    rig.kill_all()
    rig.tmux("new-session", "-d", "-s", "mine", "cat", ";", "new-window", "-n", "a", "cat")
    mine = rig.tmux("list-panes", "-a", "-F", "#{pane_id} #{pane_pid}")
    assert pane in mine
    rig.dagmux("resume")
    assert finish(rig) == 2
    assert rig.tmux("list-panes", "-s", "-t", "mine", "-F", "#{pane_id} #{pane_pid}") == mine


def test_a_worker_that_goes_with_the_tmux_server_starts_again(rig):
    start_patient(rig)
    rig.tmux("kill-server")
    until(lambda: len((rig.out / "starts").read_text().split()) == 2, "a second start")
    assert finish(rig) == 2


def test_after_an_upgrade_the_old_engine_is_replaced_and_its_worker_goes_on(rig):
    old = start_patient(rig)["engine_pid"]
    (rig.repo / ".git/dagmux/engine.lock").write_text(f"{old} 0.0.0")
    rig.dagmux("slots", "2")
    assert rig.status()["engine_pid"] not in (old, None)
    assert finish(rig) == 1


def test_an_engine_whose_files_are_replaced_hands_over_unasked(rig):
    package = rig.folder / "site/dagmux"
    shutil.copytree(Path(dagmux.__file__).parent, package)
    rig.env["PYTHONPATH"] = str(package.parent)
    old = start_patient(rig)["engine_pid"]
    shutil.copy(package / "__init__.py", package / "new")
    (package / "new").replace(package / "__init__.py")
    rig.until(lambda status: status["engine_pid"] not in (old, None))
    assert finish(rig) == 1


def test_of_two_operators_who_rule_at_once_one_is_refused(rig):
    rig.start({"id": "a", "run": "touch a"})
    rev = rig.wait_decision("a", "review")["rev"]
    yes, no = at_once(rig, f"approve a --rev {rev}", f"reject a -m no --rev {rev}")
    assert sorted([yes.returncode, no.returncode]) == [0, 3]
    rig.wait_task("a", "failed" if yes.returncode else "merged")


@pytest.fixture(params=["repository", "state"])
def small_disk(rig, request):
    """A file system of 4 MB that holds the repository or the state folder."""
    disk = rig.folder / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        if request.param == "state":
            rig.env["XDG_STATE_HOME"] = str(disk)
        else:
            rig.repo = shutil.copytree(rig.repo, disk / "repo")
        yield disk
    finally:
        rig.kill_all()
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(rig, small_disk):
    rig.configure(min_free_mb=0)
    start_patient(rig)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(5 << 20))
    said = rig.dagmux("slots", "2", code=1).stderr
    assert "is full" in said and "Make room" in said
    (rig.out / "go").touch()
    until(lambda: not any(PATIENT["run"] in command_line(p) for p in rig.processes()), "the task to end")
    (small_disk / "filler").unlink()
    rig.dagmux("resume")
    assert finish(rig) == 1
    assert not list(small_disk.rglob("requests/.*"))
    rig.git("fsck", "--strict")


def test_a_disk_that_runs_low_stops_new_starts_until_there_is_room(rig, small_disk):
    rig.configure(min_free_mb=2)
    rig.start({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b", "deps": ["a"], "review": "auto"})
    rig.wait_task("a", "review")
    (small_disk / "filler").write_bytes(bytes(5 << 19))
    assert str(small_disk) in rig.wait_decision("start", "start", cause="disk")["detail"]
    rig.dagmux("approve", "a")
    rig.wait_run("paused")
    assert rig.states() == {"a": "merged", "b": "pending"}
    (small_disk / "filler").unlink()
    rig.wait_run("complete")
