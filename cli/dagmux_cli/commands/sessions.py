"""`dagmux new`, `close`, `rename` and `shell`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dagmux.client.connection import Client
from dagmux.errors import Refused
from dagmux.run.requests import Close, Rename, Shell
from dagmux_cli.lookup import find_run
from dagmux_cli.options import ChangingCommand, run_argument, run_option, task_argument
from dagmux_cli.terminal import interactive, say

if TYPE_CHECKING:
    from dagmux.client.new_session import Proposal


@click.command("new", cls=ChangingCommand)
@click.argument("prompt", default="")
@click.option("--name", metavar="NAME", help="Default: made of the prompt's first words.")
@click.option("--branch", metavar="BRANCH", help="Its branch, which may exist already. Default: its name.")
@click.option("--from", "start", metavar="REF", help="Where it starts. Default: the current branch's tip.")
@click.option("--pr", metavar="NUMBER", type=click.IntRange(1), help="Continue this pull request.")
@click.option(
    "--worktree", metavar="PATH", type=click.Path(path_type=Path), help="Work in a worktree that you made."
)
@click.option("--onto", metavar="BRANCH", help="Where it lands. Default: --from, or the current branch.")
@click.option("--agent", metavar="NAME", help="Default: the configured agent.")
@click.option("--model", metavar="NAME", help="Default: the agent's own.")
@click.option("--host", metavar="NAME", help="Run the agent on this host from your own configuration.")
@click.option("--accept-commit", metavar="SHA", default="", help="Agree to run a fork's head commit.")
@click.option("--copy", is_flag=True, help="Give a fork's code the files of `[worktree] copy` and `link`.")
@click.option("-y", "--yes", is_flag=True, help="Agree to the commands in dagmux.toml.")
@click.option("--detach", is_flag=True, help="Start it and return, without opening the cockpit.")
def new_command(accept_commit: str, yes: bool, detach: bool, **wanted: Any) -> None:
    """Start an agent on its own branch, for one job.

    The agent gets PROMPT as you typed it, in a worktree that is set up. `land` lands its work and the
    session goes on, until `close`.

    \b
    Examples:
      dagmux new "Fix the login test"
      dagmux new --pr 482 "Answer the review comments"
      dagmux new --worktree ../experiment
    """
    from dagmux.client.new_session import Wanted, propose

    client = Client.open()
    proposal = propose(client, Wanted(**wanted))
    _get_consent(proposal, accept_commit, yes=yes)
    name = proposal.start.setup.name
    reply = client.request(name, proposal.start)
    if interactive() and not detach:
        from dagmux_cli.cockpit import open_cockpit

        open_cockpit(name)
        say(f"`dagmux --run {name}` opens the session again.", dim=True)
    else:
        say(reply)
        say(f"`dagmux attach {name}` goes to its agent, and `dagmux land --run {name}` lands it.", dim=True)


@click.command("close", cls=ChangingCommand)
@run_argument(required=True)
def close_command(name: str) -> None:
    """End a session's agent and free its worktree.

    What it has not landed stays on its branch. `dagmux resume --run NAME` brings it back.
    """
    handle = find_run(name, "steer")
    reply = handle.request(Close())
    handle.load_when_idle()  # `resume` is refused until the engine has tidied up.
    say(reply)


@click.command("rename", cls=ChangingCommand)
@click.option("--title", metavar="TEXT", help="What lists show of it.")
@click.option("--branch", metavar="BRANCH", help="The new name of its branch.")
@run_argument(required=True)
def rename_command(name: str, title: str | None, branch: str | None) -> None:
    """Change a session's title or its branch."""
    say(find_run(name, "steer").request(Rename(title, branch)))


@click.command("shell", cls=ChangingCommand)
@task_argument
@run_option
def shell_command(task: str, name: str | None) -> None:
    """Open a shell beside a worker, with its folder and variables.

    On a terminal, this then takes you there, as `attach` does.
    """
    handle = find_run(name, "watch", task)
    say(handle.request(Shell(task)))
    if interactive():
        argv = handle.attachment(handle.load(), task, os.environ, to_shell=True).argv
        os.execvp(argv[0], argv)


def _get_consent(proposal: "Proposal", accepted: str, *, yes: bool) -> None:
    from dagmux.client.new_session import names_commit

    if proposal.commands and not yes:
        _ask(proposal.commands, "Start the session?", "Pass --yes to agree.")
    if proposal.start.session and proposal.fork and not names_commit(proposal, accepted):
        commit = proposal.start.session.start[:12]
        _ask(proposal.fork, f"Run commit {commit}?", f"Pass `--accept-commit {commit}` to agree.")


def _ask(text: str, question: str, hint: str) -> None:
    if not interactive():
        raise Refused(text, hint)
    say(text)
    if not click.confirm(question):
        raise Refused("No session was started.")
