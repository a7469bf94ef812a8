"""All that there is to read before a decision: Gate 1, a review, a split, a question, a failure."""

import click

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line, tail
from dagmux.client.handle import RunHandle
from dagmux.config.load import commands
from dagmux.formats.registry import describe
from dagmux.plan.graph import waves
from dagmux.plan.model import Task
from dagmux.run.evidence import Change
from dagmux.run.query import ahead, gating
from dagmux.run.query.ahead_summary import ahead_gain, ahead_warning, describe_ahead
from dagmux.run.query.plan_summary import caps, task_commands, unasked
from dagmux.run.state import Decision, Run
from dagmux_cli.findings import print_findings
from dagmux_cli.overview import command_prefix, next_commands
from dagmux_cli.terminal import COLOURS, heading, indented, paragraph, say, styled, table


def print_proposal(run: Run) -> None:
    """Print Gate 1: the graph, the findings, every command, the caps on loops, and the slots."""
    setup, todo = run.setup, [task for task in run.tasks.values() if run.progress[task.id].state == "pending"]
    click.echo(styled(f"{run.name}: {counted(len(todo), 'task')} to run, on top of {setup.base}", bold=True))
    paragraph(one_line(setup.goal, 400))
    if setup.format != "toml":
        paragraph(describe(setup.format))
    heading("Graph")
    depth = waves(todo)
    table(
        (
            styled(f"wave {depth[task.id]}", dim=True),
            styled(task.id),
            _agent_and_review(run, task),
            _title(task) + _needs_and_files(task),
        )
        for task in sorted(todo, key=lambda task: depth[task.id])
    )
    if run.head.selection is not None:
        indented(f"Only these will start: {listing(run.head.selection, 20)}")
    if changes := [finding.message for finding in setup.findings if finding.kind == "reordered"]:
        heading("What the planner changed")
        indented("\n".join(changes))
    if others := [finding for finding in setup.findings if finding.kind != "reordered"]:
        heading("Findings")
        print_findings(others)
    if found := [*commands(run.config), *task_commands(todo)]:
        heading("Commands that will run")
        table((styled(label, dim=True), styled(command.strip())) for label, command in found)
    if found := unasked(run.config, todo):
        heading("Agents may run unasked")
        table((styled(label, dim=True), styled(rule)) for label, rule in found)
    heading("Loops and their caps")
    table((styled(label, dim=True), cap) for label, cap in caps(run.config, todo))
    heading(f"Slots: {run.head.slots}")
    paragraph(f"By simulation, {setup.slots_reason}", 2)
    gain = ahead_gain(run)
    if run.ahead or gain.is_worthwhile:
        heading(f"Ahead: {run.ahead}")
        command = "" if run.ahead else f" `dagmux ahead {gain.with_ahead.ahead}` sets that."
        paragraph(describe_ahead(run, gain) + command, 2)
        paragraph(ahead_warning(run), 2)


def print_decision(handle: RunHandle, run: Run, decision: Decision, *, with_commands: bool = True) -> None:
    if decision.kind == "start" and run.state == "proposed":
        print_proposal(run)
    else:
        kind = styled(decision.kind, "yellow")
        click.echo(f"{styled(decision.id, bold=True)} · {kind} · rev {decision.rev}")
        say(decision.summary)
        if decision.detail and decision.detail != decision.summary:
            click.echo()
            indented(decision.detail)
    if decision.kind == "split":
        _print_split(handle, run, decision)
    elif decision.task and decision.kind in ("review", "failure", "orphaned"):
        if (task := run.tasks[decision.task]).resolves:  # dagmux wrote this prompt, so it is news.
            heading("Prompt")
            indented(task.prompt)
        _print_evidence(run, decision.task, shown=decision.detail)
    if with_commands:
        heading("Next")
        indented("\n".join(next_commands(run, decision, command_prefix(handle))))


def print_task(handle: RunHandle, run: Run, id: str) -> None:
    task, progress, worker = run.tasks[id], run.progress[id], run.worker_of(id)
    click.echo(f"{styled(id, bold=True)} · {styled(progress.state, COLOURS.get(progress.state))}")
    facts = {
        "title": task.title,
        "reason": handle.status().reason(id),
        "after": ", ".join(task.needs),
        "files": ", ".join(task.files),
        "attempt": str(progress.attempt),
        "branch": progress.branch,
        "worktree": worker and not worker.removed and worker.worktree,
        "result": task.result and str(handle.result_path(task)),
    }
    table((styled(label, dim=True), one_line(value, 2000)) for label, value in facts.items() if value)
    heading("Command" if task.run else "Prompt")
    indented(task.run or task.prompt)
    _print_evidence(run, id, shown="")


def _print_evidence(run: Run, id: str, *, shown: str) -> None:
    """Print a task's summary, checks and changes, but for what has been `shown` already."""
    progress = run.progress[id]
    if progress.summary not in shown:
        heading("Summary")
        indented(progress.summary)
    if progress.update:
        heading("Changed since")
        indented(progress.update)
    if progress.commit_message:
        heading("Commit message")
        indented(progress.commit_message)
    lower = "" if progress.orphaned_by else ahead.describe_beneath(run, id)
    if stack := [text for text in (lower, ahead.describe_above(run, id)) if text]:
        heading("Working ahead")
        indented("\n".join(stack))
    if progress.checks:
        heading("Checks")
    for check in progress.checks:
        click.echo(
            f"  {styled('pass', 'green') if check.passed else styled('FAIL', 'red')}  {one_line(check.name)}"
        )
        if not check.passed and check.output.strip() not in shown:
            indented(tail(check.output, 2000), 8)
    if standing := gating.standing(run, id):
        heading("On the integration branch")
        indented(gating.describe(standing))
        if (known := gating.premerge_of(run, id)) and known.detail:
            indented(tail(known.detail, 2000), 8)
        if standing == "outage":
            paragraph(gating.outage_remedy(run), 2)
    if progress.changes:
        heading("Changes")
        table(
            (
                change.status,
                f"{styled(f'+{change.added}', 'green')} {styled(f'-{change.removed}', 'red')}",
                _changed_path(change),
            )
            for change in progress.changes
        )
    if progress.flags:
        heading("Look at")
        indented("\n".join(progress.flags))


def _print_split(handle: RunHandle, run: Run, decision: Decision) -> None:
    heading(f"As a {decision.mode} piece, it would change the graph to")
    changed = (
        task for task in handle.split_preview(run, decision.id).values() if task != run.tasks.get(task.id)
    )
    table((styled(task.id), _needs_and_files(task)) for task in changed)
    if decision.overlap:
        heading("Overlap")
        table((styled(overlap.path), styled(f"with {overlap.task}")) for overlap in decision.overlap)


def _changed_path(change: Change) -> str:
    path = one_line(change.path, 500)
    return path + styled("  outside its territory", "yellow") if change.outside else path


def _agent_and_review(run: Run, task: Task) -> str:
    reviewer = "checkpoint" if task.checkpoint else f"{run.review_of(task.id)} review"
    return styled(f"{'command' if task.run else task.agent or run.config.agent}, {reviewer}")


def _title(task: Task) -> str:
    """The task's title, where its id comes from another tool and may be a mere number."""
    return styled(f"{one_line(task.title, 50)}  ") if task.origin and task.title else ""


def _needs_and_files(task: Task) -> str:
    after = styled(f"after {listing(task.needs)}  ") if task.needs else ""
    return after + styled(listing(task.files, 3), dim=True)
