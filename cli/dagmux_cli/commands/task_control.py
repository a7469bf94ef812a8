"""Steering one task: `retry`, `skip`, `stop` and `revert`."""

import click

from dagmux.run.requests import Retry, Revert, Skip, Stop
from dagmux_cli.lookup import find_run, send_request
from dagmux_cli.options import ChangingCommand, run_option, task_argument
from dagmux_cli.terminal import say


@click.command("retry", cls=ChangingCommand)
@task_argument
@click.option("--fresh", is_flag=True, help="Save the old work under a ref, and start from the current tip.")
@click.option("-m", "--message", metavar="TEXT", default="", help="Advice for the next attempt.")
@run_option
def retry_command(task: str, fresh: bool, message: str, name: str | None) -> None:
    """Queue a failed, blocked, partial or skipped task again.

    It keeps its worktree, unless --fresh is given.
    """
    from dagmux.setup import drift
    from dagmux_cli.overview import command_prefix

    handle = find_run(name, "steer", task)
    say(handle.request(Retry(task, fresh, message)))
    if drift.has_drifted(run := handle.load()):
        say(drift.notice(run, command_prefix(handle)), "yellow")


@click.command("skip", cls=ChangingCommand)
@task_argument
@click.option("--cascade", is_flag=True, help="Skip all that depends on it too.")
@run_option
def skip_command(task: str, cascade: bool, name: str | None) -> None:
    """Go on without a task.

    Lists its dependents. Without --cascade they run, and are told what is missing.
    """
    send_request(name, Skip(task, cascade), task)


@click.command("stop", cls=ChangingCommand)
@task_argument
@run_option
def stop_command(task: str, name: str | None) -> None:
    """End a task's processes, and leave it failed.

    Its worktree stays, so `retry` goes on from there.
    """
    send_request(name, Stop(task), task)


@click.command("revert", cls=ChangingCommand)
@task_argument
@run_option
def revert_command(task: str, name: str | None) -> None:
    """Take a merged task out of the integration branch again.

    Names the dependents that this affects.
    """
    send_request(name, Revert(task), task, purpose="finish")
