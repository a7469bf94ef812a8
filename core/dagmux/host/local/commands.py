"""Running one of the operator's commands: a set-up step, a check or a gate."""

import math
import subprocess
import tempfile
import threading
import time

from dagmux.base.text import tail
from dagmux.host.local import process_sessions, processes
from dagmux.host.local.worktree import Worktree
from dagmux.run.evidence import CheckResult

KEPT_BYTES = 16_000


class OutOfTime(Exception):
    """A command was ended because its caller could wait no longer, which says nothing of its result."""

    def __init__(self, command: str) -> None:
        super().__init__(command)
        self.command = command


def run_command(tree: Worktree, command: str, until: float = math.inf) -> CheckResult:
    """A command that cannot run, or outlasts `command_minutes`, has failed.

    One that is still running at `until`, on the monotonic clock, raises `OutOfTime`.
    """
    tree.raise_if_cancelled()
    minutes = tree.config.command_minutes
    env = tree.env() | {"DAGMUX_JOB": tree.job_mark}
    # The output goes to a file, since a daemon that the command leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=tree.path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        process_sessions.note(tree.paths, process.pid, env)
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        deadline = min(time.monotonic() + minutes * 60, until)
        while waiter.is_alive() and not tree.cancelled.is_set() and time.monotonic() < deadline:
            waiter.join(0.2)
        if unfinished := waiter.is_alive():
            processes.end(tree.paths, "DAGMUX_JOB", tree.job_mark)
            process.kill()
        process_sessions.forget_if_over(tree.paths, process.pid)
        tree.raise_if_cancelled()
        output.seek(max(0, output.seek(0, 2) - KEPT_BYTES))
        said = tail(output.read().decode(errors="replace"))
    if unfinished and deadline == until:
        raise OutOfTime(command)
    if unfinished:
        return CheckResult(command, False, f"{said}\nEnded after {minutes:g} min (command_minutes).".strip())
    ending = f"\nExit code {process.returncode}." if process.returncode else ""
    cannot_run = process.returncode in (126, 127)
    return CheckResult(command, process.returncode == 0, f"{said}{ending}".strip(), cannot_run)
