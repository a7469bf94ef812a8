"""`dagmux plan`: an agent writes the plan, as a run of one task whose check is `dagmux check`."""

import sys
import zlib
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import click
from msgspec.structs import replace

from dagmux.base.text import tail
from dagmux.client.connection import Client
from dagmux.errors import Invalid, Refused, Usage
from dagmux.plan.model import STUCK, Plan, Task
from dagmux.run.requests import Abort
from dagmux.run.state import FINISHED, Run
from dagmux_cli.follow import print_entries, updates
from dagmux_cli.options import ChangingCommand, new_run_option, no_tui_option
from dagmux_cli.overview import print_next_steps
from dagmux_cli.prompts import ask_for_decision, ask_to_start
from dagmux_cli.terminal import interactive, say

ROUNDS = 3
PLANNER = Task(
    id="planner",
    title="Write the plan",
    result="plan.toml",
    verify=('dagmux check --strict "$DAGMUX_RESULT"',),
    review="auto",
    max_rework=ROUNDS - 1,
)


@click.command("plan", cls=ChangingCommand)
@click.argument("goal")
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
    """
    from dagmux.client.prepare import Options
    from dagmux.plan.load import load_plan
    from dagmux_cli.launch import launch

    if not goal.strip():
        raise Usage("GOAL is empty.", 'Say what the plan is for: `dagmux plan "Add sign-in" -o plan.toml`.')
    if output.suffix != ".toml":
        raise Usage(f"{output}: the plan will be TOML.", "Give -o a name that ends in .toml.")
    client = Client.open()
    if output.exists() and output.stat().st_size and not force:
        raise Refused(f"{output} exists already.", "Choose another file with -o, or replace it with --force.")

    prompt = files(__package__).joinpath("planner.md").read_text("utf-8").replace("{goal}", goal.strip())
    run = _run_planner(client, replace(PLANNER, prompt=prompt, agent=agent, model=model), yes=yes)
    progress = run.progress[PLANNER.id]
    draft = _draft_path(client, run.name)
    if handed_in := draft.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(draft.read_bytes())
        draft.unlink()
    if progress.state != "merged" or not handed_in:
        if run.state not in FINISHED:
            client.run(run.name).request(Abort())
        remains = "\n".join(tail(check.output) for check in progress.checks if not check.passed)
        if not handed_in:
            hint = f"`dagmux --run {run.name} logs {PLANNER.id}` shows what it did."
            raise Refused(f"The planner handed in no plan: {progress.reason or remains or run.state}", hint)
        raise Invalid(
            f"{output} holds the planner's last draft, and this remains:\n{remains or progress.reason}",
            f"Mend it by hand, then `dagmux run {output}`.",
        )

    say(f"Wrote {output}.", "green")
    if not write_only:
        plan = load_plan(str(output), client.repo.root)
        sys.exit(
            launch(client, plan, Options(agent=agent, name=name), detach=not interactive(), no_tui=no_tui)
        )


def _run_planner(client: Client, task: Task, *, yes: bool) -> Run:
    """Run the planner until it has finished or failed. The same request again picks up where it was left."""
    from dagmux.client.prepare import Options, has_consent, prepare

    plan = Plan("planning", _source(client, task), "planner", (task,), slots=1)
    start = prepare(client, plan, Options(yes=yes))
    handle = client.run(start.setup.name)
    after = handle.last_event()
    handle.request(replace(start, yes=yes or has_consent(client, start.setup)))
    if handle.load().state == "proposed":
        ask_to_start(handle)
    with closing(updates(handle, after)) as steps:
        while True:
            run, entries = next(steps)
            print_entries(run, entries)
            if run.state in FINISHED or run.progress[task.id].state in STUCK:
                return run
            if run.decisions and not interactive():
                print_next_steps(handle, run)
                raise Refused("The planner needs you.", "Settle that, then repeat this command to go on.")
            if run.decisions:
                ask_for_decision(handle, run, run.queue()[0])


def _source(client: Client, task: Task) -> str:
    """What identifies the planner's run: that of the same request, unless its draft has been collected."""
    request = f"planner:{zlib.crc32(task.prompt.encode(errors='replace')):08x}"
    heads = client.heads()
    earlier = [setup for setup in client.setups().values() if setup.source.rpartition(":")[0] == request]
    for setup in earlier[-1:]:
        if heads[setup.name].state not in FINISHED or _draft_path(client, setup.name).exists():
            return setup.source
    return f"{request}:{len(earlier)}"


def _draft_path(client: Client, name: str) -> Path:
    return client.run(name).result_path(PLANNER)
