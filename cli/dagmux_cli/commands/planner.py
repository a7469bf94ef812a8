"""`dagmux plan`: an agent writes the plan, as a run of one task whose check is `dagmux check`."""

import sys
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.errors import Invalid, Refused, Usage
from dagmux.plan.model import Task
from dagmux_cli.follow import print_entries, updates
from dagmux_cli.options import ChangingCommand, new_run_option, no_tui_option
from dagmux_cli.overview import print_next_steps
from dagmux_cli.plan_options import format_option
from dagmux_cli.prompts import ask_for_decision, ask_to_start
from dagmux_cli.terminal import interactive, say


@click.command("plan", cls=ChangingCommand)
@click.argument("goal", default="")
@click.option(
    "--from", "source", metavar="PLAN", help="Keep this plan's tasks, and find what can run at once."
)
@format_option
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="The plan file to write.",
)
@click.option("--agent", metavar="NAME", help="The agent that plans, and the default for the plan's tasks.")
@click.option("--model", metavar="NAME", help="The model that plans.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option(
    "-y", "--yes", is_flag=True, help="Agree to dagmux.toml's commands, for the planner's worktree."
)
@click.option("--write-only", is_flag=True, help="Write FILE, and propose no run.")
@no_tui_option
@new_run_option
def plan_command(
    goal: str,
    source: str | None,
    format: str | None,
    output: Path,
    agent: str | None,
    model: str | None,
    force: bool,
    yes: bool,
    write_only: bool,
    no_tui: bool,
    name: str | None,
) -> None:
    """Have an agent read the repository and write a plan.

    The findings of `check --strict` go back to the agent, for three rounds at most. The plan then opens at
    Gate 1. If findings remain, the last draft is written to FILE, they are printed, and the exit code is 4.

    With --from, the agent only reorders that plan, and Gate 1 shows the difference. GOAL is then optional.
    """
    from dagmux.client.planner import reorder
    from dagmux.client.planner.run import writing_task
    from dagmux.client.plans import load_for_run
    from dagmux.client.prepare import Options
    from dagmux.plan.load import load_plan
    from dagmux_cli.launch import launch

    if source is None and not goal.strip():
        raise Usage("GOAL is empty.", 'Say what the plan is for: `dagmux plan "Add sign-in" -o plan.toml`.')
    if source is None and format is not None:
        raise Usage("--format says how to read the plan of --from.", "Pass both, or neither.")
    if output.suffix != ".toml":
        raise Usage(f"{output}: the plan will be TOML.", "Give -o a name that ends in .toml.")
    client = Client.open()
    if output.exists() and output.stat().st_size and not force:
        raise Refused(f"{output} exists already.", "Choose another file with -o, or replace it with --force.")

    chain = load_for_run(client, source, format=format) if source is not None else None
    task = reorder.ordering_task(client, chain, goal) if chain else writing_task(goal)
    planner = _run_planner(client, replace(task, agent=agent, model=model), yes=yes)
    if chain:
        reorder.write_reordered(planner, chain, output)
    else:
        _write_draft(planner, output)
    say(f"Wrote {output}.", "green")
    if write_only:
        return
    plan = load_plan(str(output), client.repo.root)
    if chain:
        reorder.withdraw(client, chain)
    sys.exit(launch(client, plan, Options(agent=agent, name=name), detach=not interactive(), no_tui=no_tui))


def _run_planner(client: Client, task: Task, *, yes: bool) -> RunHandle:
    """Run the planner until it has finished or failed. The same request again picks up where it was left."""
    from dagmux.client.planner.run import has_ended, start_planner

    handle, after = start_planner(client, task, yes=yes)
    if handle.load().state == "proposed":
        ask_to_start(handle)
    with closing(updates(handle, after)) as steps:
        while True:
            run, entries = next(steps)
            print_entries(run, entries)
            if has_ended(run):
                return handle
            if run.decisions and not interactive():
                print_next_steps(handle, run)
                raise Refused("The planner needs you.", "Settle that, then repeat this command to go on.")
            if run.decisions:
                ask_for_decision(handle, run, run.queue()[0])


def _write_draft(planner: RunHandle, output: Path) -> None:
    from dagmux.client.planner.run import draft_of, forget_draft, save

    draft = draft_of(planner)
    save(draft.content, output)
    forget_draft(planner)
    if draft.remains:
        raise Invalid(
            f"{output} holds the planner's last draft, and this remains:\n{draft.remains}",
            f"Mend it by hand, then `dagmux run {output}`.",
        )
