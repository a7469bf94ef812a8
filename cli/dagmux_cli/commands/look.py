"""`dagmux events`, `diff`, `logs` and `wait`."""

import sys
import time
from contextlib import closing
from typing import get_args

import click
from msgspec.structs import asdict

from dagmux.client import work
from dagmux.client.logs import transcript
from dagmux.errors import Refused, Usage
from dagmux.plan.model import SATISFIED, STUCK, TaskState
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Entry, Run, RunState
from dagmux_cli.follow import follow, last_entry, print_entries, updates
from dagmux_cli.options import Amount, read, run_option, task_argument, task_ids
from dagmux_cli.terminal import print_diff, print_json, say

TASK_STATES, RUN_STATES = get_args(TaskState), get_args(RunState)


@click.command("events")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("-f", "--follow", "following", is_flag=True, help="Go on printing until the run has finished.")
@run_option
def events_command(as_json: bool, following: bool, name: str | None) -> None:
    """Print the run's event log."""
    client, run = read(name)
    steps = updates(client, run.name, 0, revive=False) if following else [(run, client.events(run.name))]
    for run, entries in steps:
        if as_json:
            for entry in entries:
                print_json(asdict(entry))
        else:
            print_entries(run, entries, routine=True)
        if run.state in FINISHED:
            break


@click.command("diff")
@click.argument("task", required=False, shell_complete=task_ids)
@click.option("--since-review", is_flag=True, help="Only what has changed since your last review of TASK.")
@click.option(
    "--whole", is_flag=True, help="After a conflict, all of TASK's change, not the resolution alone."
)
@run_option
def diff_command(task: str | None, since_review: bool, whole: bool, name: str | None) -> None:
    """Print a task's change, or all that `land` would add.

    A task at work shows its worktree as it stands. From review on, it shows the commit that was checked.
    """
    if task is None and (since_review or whole):
        raise Usage("--since-review and --whole are about one task.", "Name it: `dagmux diff TASK`.")
    client, run = read(name)
    if task is None:
        diff = work.landing_diff(client.repo, run)
    else:
        diff = work.task_diff(client.repo, run, task, since_review=since_review, whole=whole)
    print_diff(diff)
    if not diff:
        say("No changes.", dim=True, err=True)


@click.command("logs")
@task_argument
@click.option("-f", "--follow", "following", is_flag=True, help="Go on printing while the task runs.")
@run_option
def logs_command(task: str, following: bool, name: str | None) -> None:
    """Print what a task's pane has shown, as plain text.

    The log outlives the window and the worktree.
    """
    client, run = read(name)
    path, position, unfinished_line = work.log_path(client.repo, run, task), 0, b""
    while True:
        following = following and client.load(run.name).progress[task].state in ("running", "plan_ready")
        if path.exists():
            with path.open("rb") as log:
                log.seek(position)
                data, position = unfinished_line + log.read(), log.tell()
            end = data.rfind(b"\n") + 1 if following else len(data)
            click.echo(transcript(data[:end]), nl=False)
            unfinished_line = data[end:]
        if not following:
            break
        time.sleep(0.2)


@click.command("wait")
@click.argument("task", required=False, shell_complete=task_ids)
@click.option(
    "--state",
    "states",
    metavar="STATE",
    multiple=True,
    type=click.Choice([*dict.fromkeys(TASK_STATES + RUN_STATES)]),
    help="The state to wait for: TASK's (default: merged), or else the run's. Repeat it for any of several.",
)
@click.option("--timeout", metavar="SECONDS", type=Amount(0), help="Give up then, with exit 1.")
@run_option
def wait_command(task: str | None, states: tuple[str, ...], timeout: float | None, name: str | None) -> None:
    """Block until the run comes to rest, or a task reaches a state.

    By itself, prints progress and exits with 0 when the run is complete, or with 3 when it needs you.
    With a state, exits with 0 once that is reached, however briefly, and with 3 if it no longer can be.
    """
    allowed, owner = (RUN_STATES, "run") if task is None else (TASK_STATES, "task")
    if wrong := [state for state in states if state not in allowed]:
        raise Usage(f"A {owner} is never `{wrong[0]}`.", f"Its states are: {', '.join(allowed)}.")
    client, run = read(name)
    after = last_entry(client, run.name)
    if task is None and not states:
        sys.exit(follow(client, run.name, after, timeout))
    if task is not None and task not in run.proposals:
        run.known(task)
    wanted, subject = states or ("merged",), task or run.name
    seen = {_state(run, task)}
    with closing(updates(client, run.name, after, timeout=timeout)) as steps:
        for run, entries in steps:
            seen |= {_state(run, task), *(entry.data["state"] for entry in entries if _moves(entry, task))}
            if reached := seen.intersection(wanted):
                say(f"{subject}: {min(reached)}")
                return
            if why := _dead_end(run, task):
                raise Refused(f"`{subject}` will not become {' or '.join(wanted)} by itself: {why}")


def _state(run: Run, task: str | None) -> str:
    if task is None:
        return run.state
    return run.progress[task].state if task in run.progress else ""


def _moves(entry: Entry, task: str | None) -> bool:
    return entry.kind == "run" if task is None else (entry.kind, entry.task) == ("task", task)


def _dead_end(run: Run, task: str | None) -> str:
    """Why the task, or the run, stays as it is whatever is approved or answered; empty if it may move."""
    if task is None:
        return f"it is {run.state}." if run.state in ("landed", "aborted") else ""
    state = _state(run, task)
    if not state:
        return "" if task in run.proposals else "the split was not accepted."
    if state in SATISFIED | STUCK:
        return f"it is {state}. {Status(run).reason(task)}".strip()
    if run.state in FINISHED or run.state == "deadlocked":
        return f"the run is {run.state}. {run.head.reason}".strip()
    return ""
