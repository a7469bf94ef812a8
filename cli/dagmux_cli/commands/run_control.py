"""Steering a whole run: `slots`, `ahead`, `pause`, `resume` and `abort`."""

import click

from dagmux.client.connection import Client
from dagmux.run.requests import Abort, Ahead, Pause, Slots
from dagmux_cli.lookup import find_run, send_request
from dagmux_cli.options import ChangingCommand, run_argument, run_option
from dagmux_cli.terminal import say


@click.command("slots", cls=ChangingCommand)
@click.argument("count", metavar="N", type=click.IntRange(1))
@run_option
def slots_command(count: int, name: str | None) -> None:
    """Set how many tasks run at once.

    A lower count stops nobody: it takes effect as tasks finish. `max_slots` is a ceiling over it.
    """
    send_request(name, Slots(count))


@click.command("ahead", cls=ChangingCommand)
@click.argument("count", metavar="N", type=click.IntRange(0))
@run_option
def ahead_command(count: int, name: str | None) -> None:
    """Start dependents on work that waits for review.

    Up to N finished tasks wait without a slot, and their dependents start on their work. Nothing lands
    unreviewed. 0 turns this off; what has started goes on.
    """
    send_request(name, Ahead(count))


@click.command("pause", cls=ChangingCommand)
@run_option
def pause_command(name: str | None) -> None:
    """Start no more tasks; those in flight go on."""
    send_request(name, Pause())


@click.command("resume", cls=ChangingCommand)
@click.option("-y", "--yes", is_flag=True, help="Agree to commands in dagmux.toml that have changed.")
@run_argument()
def resume_command(yes: bool, name: str | None) -> None:
    """Go on after a pause, a crash or a reboot.

    Reads the configuration anew, and gives the run this shell's environment.
    """
    from dagmux.client.prepare import prepare_resume

    handle = find_run(name, "steer")
    say(handle.request(prepare_resume(Client(handle.repo), handle.load(), yes=yes)))


@click.command("abort", cls=ChangingCommand)
@run_option
def abort_command(name: str | None) -> None:
    """End the run and its workers; all their work stays.

    What is merged can still be landed.
    """
    send_request(name, Abort())
