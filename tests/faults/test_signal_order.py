"""A script that dagmux ends must not go on to its next command."""

import subprocess

import psutil
import pytest

from dagmux.host.local import processes
from dagmux.repo import RunPaths
from tests.support.rig import until


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("trap", ["", 'trap "" TERM;'], ids=["gently", "by force"])
def test_a_script_is_ended_before_the_command_that_it_waits_for(tmp_path, monkeypatch, order, trap):
    script = f"{trap} sh -c 'sleep 600; touch inner'; touch outer"
    with subprocess.Popen(["sh", "-c", script], cwd=tmp_path) as shell:
        outer = psutil.Process(shell.pid)
        until(lambda: "sleep" in [child.name() for child in outer.children(recursive=True)])
        family = [outer, *outer.children(recursive=True)]
        signalled = []
        monkeypatch.setattr(processes, "GRACE_SECONDS", 0)
        monkeypatch.setattr(psutil, "pids", lambda: [process.pid for process in order(family)])
        monkeypatch.setattr(processes, "_marked", lambda _: psutil.pids())
        for how in ("terminate", "kill"):
            monkeypatch.setattr(psutil.Process, how, noting(getattr(psutil.Process, how), signalled))
        processes.end(RunPaths(tmp_path, tmp_path), "DAGMUX_JOB", "job")
    assert signalled[:3] == family
    assert not trap or signalled[3:6] == family
    assert not list(tmp_path.iterdir())


def noting(send, signalled):
    return lambda process: (signalled.append(process), send(process))
