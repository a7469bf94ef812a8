"""`dagmux events`: the run's event log."""

import click
from msgspec.structs import asdict

from dagmux.run.state import FINISHED
from dagmux_cli.follow import print_entries, updates
from dagmux_cli.lookup import find_run
from dagmux_cli.options import run_option
from dagmux_cli.terminal import print_json


@click.command("events")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("-f", "--follow", "following", is_flag=True, help="Go on printing until the run has finished.")
@run_option
def events_command(as_json: bool, following: bool, name: str | None) -> None:
    """Print the run's event log."""
    handle = find_run(name)
    steps = updates(handle, 0, revive=False) if following else [(handle.load(), handle.events())]
    for run, entries in steps:
        if as_json:
            for entry in entries:
                print_json(asdict(entry))
        else:
            print_entries(run, entries, routine=True)
        if run.state in FINISHED:
            break
