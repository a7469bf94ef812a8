"""`dagmux send`: a message to a worker."""

import click

from dagmux.run.requests import Send
from dagmux_cli.lookup import send_request
from dagmux_cli.options import ChangingCommand, not_blank, run_option, task_argument


@click.command("send", cls=ChangingCommand)
@task_argument
@click.argument("text", callback=not_blank)
@run_option
def send_command(task: str, text: str, name: str | None) -> None:
    """Send a message to a task's worker.

    The message waits in the worker's inbox until the agent can take it, so it never lands in a dialog.
    """
    send_request(name, Send(task, text), task)
