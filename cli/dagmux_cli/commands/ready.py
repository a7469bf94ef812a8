"""`dagmux ready`: a drop-in for dev-loop's `ready-set.sh`."""

import os
import sys
from pathlib import Path

import click

from dagmux.base.text import plain
from dagmux.errors import Invalid

EXIT_CODES = {"start": 0, "wait": 2, "deadlock": 3, "complete": 5}


# The arguments are checked here because click's exit code for wrong usage, 2, means "wait" to the caller.
@click.command("ready", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="GRAPH STATUS_DIR CAP")
def ready_command(arguments: tuple[str, ...]) -> None:
    """Print the tasks of a dev-loop graph that may start now.

    A drop-in for dev-loop's ready-set.sh: it prints one id a line, in the graph's order, and changes
    nothing. LO_MAX_SESSIONS lowers CAP. A task whose attempt has reached LO_MAX_REWORK (3) has failed.

    \b
    Exit codes:
      0  start these
      2  wait: tasks are in flight
      3  deadlock: a failure or a cycle
      4  bad input
      5  every task is finished
    """
    from dagmux.config.load import positive
    from dagmux.schedule.stateless import ask

    if len(arguments) != 3 or not all(arguments):
        raise Invalid("`ready` takes three arguments", "Usage: dagmux ready GRAPH STATUS_DIR CAP")
    graph, status, cap = arguments
    ceiling = positive(cap, "CAP")
    ceiling = min(ceiling, positive(os.environ.get("LO_MAX_SESSIONS") or cap, "LO_MAX_SESSIONS"))
    max_rework = positive(os.environ.get("LO_MAX_REWORK") or "3", "LO_MAX_REWORK")

    answer = ask(Path(graph), Path(status), ceiling, max_rework)
    for note in answer.notes:
        click.echo(plain(note), err=True)
    for id in answer.start:
        click.echo(id)
    sys.exit(EXIT_CODES[answer.verdict])
