"""`dagmux clean`: removing what a run no longer needs."""

import click

from dagmux.client.connection import Client
from dagmux.errors import Usage
from dagmux.run.requests import Clean
from dagmux_cli.lookup import send_request
from dagmux_cli.options import ChangingCommand, run_argument
from dagmux_cli.terminal import say


@click.command("clean", cls=ChangingCommand)
@click.option("--force", is_flag=True, help="Remove unmerged work too, once saved under refs/dagmux/rescue/.")
@click.option("--all", "every", is_flag=True, help="Clean every run of this repository.")
@run_argument()
def clean_command(force: bool, every: bool, name: str | None) -> None:
    """Remove finished worktrees, branches and windows.

    Work that is not merged stays where it is, and is listed. With `prune_days` set, old runs go too.
    """
    if every and name:
        raise Usage("--all means every run, and --run means one.", "Pass one of them.")
    client = Client.open()
    if not client.heads() and not name:
        say("This repository has no run, so there is nothing to clean.")
    elif every:
        for run in client.heads():
            say(f"{run}: {client.run(run).request(Clean(force))}")
    else:
        send_request(name, Clean(force), purpose="finish")
    if pruned := client.prune():
        say(pruned)
