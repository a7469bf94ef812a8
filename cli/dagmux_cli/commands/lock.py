"""`dagmux lock`, for the operator. A worker's own `dagmux` goes to the same code without this detour."""

import os

import click

from dagmux.worker import entry


@click.command("lock", options_metavar="", context_settings={"allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="NAME... -- COMMAND...")
def lock_command(arguments: tuple[str, ...]) -> None:
    """Run a command under a lock.

    Waits its turn behind the workers of every run in this repository, then runs COMMAND and exits as it
    does. Several locks are taken together. Exits with 3 where the wait would be a deadlock.

    \b
    Example:
      dagmux lock db -- prisma migrate reset
    """
    if not os.environ.get("DAGMUX_LOCKS"):
        from dagmux.repo import Repo

        os.environ["DAGMUX_LOCKS"] = str(Repo.find().create().locks)
    command = [*entry.command("lock"), *arguments]
    os.execv(command[0], command)
