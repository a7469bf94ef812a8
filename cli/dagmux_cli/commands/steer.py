"""Steering one task, or the whole run."""

import click

from dagmux.client.connection import Client
from dagmux.run.requests import Abort, Pause, Retry, Revert, Skip, Slots, Stop
from dagmux_cli.options import Changing, change, meant, run_option, task_argument
from dagmux_cli.terminal import say


@click.command("retry", cls=Changing)
@task_argument
@click.option("--fresh", is_flag=True, help="Save the old work under a ref, and start from the current tip.")
@click.option("-m", "--message", metavar="TEXT", default="", help="Advice for the next attempt.")
@run_option
def retry_command(task: str, fresh: bool, message: str, name: str | None) -> None:
    """Queue a failed, blocked, partial or skipped task again.

    It keeps its worktree, unless --fresh is given.
    """
    change(name, Retry(task, fresh, message))


@click.command("skip", cls=Changing)
@task_argument
@click.option("--cascade", is_flag=True, help="Skip all that depends on it too.")
@run_option
def skip_command(task: str, cascade: bool, name: str | None) -> None:
    """Go on without a task.

    Lists its dependents. Without --cascade they run, and are told what is missing.
    """
    change(name, Skip(task, cascade))


@click.command("stop", cls=Changing)
@task_argument
@run_option
def stop_command(task: str, name: str | None) -> None:
    """End a task's processes, and leave it failed.

    Its worktree stays, so `retry` goes on from there.
    """
    change(name, Stop(task))


@click.command("revert", cls=Changing)
@task_argument
@run_option
def revert_command(task: str, name: str | None) -> None:
    """Take a merged task out of the integration branch again.

    Names the dependents that this affects.
    """
    change(name, Revert(task))


@click.command("slots", cls=Changing)
@click.argument("count", metavar="N", type=click.IntRange(1))
@run_option
def slots_command(count: int, name: str | None) -> None:
    """Set how many tasks run at once.

    A lower count stops nobody: it takes effect as tasks finish. `max_slots` is a ceiling over it.
    """
    change(name, Slots(count))


@click.command("pause", cls=Changing)
@run_option
def pause_command(name: str | None) -> None:
    """Start no more tasks; those in flight go on."""
    change(name, Pause())


@click.command("resume", cls=Changing)
@click.option("-y", "--yes", is_flag=True, help="Agree to commands in dagmux.toml that have changed.")
@run_option
def resume_command(yes: bool, name: str | None) -> None:
    """Go on after a pause, a crash or a reboot.

    Reads the configuration anew, and gives the run this shell's environment.
    """
    from dagmux.client.prepare import prepare_resume

    client = Client.open()
    run = client.load(meant(client, name, to_change=True))
    say(client.request(run.name, prepare_resume(client, run, yes=yes)))


@click.command("abort", cls=Changing)
@run_option
def abort_command(name: str | None) -> None:
    """End the run and its workers; all their work stays.

    What is merged can still be landed.
    """
    change(name, Abort())
