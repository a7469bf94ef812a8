"""Taking decisions: `approve`, `reject` and `answer`."""

import click

from dagmux.run.requests import Answer, Approve, Reject
from dagmux_cli.lookup import send_request
from dagmux_cli.options import ChangingCommand, decision_ids, not_blank, run_option, task_ids

decision_argument = click.argument("id", shell_complete=decision_ids)
rev_option = click.option(
    "--rev", metavar="N", type=int, help="Refuse if the decision has changed since this `rev` of it."
)


@click.command("approve", cls=ChangingCommand)
@decision_argument
@click.option("-m", "--message", metavar="TEXT", default="", help="A remark that goes with your yes.")
@click.option(
    "--winner",
    "winners",
    metavar="TASK",
    multiple=True,
    shell_complete=task_ids,
    help="Overrule a judge: this task wins in place of its choice. Repeat it for several.",
)
@click.option("--commit-message", metavar="TEXT", default="", help="Land the task with this commit message.")
@click.option("--always", is_flag=True, help="Allow this command for the rest of the run, for every worker.")
@rev_option
@run_option
def approve_command(
    id: str,
    message: str,
    winners: tuple[str, ...],
    commit_message: str,
    always: bool,
    rev: int | None,
    name: str | None,
) -> None:
    """Say yes to a review, a plan, a split or a gate.

    ID is a decision's id, as `status` lists it: a task, a proposed piece, `start` or `land`. To approve a
    failure is to say that you mended the task by hand, so it is checked again.
    """
    send_request(name, Approve(id, message, rev, winners, commit_message, always=always), id)


@click.command("reject", cls=ChangingCommand)
@decision_argument
@click.option(
    "-m", "--message", metavar="TEXT", required=True, callback=not_blank, help="What should change."
)
@rev_option
@run_option
def reject_command(id: str, message: str, rev: int | None, name: str | None) -> None:
    """Say no, with a reason that goes to the worker."""
    send_request(name, Reject(id, message, rev), id)


@click.command("answer", cls=ChangingCommand)
@decision_argument
@click.argument("text", callback=not_blank)
@rev_option
@run_option
def answer_command(id: str, text: str, rev: int | None, name: str | None) -> None:
    """Answer a worker's question."""
    send_request(name, Answer(id, text, rev), id)
