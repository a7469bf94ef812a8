"""The end of a run: `land`, `sync` and `clean`."""

import click

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.client.connection import Client
from dagmux.client.work import base_has_moved, landing_diff
from dagmux.errors import Refused, Usage
from dagmux.plan.model import SATISFIED
from dagmux.run.requests import Clean, Land, Sync
from dagmux.run.state import Run
from dagmux_cli.options import Changing, change, meant, run_option
from dagmux_cli.terminal import interactive, print_diff, say


@click.command("land", cls=Changing)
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
    client = Client.open()
    land(client, meant(client, name, to_change=True), Land(None, squash, pr, per_task), yes=yes)


def land(client: Client, name: str, how: Land, *, yes: bool) -> None:
    """Gate 2. What lands is the commit whose diff was shown, even if more merges in the meantime."""
    run = client.load(name)
    diff = landing_diff(client.repo, run)
    if diff and base_has_moved(client.repo, run):
        say(f"{run.setup.base} has moved, so it is merged in and gated first.", dim=True)
        say(client.request(name, Sync()))
        run = client.load(name)
        diff = landing_diff(client.repo, run)
    print_diff(diff, pager=not yes)
    _print_cautions(run)
    if not yes:
        if not diff and "land" not in run.decisions:
            raise Refused(f"The run `{name}` has nothing to land.", "`dagmux status` shows what is merged.")
        files = counted(sum(line.startswith("diff --git ") for line in diff.split("\n")), "changed file")
        action = (
            f"Propose {files} to {run.setup.base} on GitHub"
            if how.pr
            else f"Land {files} on {run.setup.base}"
        )
        if not interactive():
            raise Refused(
                f"{action}? There is no terminal to ask on, so nothing was done.", "Pass --yes to agree."
            )
        if not click.confirm(f"\n{action}?"):
            raise Refused("Nothing was landed.")
    say(client.request(name, Land(run.head.tip, how.squash, how.pr, how.per_task)))


def _print_cautions(run: Run) -> None:
    if decision := run.decisions.get("land"):
        say(decision.detail)
    if left := [id for id, progress in run.progress.items() if progress.state not in SATISFIED]:
        say(f"Not merged, so not part of this: {listing(left, 10)}.", "yellow")


@click.command("sync", cls=Changing)
@run_option
def sync_command(name: str | None) -> None:
    """Merge the base into the integration branch, through the gates."""
    change(name, Sync())


@click.command("clean", cls=Changing)
@click.option("--force", is_flag=True, help="Remove unmerged work too, once saved under refs/dagmux/rescue/.")
@click.option("--all", "every", is_flag=True, help="Clean every run of this repository.")
@run_option
def clean_command(force: bool, every: bool, name: str | None) -> None:
    """Remove finished worktrees, branches and windows.

    Work that is not merged stays where it is, and is listed.
    """
    if every and name:
        raise Usage("--all means every run, and --run means one.", "Pass one of them.")
    client = Client.open()
    if not client.heads() and not name:
        say("This repository has no run, so there is nothing to clean.")
        return
    for run in client.heads() if every else [meant(client, name, to_change=True)]:
        say(f"{run}: " * every + client.request(run, Clean(force)))
