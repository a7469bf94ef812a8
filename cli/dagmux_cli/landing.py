"""Gate 2 at a prompt: show what would land, ask, and land it."""

import click

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.client.handle import RunHandle
from dagmux.errors import Refused
from dagmux.plan.model import FINISHED_STATES
from dagmux.run.requests import Land, Sync
from dagmux.run.state import Run
from dagmux_cli.terminal import interactive, print_diff, say


def land(handle: RunHandle, how: Land, *, yes: bool) -> None:
    """What lands is the commit whose diff was shown, even if more merges in the meantime."""
    run = handle.load()
    if refusal := handle.why_unavailable(run, how):
        raise refusal
    diff = handle.landing_diff(run)
    if diff and handle.base_has_moved(run):
        say(f"{run.setup.base} has moved, so it is merged in and gated first.", dim=True)
        say(handle.request(Sync()))
        run = handle.load()
        diff = handle.landing_diff(run)
    print_diff(diff, pager=not yes)
    _print_cautions(run)
    if not yes:
        if not diff and "land" not in run.decisions:
            raise Refused(
                f"The run `{run.name}` has nothing to land.", "`dagmux status` shows what is merged."
            )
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
    say(handle.request(Land(run.head.tip, how.squash, how.pr, how.per_task)))


def _print_cautions(run: Run) -> None:
    if decision := run.decisions.get("land"):
        say(decision.detail)
    if left := [id for id, progress in run.progress.items() if progress.state not in FINISHED_STATES]:
        say(f"Not merged, so not part of this: {listing(left, 10)}.", "yellow")
