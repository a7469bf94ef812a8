"""Taking a decision at a plain prompt, for the commands that stay with a run without the cockpit."""

import os
import subprocess

import click

from dagmux.base.columns import counted
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError, Refused
from dagmux.run.query.ahead_summary import ahead_gain, ahead_warning
from dagmux.run.requests import Abort, Ahead, Answer, Approve, Reject, Slots
from dagmux.run.state import Decision, Run
from dagmux_cli.details import print_decision, print_proposal
from dagmux_cli.overview import command_prefix
from dagmux_cli.terminal import interactive, paragraph, print_diff, say


def ask_to_start(handle: RunHandle) -> None:
    """Show Gate 1 and ask. Returns only on a yes."""
    run = handle.load()
    print_proposal(run)
    while interactive():
        slots = counted(run.head.slots, "slot")
        question = f"\nStart with {slots}? [y]es, [n]ot now, [a]bort, [w]ork ahead, or a number of slots"
        answer = click.prompt(question, "n", show_default=False).strip().lower()
        if answer in ("y", "yes"):
            handle.request(Approve("start", rev=run.decisions["start"].rev))
            return
        if answer in ("a", "abort"):
            raise Refused(handle.request(Abort()))
        if answer in ("n", "no"):
            break
        if answer == "w":
            say(handle.request(Ahead(0 if run.ahead else ahead_gain(run).with_ahead.ahead)))
            run = handle.load()
            if run.ahead:
                paragraph(ahead_warning(run))
        if answer.isascii() and answer.isdigit() and int(answer[:9]):
            say(handle.request(Slots(int(answer[:9]))))
            run = handle.load()
    click.echo()
    hint = f"`{command_prefix(handle)} approve start` starts it, as does --yes."
    raise Refused(f"The run `{run.name}` waits at Gate 1.", hint)


def ask_for_decision(handle: RunHandle, run: Run, decision: Decision) -> None:
    """Show a task's decision and do one thing about it. It may still be open afterwards."""
    click.echo()
    print_decision(handle, run, decision, with_commands=False)
    id, rev = decision.id, decision.rev
    try:
        if decision.kind == "question":
            say(handle.request(Answer(id, click.prompt("\nYour answer"), rev)))
            return
        keys = click.Choice(["y", "n", "d", "a"], case_sensitive=False)
        while (
            key := click.prompt("\n[y]es, [n]o, [d]iff or [a]ttach", type=keys, show_choices=False)
        ) == "d":
            print_diff(handle.task_diff(run, decision.task or id))
        if key == "a":
            subprocess.run(handle.attachment(run, decision.task or id, os.environ).argv)
        elif key == "y":
            say(handle.request(Approve(id, rev=rev)))
        elif refusal := handle.why_unavailable(run, Reject(id, "", rev)):
            raise refusal
        else:
            say(handle.request(Reject(id, click.prompt("Why"), rev)))
    except DagmuxError as error:
        say(str(error), "red", err=True)
