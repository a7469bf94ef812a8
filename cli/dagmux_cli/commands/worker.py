"""`dagmux worker`, for the list of commands. `__main__` takes a worker there without loading click."""

import sys

import click


@click.command("worker", add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def worker_command(arguments: tuple[str, ...]) -> None:
    """What a worker reports with: done, ask, split and more."""
    from dagmux.worker import commands

    sys.exit(commands.main(list(arguments)))
