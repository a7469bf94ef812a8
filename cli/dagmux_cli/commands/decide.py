"""Taking decisions and talking to workers: `approve`, `reject`, `answer`, `send` and `attach`."""

import os
import subprocess

import click

from dagmux.errors import DagmuxError, Refused
from dagmux.run.requests import Answer, Approve, Reject, Send
from dagmux_cli.options import (
    Changing,
    change,
    decision_ids,
    not_blank,
    read,
    run_option,
    task_argument,
    task_ids,
)
from dagmux_cli.terminal import interactive

decision_argument = click.argument("id", shell_complete=decision_ids)
rev_option = click.option(
    "--rev", metavar="N", type=int, help="Refuse if the decision has changed since this `rev` of it."
)


@click.command("approve", cls=Changing)
@decision_argument
@click.option("-m", "--message", metavar="TEXT", default="", help="A remark that goes with your yes.")
@click.option(
    "--winner",
    "winners",
    metavar="TASK",
    multiple=True,
    shell_complete=task_ids,
    help="Overrule a judge: this task wins in place of its choice. Repeat it for several.",
)
@rev_option
@run_option
def approve_command(
    id: str, message: str, winners: tuple[str, ...], rev: int | None, name: str | None
) -> None:
    """Say yes to a review, a plan, a split or a gate.

    ID is a decision's id, as `status` lists it: a task, a proposed piece, `start` or `land`. To approve a
    failure is to say that you mended the task by hand, so it is checked again.
    """
    change(name, Approve(id, message, rev, winners))


@click.command("reject", cls=Changing)
@decision_argument
@click.option(
    "-m", "--message", metavar="TEXT", required=True, callback=not_blank, help="What should change."
)
@rev_option
@run_option
def reject_command(id: str, message: str, rev: int | None, name: str | None) -> None:
    """Say no, with a reason that goes to the worker."""
    change(name, Reject(id, message, rev))


@click.command("answer", cls=Changing)
@decision_argument
@click.argument("text", callback=not_blank)
@rev_option
@run_option
def answer_command(id: str, text: str, rev: int | None, name: str | None) -> None:
    """Answer a worker's question."""
    change(name, Answer(id, text, rev))


@click.command("send", cls=Changing)
@task_argument
@click.argument("text", callback=not_blank)
@run_option
def send_command(task: str, text: str, name: str | None) -> None:
    """Send a message to a task's worker.

    The message waits in the worker's inbox until the agent can take it, so it never lands in a dialog.
    """
    change(name, Send(task, text))


@click.command("attach", cls=Changing)
@task_argument
@run_option
def attach_command(task: str, name: str | None) -> None:
    """Go to a worker's tmux pane.

    Works inside tmux and outside it. The status line shows the keys that lead back.
    """
    from dagmux.client.attach import attachment

    _, run = read(name)
    way = attachment(run, task, os.environ)
    if not way.switches and not interactive():
        raise Refused(
            "Attaching needs a terminal.", "`dagmux logs` prints a pane, and `dagmux send` talks to it."
        )
    done = subprocess.run(way.argv, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise DagmuxError(f"tmux could not attach: {done.stderr.strip() or 'its server has ended'}")
