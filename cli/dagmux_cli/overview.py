"""A run at a glance, and what the operator can type next."""

import shlex

import click

from dagmux.base.text import duration, gist, listing, one_line
from dagmux.client.connection import Client
from dagmux.locks.survey import survey
from dagmux.plan.model import IN_FLIGHT
from dagmux.run.query.scheduling import spent
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Decision, Run
from dagmux_cli.terminal import COLOURS, heading, indented, say, styled, table

# What settles each kind of decision, or each cause of an `attention`; ID stands for the decision's id.
_REPLIES: dict[str, tuple[str, ...]] = {
    "start": ("approve ID", "slots N", "abort"),
    "land": ("land",),
    "plan": ("approve ID", "reject ID -m WHY"),
    "review": ("diff ID", "approve ID", "reject ID -m WHY"),
    "split": ("approve ID", "reject ID -m WHY"),
    "question": ("answer ID TEXT",),
    "failure": ("logs ID", "retry ID", "skip ID"),
    "permission": ("attach ID", "approve ID", "reject ID -m WHY"),
    "dialog": ("attach ID",),
    "limited": ("approve ID", "stop ID"),
    "parked": ("approve ID", "reject ID -m WHY"),
    "attention": ("attach ID", "approve ID", "send ID TEXT", "stop ID"),
}


def program(client: Client, run: Run) -> str:
    """How a command for this run begins: with `--run` wherever another run could be taken for it."""
    heads = client.heads()
    rivals = [name for name, head in heads.items() if name != run.name and head.state not in FINISHED]
    alone = not rivals and [*heads][-1] == run.name
    return "dagmux" if alone else f"dagmux --run {shlex.quote(run.name)}"


def replies(run: Run, decision: Decision, start: str) -> list[str]:
    """The commands that deal with a decision."""
    forms = _REPLIES[decision.cause if decision.cause in _REPLIES else decision.kind]
    if decision.kind == "review" and run.tasks[decision.id].pick:
        forms += ("approve ID --winner TASK",)
    return [f"{start} {form.replace('ID', shlex.quote(decision.id))}" for form in forms]


def headline(run: Run) -> str:
    merged = sum(progress.state == "merged" for progress in run.progress.values())
    parts = [styled(run.name, bold=True), styled(run.state, COLOURS.get(run.state))]
    parts.append(f"{merged}/{len(run.tasks)} merged")
    if run.state not in FINISHED:
        parts.append(f"{len(run.slot_holders())}/{run.head.slots} slots")
    usage = spent(run)
    if usage.tokens:
        parts.append(f"{usage.tokens:,} tokens" + (f" (${usage.cost:.2f})" if usage.cost else ""))
    return " · ".join(parts)


def print_status(client: Client, run: Run) -> None:
    status = Status(run, survey(client.repo.locks))
    click.echo(headline(run))
    say(run.head.reason)
    click.echo()
    table(
        (styled(id), styled(progress.state, COLOURS.get(progress.state)), _doing(status, id))
        for id, progress in run.progress.items()
    )
    if status.locks:
        heading("Locks")
        table(
            (
                lock.name,
                f"held by {lock.holder or 'nobody'}",
                f"then {listing(lock.waiting)}" * bool(lock.waiting),
            )
            for lock in status.locks
        )
    if run.head.collisions:
        heading("Heading for a conflict")
        for collision in run.head.collisions:
            indented(f"{' and '.join(collision.tasks)}, in {listing(collision.paths)}")
    print_next_steps(client, run)
    if run.state not in FINISHED and not client.engine_pid():
        say(f"\nThe engine is down. `{program(client, run)} resume` brings the run back.", "red")


def print_next_steps(client: Client, run: Run) -> None:
    """The open decisions with the commands that settle them, or else how the run goes on."""
    start = program(client, run)
    if run.decisions:
        heading("Needs you")
    for decision in run.queue():
        subject = [styled(decision.id, bold=True)] if decision.task else []
        table([(*subject, styled(decision.kind, "yellow"), one_line(decision.summary))])
        commands = [f"{start} show {shlex.quote(decision.id)}", *replies(run, decision, "")]
        say("    " + " ·".join(commands), dim=True)
    if run.head.paused and run.state not in FINISHED:
        say(f"\n`{start} resume` lets tasks start again.")
    elif run.state == "paused" and not run.decisions:
        say(f"\n`{start} resume` goes on with the other tasks.")
    for url in run.head.pull_requests:
        say(f"Pull request: {url}")


def _doing(status: Status, id: str) -> str:
    run = status.run
    task, progress, worker = run.tasks[id], run.progress[id], run.worker_of(id)
    parts = [one_line(gist(status.reason(id)), 300)]
    if id in run.decisions and progress.state in IN_FLIGHT:
        parts[0] = f"needs you ({run.decisions[id].kind})"
    elif progress.state == "running":
        parts[0] = parts[0] or status.activity(id)
    if progress.state in IN_FLIGHT:
        parts += [(worker and worker.agent) or "", duration(status.now - progress.since)]
        parts += [f"attempt {progress.attempt}"] * (progress.attempt > 1)
    return styled(" · ".join(filter(None, parts))) or styled(
        one_line(task.title or progress.summary, 70), dim=True
    )
