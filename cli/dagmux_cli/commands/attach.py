"""`dagmux attach`: going to a worker's pane."""

import os
import subprocess

import click

from dagmux.errors import DagmuxError, Refused
from dagmux_cli.lookup import find_run
from dagmux_cli.options import ChangingCommand, run_option, task_argument
from dagmux_cli.terminal import interactive


@click.command("attach", cls=ChangingCommand)
@task_argument
@run_option
def attach_command(task: str, name: str | None) -> None:
    """Go to a worker's tmux pane.

    Works inside tmux and outside it. The status line shows the keys that lead back.
    """
    handle = find_run(name, "watch", task)
    attachment = handle.attachment(handle.load(), task, os.environ)
    if not attachment.switches and not interactive():
        raise Refused(
            "Attaching needs a terminal.", "`dagmux logs` prints a pane, and `dagmux send` talks to it."
        )
    done = subprocess.run(attachment.argv, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise DagmuxError(f"tmux could not attach: {done.stderr.strip() or 'its server has ended'}")
