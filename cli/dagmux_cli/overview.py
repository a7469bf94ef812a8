"""A run at a glance, and what the operator can type next."""

import os
import shlex
import time
from collections.abc import Callable

import click

from dagmux.base.text import duration, gist, listing, one_line
from dagmux.client import looks
from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.plan.model import UNDER_WAY
from dagmux.run import requests
from dagmux.run.query import pull_requests, sessions, since
from dagmux.run.query.counts import counts
from dagmux.run.query.scheduling import spent
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Decision, Run
from dagmux.setup import drift
from dagmux_cli.terminal import COLOURS, heading, indented, paragraph, say, styled, table

WARNINGS_SHOWN = 3

# These commands settle each kind of decision, or each cause of one. ID stands for the decision's id.
_COMMANDS: dict[str, tuple[str, ...]] = {
    "start": ("approve ID", "slots N", "abort"),
    "fault": ("approve ID", "abort"),
    "disk": ("clean --all", "approve ID"),
    "land": ("land",),
    "plan": ("approve ID", "reject ID -m WHY"),
    "review": ("diff ID", "approve ID", "reject ID -m WHY"),
    "split": ("approve ID", "reject ID -m WHY"),
    "question": ("answer ID TEXT",),
    "failure": ("logs ID", "retry ID", "skip ID"),
    "orphaned": ("diff ID", "approve ID", "reject ID -m WHY", "skip ID"),
    "permission": ("attach ID", "approve ID", "approve ID --always", "reject ID -m WHY"),
    "dialog": ("attach ID",),
    "limited": ("approve ID", "stop ID"),
    "unreachable": ("approve ID", "reject ID -m WHY"),
    "queued": ("approve ID", "reject ID -m WHY"),
    "kept": ("attach ID", "approve ID", "reject ID -m WHY"),
    "parked": ("approve ID", "reject ID -m WHY"),
    "attention": ("attach ID", "approve ID", "send ID TEXT", "stop ID"),
}
# These commands send a request, which is made here from the decision's id.
_REQUESTS: dict[str, Callable[[str], requests.AnyRequest]] = {
    "approve ID": requests.Approve,
    "approve ID --always": lambda id: requests.Approve(id, always=True),
    "reject ID -m WHY": lambda id: requests.Reject(id, ""),
    "answer ID TEXT": lambda id: requests.Answer(id, ""),
    "send ID TEXT": lambda id: requests.Send(id, ""),
    "retry ID": requests.Retry,
    "skip ID": requests.Skip,
    "stop ID": requests.Stop,
    "abort": lambda _: requests.Abort(),
    "land": lambda _: requests.Land(),
}


def command_prefix(handle: RunHandle) -> str:
    """How a command for this run begins: with `--run` wherever another run could be taken for it."""
    return "dagmux" if handle.is_default() else f"dagmux --run {shlex.quote(handle.name)}"


def next_commands(run: Run, decision: Decision, prefix: str) -> list[str]:
    """The commands that deal with a decision, without any that the engine would refuse."""
    from dagmux.run.query.availability import why_unavailable

    forms = _COMMANDS[decision.cause if decision.cause in _COMMANDS else decision.kind]
    if decision.kind == "review" and run.tasks[decision.id].pick:
        forms += ("approve ID --winner TASK",)
    available = (
        form
        for form in forms
        if form not in _REQUESTS or not why_unavailable(run, _REQUESTS[form](decision.id))
    )
    return [f"{prefix} {form.replace('ID', shlex.quote(decision.id))}" for form in available]


def headline(run: Run) -> str:
    count = counts(run)
    parts = [styled(run.name, bold=True), styled(run.state, COLOURS.get(run.state))]
    if run.is_session:
        parts.append(styled(f"{run.progress[run.name].branch} onto {run.setup.base}"))
    else:
        parts.append(f"{count.merged}/{count.total} merged")
    if run.state not in FINISHED and not run.is_session:
        parts.append(f"{count.slots_used}/{count.slots} slots")
    usage = spent(run)
    if usage.tokens:
        parts.append(f"{usage.tokens:,} tokens" + (f" (${usage.cost:.2f})" if usage.cost else ""))
    return " · ".join(parts)


def _catching_up(status: Status, prefix: str) -> str:
    if status.chore() == "syncing":
        return "a sync is under way"
    if resolver := status.run.open_resolver():
        return f"the sync goes on once `{resolver}` is approved"
    return f"`{prefix} sync` catches up"


def print_status(handle: RunHandle) -> None:
    status = handle.status()
    run = status.run
    click.echo(headline(run))
    print_news(handle, run, status.now)
    say(run.head.reason)
    if lag := status.lag():
        say(f"{lag}; {_catching_up(status, command_prefix(handle))}.", "yellow")
    if status.chore() == "tidying up":
        say("Every task is finished. The run removes its worktrees, and is then complete.")
    if status.has_drifted:
        say(drift.notice(run, command_prefix(handle)), "yellow")
    click.echo()
    table(_task_row(status, id) for id in run.progress)
    print_sessions(handle)
    if status.hosts:
        heading("Hosts")
        table((host.name, host.kind, one_line(host.describe(), 300)) for host in status.hosts)
    if status.locks:
        heading("Locks")
        table(
            (
                lock.name,
                f"held by {lock.holder or 'nobody'}",
                f"then {listing(lock.waiting)}" if lock.waiting else "",
            )
            for lock in status.locks
        )
    if run.head.collisions:
        heading("Heading for a conflict")
        for collision in run.head.collisions:
            indented(f"{' and '.join(collision.tasks)}, in {listing(collision.paths)}")
    print_next_steps(handle, run)
    if run.state in ("stopped", "closed"):
        say(f"\n`{command_prefix(handle)} resume` brings the session back.")
    elif run.state not in FINISHED and not handle.engine_pid():
        say(f"\nThe engine is down. `{command_prefix(handle)} resume` brings the run back.", "red")
    elif stalled := handle.why_engine_stalled():
        say(f"\n{stalled}", "red")


def print_sessions(handle: RunHandle) -> None:
    """List the repository's open sessions, but for the one that `handle` is."""
    client = Client(handle.repo)
    others = [name for name, head in client.heads().items() if head.session and name != handle.name]
    rows = []
    for status in (client.run(name).status() for name in others if client.load(name).state != "closed"):
        run = status.run
        word = f"needs you ({run.queue()[0].kind})" if run.decisions else status.activity(run.name)
        colour = "yellow" if run.decisions else COLOURS.get(word)
        about, url = sessions.title(run), pull_requests.of_task(run, run.name)
        if url and (seen := pull_requests.record(run, url).seen):
            about += f" · pull request {pull_requests.number(url)}: {pull_requests.describe(seen)}"
        if pull_requests.can_close(run):
            about += f"; `dagmux close {shlex.quote(run.name)}` closes it"
        rows.append((styled(run.name), styled(word, colour), styled(about, dim=True)))
    if rows:
        heading("Other sessions" if handle.load().is_session else "Sessions")
        table(rows)


def print_next_steps(handle: RunHandle, run: Run) -> None:
    """Print the open decisions with the commands that settle them, or else how the run goes on."""
    prefix = command_prefix(handle)
    if run.decisions:
        heading("Needs you")
    for decision in run.queue():
        subject = [styled(decision.id, bold=True)] if decision.task else []
        table([(*subject, styled(decision.kind, "yellow"), one_line(decision.summary))])
        commands = [f"{prefix} show {shlex.quote(decision.id)}", *next_commands(run, decision, "")]
        say("    " + " ·".join(commands), dim=True)
    if run.head.paused and run.state not in FINISHED:
        say(f"\n`{prefix} resume` lets tasks start again.")
    elif run.state == "paused" and not run.decisions:
        say(f"\n`{prefix} resume` goes on with the other tasks.")
    for url in run.head.pull_requests:
        seen = pull_requests.record(run, url).seen
        say(f"Pull request: {url}")
        facts = [pull_requests.describe(seen) if seen else "", pull_requests.caveat(run, url, time.time())]
        for text in filter(None, [" · ".join(filter(None, facts)), pull_request_next_step(handle, run, url)]):
            indented(text)


def pull_request_next_step(handle: RunHandle, run: Run, url: str) -> str:
    prefix = command_prefix(handle)
    if pull_requests.can_close(run) and url == pull_requests.of_task(run, run.name):
        return f"`dagmux close {shlex.quote(run.name)}` closes the session."
    if pull_requests.has_unsent(run, url):
        return f"`{prefix} pr --send` gives that to an agent, and `{prefix} pr` shows it."
    return ""


def print_news(handle: RunHandle, run: Run, now: float) -> None:
    """Print what has happened since the operator last looked, and count this as a look."""
    look = looks.last_look(handle.repo, run)
    if facts := since.news([(run, look or since.Look(run.head.created))]).facts(named=5):
        when = f"you last looked, {duration(now - look.time)} ago" if look else "it began"
        paragraph(f"Since {when}: {' · '.join(facts)}")
    warnings = handle.warnings(look.time if look else 0)
    for entry in warnings[-WARNINGS_SHOWN:]:
        about = f" about {entry.task}" if entry.task else ""
        paragraph(f"Warning{about}, {duration(max(0, now - entry.time))} ago: {one_line(entry.text, 600)}")
    if len(warnings) > WARNINGS_SHOWN:
        paragraph(f"`dagmux events` has {len(warnings) - WARNINGS_SHOWN} more.")
    if "DAGMUX_MAILBOX" not in os.environ:  # A worker's look is not the operator's.
        looks.note_look(handle.repo, run, now)


def _task_row(status: Status, id: str) -> tuple[str, str, str]:
    """A session at rest shows its turn, since its task's state would read as `running` or `skipped`."""
    run, state = status.run, status.run.progress[id].state
    if run.is_session and state in ("running", "skipped") and (turn := sessions.turn(run)) != "working":
        return styled(id), styled(turn, COLOURS.get(turn)), styled(sessions.title(run), dim=True)
    return styled(id), styled(state, COLOURS.get(state)), _task_summary(status, id)


def _task_summary(status: Status, id: str) -> str:
    """What a task is doing or waiting for; its title where there is nothing to say."""
    run = status.run
    task, progress, worker = run.tasks[id], run.progress[id], run.worker_of(id)
    parts = [one_line(gist(status.reason(id)), 300)]
    if id in run.decisions and progress.state in UNDER_WAY:
        parts[0] = f"needs you ({run.decisions[id].kind})"
    elif progress.state == "running":
        parts[0] = parts[0] or status.activity(id)
    if progress.state in UNDER_WAY:
        host = f"on {worker.host}" if worker and run.setup.hosts else ""
        parts += [(worker and worker.agent) or "", host, duration(status.now - progress.since)]
        if progress.attempt > 1:
            parts.append(f"attempt {progress.attempt}")
    summary = " · ".join(filter(None, parts))
    subject = progress.summary.strip().partition("\n")[0]
    return styled(summary) or styled(one_line(task.title or subject, 70), dim=True)
