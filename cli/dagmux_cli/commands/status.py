"""`dagmux status` and `dagmux show`. Scripts poll these, so they import as little as they can."""

import click

from dagmux.base.text import nearest
from dagmux.client.connection import Client
from dagmux.client.reader import no_run_yet
from dagmux.errors import Invalid, Usage
from dagmux_cli.lookup import find_run
from dagmux_cli.options import decision_ids, json_option, run_argument, run_option, task_ids
from dagmux_cli.overview import print_status
from dagmux_cli.terminal import COLOURS, print_json, say, styled, table


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every live run of yours, in all repositories.")
@click.option("--short", is_flag=True, help="One line of counts, for tmux's status line. Implies --all.")
@json_option
@run_argument()
def status_command(everywhere: bool, short: bool, as_json: bool, name: str | None) -> None:
    """Show each task's state, the locks, and what needs you."""
    if (everywhere or short) and name is not None:
        raise Usage("--run names one run, and --all and --short mean every run.", "Leave one out.")
    if short and as_json:
        raise Usage("--short and --json are two forms of output.", "Leave one out.")
    if everywhere or short:
        from dagmux_cli import all_runs

        if short:
            click.echo(all_runs.short_form(all_runs.read_all()[0]))
        elif as_json:
            all_runs.print_all_json()
        else:
            all_runs.print_all()
        return
    handle = find_run(name)
    if as_json:
        print_json(handle.status().as_json(handle.engine_pid(), handle.why_engine_stalled()))
    else:
        print_status(handle)


@click.command("runs")
@json_option
def runs_command(as_json: bool) -> None:
    """List this repository's runs, oldest first."""
    records = Client.open().records()
    rows = [
        {"run": setup.name, "state": head.state, "plan": setup.source, "created": head.created}
        for setup, head in records
    ]
    if as_json:
        print_json(rows)
    elif not records:
        say(str(no_run_yet()))
    else:
        table(
            (styled(setup.name), styled(head.state, COLOURS.get(head.state)), styled(setup.source, dim=True))
            for setup, head in records
        )


@click.command("show")
@click.argument("id", required=False, shell_complete=lambda *typed: decision_ids(*typed) or task_ids(*typed))
@run_option
def show_command(id: str | None, name: str | None) -> None:
    """Show a decision or a task in full.

    For a decision, that is all you need to take it: the plan, the question, the checks and changes, or the
    graph as a split would make it. Without ID, shows the first decision of the queue.
    """
    from dagmux_cli.details import print_decision, print_task

    handle = find_run(name, "read", id)
    run = handle.load()
    if id is None and not run.decisions:
        say(f"Nothing needs you; the run `{run.name}` is {run.state}.")
    elif id is None or id in run.decisions:
        print_decision(handle, run, run.queue()[0] if id is None else run.decisions[id])
    elif id in run.tasks:
        print_task(handle, run, id)
    else:
        hint = nearest(id, [*run.tasks, *run.decisions])
        raise Invalid(f"The run `{run.name}` has no task or open decision `{id}`.", hint)
