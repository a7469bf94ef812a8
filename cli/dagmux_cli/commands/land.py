"""`dagmux land` and `dagmux sync`."""

import click

from dagmux.errors import Usage
from dagmux.run.requests import Land, Sync
from dagmux_cli.landing import land
from dagmux_cli.lookup import find_run, send_request
from dagmux_cli.options import ChangingCommand, run_option


@click.command("land", cls=ChangingCommand)
@click.option("-y", "--yes", is_flag=True, help="Pass Gate 2 without being asked.")
@click.option("--squash", is_flag=True, help="Land everything as one commit.")
@click.option("--pr", is_flag=True, help="Push, and open a pull request through gh; the base stays as it is.")
@click.option("--per-task", is_flag=True, help="With --pr: one branch and one pull request for each task.")
@run_option
def land_command(yes: bool, squash: bool, pr: bool, per_task: bool, name: str | None) -> None:
    """Show all that is merged, then bring it to the base branch.

    This is Gate 2, the only step that touches the base, and it does so by fast-forward. Where the base has
    moved, it is first merged in and gated. An unfinished run goes on afterwards.

    Exits with 3 where local edits are in the way, and without a terminal unless --yes is given.
    """
    if per_task and (squash or not pr):
        raise Usage("--per-task goes with --pr, and not with --squash.", "Try `dagmux land --pr --per-task`.")
    land(find_run(name, "finish"), Land(None, squash, pr, per_task), yes=yes)


@click.command("sync", cls=ChangingCommand)
@run_option
def sync_command(name: str | None) -> None:
    """Merge the base into the integration branch, through the gates."""
    send_request(name, Sync(), purpose="finish")
