"""`dagmux add`: one more task, with or without a plan."""

from typing import Any

import click

from dagmux.client.choice import choose_run
from dagmux.client.connection import Client
from dagmux.errors import Usage
from dagmux.plan.model import Task
from dagmux.run.state import Run
from dagmux_cli.lookup import explain_default
from dagmux_cli.options import ChangingCommand, FiniteRange, parse_ids, run_option, task_ids
from dagmux_cli.overview import command_prefix
from dagmux_cli.prompts import ask_to_start
from dagmux_cli.terminal import say

MINUTES = FiniteRange(0, 1e6, min_open=True)


@click.command("add", cls=ChangingCommand)
@click.argument("words", metavar="[PROMPT]", required=False)
@click.option("--prompt", metavar="TEXT", help="What the agent should do; the same as PROMPT.")
@click.option("-c", "--command", metavar="COMMAND", help="A shell command to run, in place of an agent.")
@click.option("--id", metavar="ID", help="Default: made of the prompt's first words.")
@click.option("--title", metavar="TEXT", default="", help="A name for lists and commits.")
@click.option(
    "--deps",
    "--after",
    metavar="IDS",
    multiple=True,
    shell_complete=task_ids,
    help="Tasks that must merge first (comma-separated).",
)
@click.option(
    "--amends",
    metavar="TASK",
    shell_complete=task_ids,
    help="A merged task to follow up. Its files, checks and agent are the defaults.",
)
@click.option("--files", metavar="GLOB", multiple=True, help="Its territory. Repeat it for several.")
@click.option("--outputs", metavar="NAME", multiple=True, help="What it produces. Repeat it for several.")
@click.option("--consumes", metavar="NAME", multiple=True, help="An output that it waits for. Repeatable.")
@click.option("--verify", metavar="COMMAND", multiple=True, help="A check of its result. Repeatable.")
@click.option("--locks", metavar="NAME", multiple=True, help="A lock to hold while it runs. Repeatable.")
@click.option("--agent", metavar="NAME", help="Default: the run's agent.")
@click.option("--model", metavar="NAME", help="Default: the agent's own.")
@click.option("--review", type=click.Choice(["human", "auto", "agent"]), help="Default: as the run reviews.")
@click.option("--checkpoint", is_flag=True, help="A person decides on it, whatever the review.")
@click.option("--plan-first", is_flag=True, help="You approve its written plan before it implements.")
@click.option("--allow-empty", is_flag=True, help="It may finish without a change.")
@click.option("--minutes", metavar="N", type=MINUTES, help="An estimate, for the order of tasks.")
@click.option("--timeout", metavar="MINUTES", type=MINUTES, help="Ask you once it has run this long.")
@click.option("-y", "--yes", is_flag=True, help="For a new run, agree to the commands in dagmux.toml.")
@run_option
def add_command(
    words: str | None,
    prompt: str | None,
    command: str | None,
    id: str | None,
    deps: tuple[str, ...],
    yes: bool,
    name: str | None,
    **keys: Any,
) -> None:
    """Add a task to the run, or start an agent without a plan.

    The graph that would result is validated first. Where no run is open, a new one is started for the task.

    \b
    Examples:
      dagmux add "Fix the flaky login test" --verify "pytest tests/login"
      dagmux add --id fmt --command "make format" --after api,ui
      dagmux add "Return 404 for an unknown id" --amends api
    """
    from dagmux.client.prepare import add_task, task_id_for

    given = [text for text in (words, prompt, command) if text and text.strip()]
    if len(given) != 1:
        raise Usage("A task needs either a prompt or a --command.", 'Try `dagmux add "What to do"`.')
    client = Client.open()
    if keys["amends"] is None:
        run = _run_to_add_to(client, name, deps)
    else:
        run = client.find(name, "steer", keys["amends"]).load()
    task = Task(
        id=task_id_for(given[0], run) if id is None else id,
        prompt=words or prompt or "",
        run=command or "",
        deps=parse_ids(deps, run.tasks if run else ()),
        **keys,
    )
    name, reply = add_task(client, run.name if run else None, task, yes=yes)
    say(reply)
    if run is None:
        handle = client.run(name)
        if handle.load().state == "proposed":
            ask_to_start(handle)
        say(f"Added `{task.id}`. `{command_prefix(handle)}` opens the cockpit.")


def _run_to_add_to(client: Client, name: str | None, deps: tuple[str, ...]) -> Run | None:
    """The run that takes the task, or None where the task gets a run of its own."""
    if name is not None:
        return client.find(name, "steer").load()
    plans = {name: head for name, head in client.heads().items() if not head.session}
    if not plans:
        return None
    newest = client.load(choose_run(plans, None, "finish"))
    if not deps and newest.state in ("landed", "aborted"):
        return None
    first_dep = next(iter(parse_ids(deps, newest.tasks)), None)
    has_dep = (lambda name: first_dep in client.load(name).tasks) if first_dep else None
    run = client.load(choose_run(plans, None, "steer", has_dep))
    if run.state == "aborted":
        return None
    explain_default(client, run.name)
    return run
