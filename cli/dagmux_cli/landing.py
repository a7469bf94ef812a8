"""Gate 2 at a prompt: show what would land, ask, and land it."""

from collections.abc import Sequence

import click
from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.client.handle import RunHandle
from dagmux.errors import Refused
from dagmux.plan.model import FINISHED_STATES
from dagmux.run.evidence import ForeignCommit
from dagmux.run.query import foreign_commits
from dagmux.run.requests import Land, Sync
from dagmux.run.state import Run
from dagmux_cli.session_landing import land_session
from dagmux_cli.terminal import interactive, print_diff, say


def land(handle: RunHandle, how: Land, *, yes: bool) -> None:
    """What lands is the commit whose diff was shown, even if more merges in the meantime."""
    run = handle.load()
    if run.is_session:
        land_session(handle, run, how, yes=yes)
        return
    if refusal := handle.why_unavailable(run, how):
        raise refusal
    foreign = handle.foreign_commits(run)
    accepted = _accepted(foreign, how.accept_commits, may_ask=interactive() and not yes)
    diff = handle.landing_diff(run)
    has_moved = bool(diff) and handle.base_has_moved(run)
    if has_moved or foreign or how.force_push:
        if has_moved:
            say(f"{run.setup.base} has moved, so the run is brought up to it and gated first.", dim=True)
        said = handle.request(Sync(replay=how.force_push))
        say(said if has_moved else "")
        run = handle.load()
        if has_moved and run.head.landed == run.head.tip:
            return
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
    say(handle.request(replace(how, commit=run.head.tip, accept_commits=accepted)))


def _accepted(foreign: Sequence[ForeignCommit], given: tuple[str, ...], *, may_ask: bool) -> tuple[str, ...]:
    """Return the commits that have the operator's yes, which `--yes` does not give. All of them must."""
    for one in foreign if may_ask else ():
        if not any(map(one.is_named_by, given)):
            say(foreign_commits.describe([one]), "yellow")
            if click.confirm("Land that commit too?"):
                given = (*given, one.commit)
    foreign_commits.require_accepted(foreign, given)
    return given


def _print_cautions(run: Run) -> None:
    if decision := run.decisions.get("land"):
        say(decision.detail)
    if left := [id for id, progress in run.progress.items() if progress.state not in FINISHED_STATES]:
        say(f"Not merged, so not part of this: {listing(left, 10)}.", "yellow")
