"""`dagmux run`: from a plan, through Gate 1, to the cockpit or to progress lines."""

import sys
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.client.connection import Client
from dagmux.errors import Usage
from dagmux.plan.model import Plan, Review
from dagmux_cli.commands.check import chain_option, print_findings
from dagmux_cli.follow import follow, last_entry
from dagmux_cli.options import Changing, ids_in
from dagmux_cli.overview import program
from dagmux_cli.terminal import interactive, say

if TYPE_CHECKING:
    from dagmux.client.prepare import Options

review_option = click.option(
    "--review",
    type=click.Choice(["human", "auto", "agent"]),
    help="Who decides on a task with no `review` of its own: you, the checks, or a checker.",
)
no_tui_option = click.option(
    "--no-tui", is_flag=True, help="Print progress lines instead of opening the cockpit."
)


@click.command("run", cls=Changing)
@click.argument("source", metavar="PLAN", type=click.Path(readable=False))
@click.option("-y", "--yes", is_flag=True, help="Pass Gate 1, which agrees to the commands that it lists.")
@click.option("--slots", metavar="N", type=click.IntRange(1), help="How many tasks run at once.")
@review_option
@click.option("--agent", metavar="NAME", help="The agent for tasks with no `agent` of their own.")
@click.option("--wave", metavar="N", type=click.IntRange(0), help="Run this wave, then pause.")
@click.option("--only", metavar="IDS", multiple=True, help="Run these tasks (comma-separated), then pause.")
@chain_option
@click.option("--dry-run", is_flag=True, help="Print the predicted schedule, and start nothing.")
@click.option("--detach", is_flag=True, help="Return at once, and leave the run to the engine.")
@no_tui_option
@click.option("--run", "name", metavar="NAME", help="The name of a new run. Default: the plan's.")
@click.pass_context
def run_command(
    ctx: click.Context,
    source: str,
    yes: bool,
    slots: int | None,
    review: Review | None,
    agent: str | None,
    wave: int | None,
    only: tuple[str, ...],
    chain: bool,
    dry_run: bool,
    detach: bool,
    no_tui: bool,
    name: str | None,
) -> None:
    """Start a plan, or continue its run.

    PLAN is a file or folder in any format that dagmux reads. Nothing starts before you pass Gate 1, which
    shows the graph, the findings and every command that will run.

    With --no-tui, or without a terminal, exits with 0 when the run is complete and with 3 when it needs you.
    The run lives on either way.
    """
    from dagmux.client.prepare import Options
    from dagmux.plan.load import load_plan
    from dagmux.repo import find_root

    if detach and no_tui:
        raise Usage("--detach returns at once, and --no-tui stays to print progress.", "Pass one of them.")
    name = ctx.find_root().params["run"] if name is None else name
    if name is not None and (not name or name != one_line(name, 100)):
        raise Usage("--run cannot name a run so.", "Give a name of one line, and 100 characters at most.")
    client = None if dry_run else Client.open()
    root = client.repo.root if client else find_root()
    plan = load_plan(source, root, chain=chain)
    plan = replace(plan, name=name or plan.name)
    chosen = ids_in(only, {task.id for task in plan.tasks})
    if only and not chosen:
        raise Usage("--only names no task.", "Give task ids, such as `--only api,ui`.")
    if client is None:
        from dagmux.config.load import load_config
        from dagmux.plan.selection import select
        from dagmux_cli.commands.simulate import print_simulation

        wanted = {task.id for task in select(plan.tasks, chosen or None, wave)}
        plan = replace(plan, tasks=tuple(replace(t, done=t.done or t.id not in wanted) for t in plan.tasks))
        print_simulation(plan, load_config(root, plan, {"review": review, "agent": agent}), slots)
        return
    sys.exit(
        launch(
            client,
            plan,
            Options(yes, slots, review, agent, wave, chosen or None),
            detach=detach,
            no_tui=no_tui,
        )
    )


def launch(client: Client, plan: Plan, options: "Options", *, detach: bool, no_tui: bool) -> int:
    """Start or continue the plan's run, stay with it as asked, and return the exit code."""
    from dagmux.client.prepare import prepare

    start = prepare(client, plan, options)
    name = start.setup.name
    after = last_entry(client, name)
    reply = client.request(name, start)
    if options.yes:
        print_findings([finding for finding in start.setup.findings if finding.level == "warning"], err=True)
    if interactive() and not (detach or no_tui):
        _watch(client, name, edits=reply.rpartition("\n")[0])
        return 0
    say(reply)
    if detach:
        again = program(client, client.load(name))
        say(f"`{again}` opens the cockpit, and `{again} status` says how the run stands.", dim=True)
        return 0
    if client.load(name).state == "proposed":
        from dagmux_cli.asking import pass_gate

        pass_gate(client, name)
    try:
        return follow(client, name, after)
    except KeyboardInterrupt:
        say(f"\nThe run goes on. `{program(client, client.load(name))} wait` follows it again.", err=True)
        return 130


def _watch(client: Client, name: str, edits: str) -> None:
    """Open the cockpit. What is printed is read only after it closes, so it must still be true then."""
    from dagmux_cli.cockpit import open_cockpit

    if edits:
        say(edits)
    open_cockpit(name, edits)
    run = client.load(name)
    say(f"The run `{name}` is {run.state}. `{program(client, run)}` opens it again.", dim=True)
