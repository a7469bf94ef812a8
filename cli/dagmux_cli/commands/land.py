"""`dagmux land` and `dagmux sync`."""

import click

from dagmux.errors import Usage
from dagmux.run.requests import Land, Sync
from dagmux_cli.landing import land
from dagmux_cli.lookup import find_run, send_request
from dagmux_cli.options import ChangingCommand, run_argument


@click.command("land", cls=ChangingCommand)
@click.option("-y", "--yes", is_flag=True, help="Pass Gate 2 without being asked.")
@click.option("--squash", is_flag=True, help="Land everything as one commit.")
@click.option("--pr", is_flag=True, help="Push, and open a pull request through gh; the base stays as it is.")
@click.option("--per-task", is_flag=True, help="With --pr: one branch and one pull request for each task.")
@click.option(
    "-m",
    "--message",
    metavar="TEXT",
    default="",
    help="With --squash, or for a session: the commit's message.",
)
@click.option("--branch", metavar="NAME", default="", help="With --pr: the name of the pushed branch.")
@click.option(
    "--force-push",
    is_flag=True,
    help="With --pr: replay a pushed branch on the base instead of merging, and push it with a lease.",
)
@click.option(
    "--accept-commit",
    "accepted",
    metavar="SHA",
    multiple=True,
    help="Agree to a commit on the integration branch that dagmux did not publish. Repeat it for several.",
)
@run_argument()
def land_command(
    yes: bool,
    squash: bool,
    pr: bool,
    per_task: bool,
    message: str,
    branch: str,
    force_push: bool,
    accepted: tuple[str, ...],
    name: str | None,
) -> None:
    """Show all that is merged, then bring it to the base branch.

    This is Gate 2, the only step that touches the base, and it does so by fast-forward. Where the base has
    moved, the run is first replayed on it and gated, as by `sync`. An unfinished run goes on afterwards.

    A session's work is committed, checked and gated first, and the session goes on afterwards.

    Exits with 3 where local edits are in the way, where the run conflicts with the base, where a commit
    lacks its --accept-commit, and without a terminal unless --yes is given.
    """
    if per_task and (squash or not pr):
        raise Usage("--per-task goes with --pr, and not with --squash.", "Try `dagmux land --pr --per-task`.")
    land(
        find_run(name, "finish"),
        Land(None, squash, pr, per_task, message, branch, accepted, force_push),
        yes=yes,
    )


@click.command("sync", cls=ChangingCommand)
@click.option("--force-push", is_flag=True, help="Replay a pushed branch too, and push it with a lease.")
@click.option(
    "--drop-commit",
    "dropped",
    metavar="SHA",
    multiple=True,
    help="Take out a commit that dagmux did not publish. It is kept under a ref.",
)
@run_argument()
def sync_command(force_push: bool, dropped: tuple[str, ...], name: str | None) -> None:
    """Replay the run on the base as it is now, and gate it.

    Once the branch has been pushed, the base is merged in instead. A conflict goes to a new worker: the
    command then exits with 3, and the sync goes on by itself when the resolution is approved.
    """
    send_request(name, Sync(force_push=force_push, drop_commits=dropped), purpose="finish")
