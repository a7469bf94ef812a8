"""`dagmux wait`: blocking until a run or a task reaches a state."""

import sys
from contextlib import closing
from typing import get_args

import click

from dagmux.errors import Refused, Usage
from dagmux.plan.model import FINISHED_STATES, STUCK, TaskState
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Entry, Run, RunState
from dagmux_cli.follow import follow, updates
from dagmux_cli.lookup import find_run
from dagmux_cli.options import FiniteRange, run_option, task_ids
from dagmux_cli.terminal import say

TASK_STATES, RUN_STATES = get_args(TaskState), get_args(RunState)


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
@click.option("--timeout", metavar="SECONDS", type=FiniteRange(0), help="Give up then, with exit 1.")
@run_option
def wait_command(task: str | None, states: tuple[str, ...], timeout: float | None, name: str | None) -> None:
    """Block until the run comes to rest, or a task reaches a state.

    By itself, prints progress and exits with 0 when the run is complete, or with 3 when it needs you.
    With a state, exits with 0 once that is reached, however briefly, and with 3 if it no longer can be.
    """
    allowed, owner = (RUN_STATES, "run") if task is None else (TASK_STATES, "task")
    if wrong := [state for state in states if state not in allowed]:
        raise Usage(f"A {owner} is never `{wrong[0]}`.", f"Its states are: {', '.join(allowed)}.")
    handle = find_run(name, "read", task)
    run = handle.load()
    after = handle.last_event()
    if task is None and not states:
        sys.exit(follow(handle, after, timeout))
    if task is not None and task not in run.proposals:
        run.known(task)
    wanted, subject = states or ("merged",), task or run.name
    seen = {_state(run, task)}
    with closing(updates(handle, after, timeout=timeout)) as steps:
        for run, entries in steps:
            seen |= {
                _state(run, task),
                *(entry.data["state"] for entry in entries if _changes_state(entry, task)),
            }
            if reached := seen.intersection(wanted):
                say(f"{subject}: {min(reached)}")
                return
            if why := _why_unreachable(run, task):
                raise Refused(f"`{subject}` will not become {' or '.join(wanted)} by itself: {why}")


def _state(run: Run, task: str | None) -> str:
    if task is None:
        return run.state
    return run.progress[task].state if task in run.progress else ""


def _changes_state(entry: Entry, task: str | None) -> bool:
    return entry.kind == "run" if task is None else (entry.kind, entry.task) == ("task", task)


def _why_unreachable(run: Run, task: str | None) -> str:
    """Why the task, or the run, stays as it is whatever is approved or answered; empty if it may move."""
    if task is None:
        return f"it is {run.state}." if run.state in ("landed", "aborted") else ""
    state = _state(run, task)
    if not state:
        return "" if task in run.proposals else "the split was not accepted."
    if state in FINISHED_STATES | STUCK:
        return f"it is {state}. {Status(run).reason(task)}".strip()
    if run.state in FINISHED or run.state == "deadlocked":
        return f"the run is {run.state}. {run.head.reason}".strip()
    return ""
