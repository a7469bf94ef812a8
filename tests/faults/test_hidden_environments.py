"""macOS shows no environment for /bin/sh and its like. Here the engine is shown none at all."""

import os
import subprocess

import psutil
import pytest

from dagmux.host.local import process_sessions
from dagmux.repo import RunPaths
from tests.support.rig import until

ORPHAN = '(trap "" HUP; sleep 600 & echo $! >> "$OUT/pids")'
HIDE = """
import sys
if "dagmux.engine" in sys.orig_argv:
    import psutil
    psutil.Process.environ = lambda self: {}
"""


@pytest.fixture
def hidden(rig):
    (rig.folder / "site").mkdir()
    (rig.folder / "site/sitecustomize.py").write_text(HIDE)
    rig.env["PYTHONPATH"] = str(rig.folder / "site")
    return rig


def living(rig):
    return {*map(int, rig.wait_file("pids").split())} & {process.pid for process in rig.processes()}


def test_a_check_that_times_out_takes_its_children_along(hidden):
    check = f'{ORPHAN}; sleep 600 & echo $! >> "$OUT/pids"; wait'
    hidden.run({"id": "a", "run": "touch a", "verify": [check]}, command_minutes=0.05, code=3)
    assert len(hidden.wait_file("pids").split()) == 2
    assert not living(hidden)


def test_stop_ends_a_worker_and_its_orphans_but_not_the_operators_shell_in_its_worktree(hidden):
    hidden.start({"id": "a", "run": f'{ORPHAN}; echo $$ >> "$OUT/pids"; pwd > "$OUT/up"; sleep 600'})
    with subprocess.Popen(["sleep", "600"], cwd=hidden.wait_file("up").strip(), env=hidden.env) as own:
        hidden.dagmux("stop", "a")
        assert (living(hidden), own.poll()) == (set(), None)
        own.kill()


def test_what_setup_and_a_finished_program_left_ends_with_the_worktree(hidden):
    hidden.run({"id": "a", "run": f"{ORPHAN}; touch a"}, worktree={"setup": [ORPHAN]}, gates={"ok": "true"})
    assert len(hidden.wait_file("pids").split()) >= 3
    until(lambda: not living(hidden), "the orphans to end")


def test_a_session_that_only_has_the_id_of_an_old_one_is_left_alone(tmp_path, monkeypatch):
    paths = RunPaths(tmp_path, tmp_path)
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as other:
        process_sessions.note(paths, other.pid, {"DAGMUX_JOB": "x"})
        assert process_sessions.members(paths, bool) == [other.pid]
        with monkeypatch.context() as patch:
            patch.setattr(psutil.Process, "create_time", lambda self: 1.0)
            process_sessions.note(paths, other.pid, {"DAGMUX_JOB": "x"})
        assert process_sessions.members(paths, bool) == []
        assert os.listdir(tmp_path / "process-sessions") == []
        other.kill()
