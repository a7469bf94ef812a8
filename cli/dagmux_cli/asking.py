"""Taking a decision at a plain prompt, for the commands that stay with a run without the cockpit."""

import os
import subprocess

import click

from dagmux.base.columns import counted
from dagmux.client.attach import attachment
from dagmux.client.connection import Client
from dagmux.client.work import task_diff
from dagmux.errors import DagmuxError, Refused
from dagmux.run.requests import Abort, Answer, Approve, Reject, Slots
from dagmux.run.state import Decision, Run
from dagmux_cli.details import print_decision, print_proposal
from dagmux_cli.overview import program
from dagmux_cli.terminal import interactive, print_diff, say


def pass_gate(client: Client, name: str) -> None:
    """Show Gate 1 and ask. Returns only on a yes."""
    run = client.load(name)
    print_proposal(run)
    while interactive():
        slots = counted(run.head.slots, "slot")
        question = f"\nStart with {slots}? [y]es, [n]ot now, [a]bort, or a number of slots"
        answer = click.prompt(question, "n", show_default=False).strip().lower()
        if answer in ("y", "yes"):
            client.request(name, Approve("start", rev=run.decisions["start"].rev))
            return
        if answer in ("a", "abort"):
            raise Refused(client.request(name, Abort()))
        if answer in ("n", "no"):
            break
        if answer.isascii() and answer.isdigit() and int(answer[:9]):
            say(client.request(name, Slots(int(answer[:9]))))
            run = client.load(name)
    click.echo()
    hint = f"`{program(client, run)} approve start` starts it, as does --yes."
    raise Refused(f"The run `{name}` waits at Gate 1.", hint)


def ask_about(client: Client, run: Run, decision: Decision) -> None:
    """Show a task's decision and do one thing about it. It may still be open afterwards."""
    click.echo()
    print_decision(client, run, decision, with_commands=False)
    id, rev = decision.id, decision.rev
    try:
        if decision.kind == "question":
            say(client.request(run.name, Answer(id, click.prompt("\nYour answer"), rev)))
            return
        keys = click.Choice(["y", "n", "d", "a"], case_sensitive=False)
        while (
            key := click.prompt("\n[y]es, [n]o, [d]iff or [a]ttach", type=keys, show_choices=False)
        ) == "d":
            print_diff(task_diff(client.repo, run, decision.task or id))
        if key == "a":
            subprocess.run(attachment(run, decision.task or id, os.environ).argv)
        else:
            reply = Approve(id, rev=rev) if key == "y" else Reject(id, click.prompt("Why"), rev)
            say(client.request(run.name, reply))
    except DagmuxError as error:
        say(str(error), "red", err=True)
