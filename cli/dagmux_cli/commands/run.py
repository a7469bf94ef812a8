"""`dagmux run`: from a plan, through Gate 1, to the cockpit or to progress lines."""

import sys

import click
from msgspec.structs import replace

from dagmux.client.connection import Client
from dagmux.errors import Usage
from dagmux.plan.model import Review
from dagmux_cli.options import ChangingCommand, host_option, new_run_option, no_tui_option, parse_ids
from dagmux_cli.plan_options import chain_option, format_option

review_option = click.option(
    "--review",
    type=click.Choice(["human", "auto", "agent"]),
    help="Who decides on a task with no `review` of its own: you, the checks, or a checker.",
)


@click.command("run", cls=ChangingCommand)
@click.argument("source", metavar="PLAN", type=click.Path(readable=False))
@click.option("-y", "--yes", is_flag=True, help="Pass Gate 1, which agrees to the commands that it lists.")
@click.option("--slots", metavar="N", type=click.IntRange(1), help="How many tasks run at once.")
@click.option(
    "--ahead",
    metavar="N",
    type=click.IntRange(0),
    help="Start dependents on the work of up to N finished tasks that wait for review.",
)
@review_option
@click.option("--agent", metavar="NAME", help="The agent for tasks with no `agent` of their own.")
@click.option("--wave", metavar="N", type=click.IntRange(0), help="Run this wave, then pause.")
@click.option("--only", metavar="IDS", multiple=True, help="Run these tasks (comma-separated), then pause.")
@host_option
@chain_option
@format_option
@click.option("--dry-run", is_flag=True, help="Print the predicted schedule, and start nothing.")
@click.option("--detach", is_flag=True, help="Return at once, and leave the run to the engine.")
@no_tui_option
@new_run_option
def run_command(
    source: str,
    yes: bool,
    slots: int | None,
    ahead: int | None,
    review: Review | None,
    agent: str | None,
    wave: int | None,
    only: tuple[str, ...],
    hosts: tuple[str, ...],
    chain: bool,
    format: str | None,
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
    from dagmux.client.plans import load_for_run
    from dagmux.client.prepare import Options
    from dagmux.plan.load import load_plan
    from dagmux.repo import find_root
    from dagmux_cli.launch import launch

    if detach and no_tui:
        raise Usage("--detach returns at once, and --no-tui stays to print progress.", "Pass one of them.")
    client = None if dry_run else Client.open()
    root = client.repo.root if client else find_root()
    if client:
        plan = load_for_run(client, source, chain=chain, format=format, name=name)
    else:
        plan = load_plan(source, root, chain=chain, format=format)
    chosen = parse_ids(only, {task.id for task in plan.tasks})
    if only and not chosen:
        raise Usage("--only names no task.", "Give task ids, such as `--only api,ui`.")
    if client is None:
        from dagmux.config.load import load_config
        from dagmux.plan.selection import select
        from dagmux_cli.commands.simulate import print_simulation

        wanted = {task.id for task in select(plan.tasks, chosen or None, wave)}
        tasks = tuple(replace(task, done=task.done or task.id not in wanted) for task in plan.tasks)
        plan = replace(plan, name=name or plan.name, tasks=tasks)
        print_simulation(
            plan, load_config(root, plan, {"review": review, "agent": agent, "ahead": ahead}), slots
        )
        return
    options = Options(yes, slots, review, agent, wave, chosen or None, name, hosts=hosts, ahead=ahead)
    sys.exit(launch(client, plan, options, detach=detach, no_tui=no_tui))
