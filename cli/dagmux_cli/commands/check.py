"""`dagmux check`: what is wrong with a plan, and what will slow it down."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line, plain
from dagmux.errors import Invalid
from dagmux_cli.findings import print_findings
from dagmux_cli.plan_options import chain_option, format_option
from dagmux_cli.terminal import indented, paragraph, print_json, styled, table

if TYPE_CHECKING:
    from dagmux.plan.model import Finding, Plan, Task

_TASKS_SHOWN = 20


@click.command("check")
@click.argument("source", metavar="PLAN")
@click.option("--strict", is_flag=True, help="Make an overlap an error, and fail on any warning.")
@chain_option
@format_option
@click.option("--json", "as_json", is_flag=True, help="Print the tasks and findings as JSON.")
def check_command(source: str, strict: bool, chain: bool, format: str | None, as_json: bool) -> None:
    """Find a plan's errors, overlaps and bottlenecks.

    PLAN is a file or folder in any format that dagmux reads. Exits with 4 on an error.
    """
    from dagmux.config.load import ignored_settings, load_config
    from dagmux.plan.check import findings
    from dagmux.plan.load import read_plan
    from dagmux.plan.model import Finding
    from dagmux.repo import find_root

    root, plan = find_root(), None
    try:
        plan = read_plan(source, root, chain=chain, format=format)
        config = load_config(root, plan)
        if root and config.contracts:
            from dagmux.contracts.load import load_contracts

            load_contracts(root, config.contracts)  # A broken contract would stop the run.
        found = findings(plan, config, strict=strict, root=root)
    except Invalid as error:
        if as_json:
            _print_json_report(plan, [Finding("error", "unreadable", (), str(error))])
        raise
    if root and (warning := ignored_settings(root)):
        click.echo(plain(warning), err=True)
    if as_json:
        _print_json_report(plan, found)
    else:
        _print_reading(plan)
        print_findings(found)
        if found:
            click.echo()
        click.echo(_summary(plan, found))
    if any(finding.level == "error" or (strict and finding.level == "warning") for finding in found):
        sys.exit(Invalid.exit_code)


def _print_reading(plan: "Plan") -> None:
    """Say how another tool's plan was read, and list its first tasks. A TOML plan names its own."""
    from dagmux.formats.registry import describe

    if plan.format == "toml":
        return
    paragraph(describe(plan.format))
    shown = sorted(plan.tasks, key=lambda task: task.done)[:_TASKS_SHOWN]
    table((styled(task.id), styled(_standing(task), dim=True), styled(task.title)) for task in shown)
    if more := len(plan.tasks) - len(shown):
        indented(f"and {more:,} more, which --json lists")
    click.echo()


def _standing(task: "Task") -> str:
    if task.done or task.skip:
        return "done" if task.done else "skipped"
    return one_line(f"after {listing(task.needs, 2)}", 30) if task.needs else "at once"


def _summary(plan: "Plan", found: Sequence["Finding"]) -> str:
    levels = Counter(finding.level for finding in found)
    done = sum(task.done for task in plan.tasks)
    tasks = counted(len(plan.tasks), "task") + (f" ({done} done)" if done else "")
    faults = f"{counted(levels['error'], 'error')}, {counted(levels['warning'], 'warning')}"
    return plain(f"{plan.name} ({plan.format}): {tasks}, {faults}")


def _print_json_report(plan: "Plan | None", found: Sequence["Finding"]) -> None:
    from msgspec.structs import asdict

    keys = ("id", "title", "deps", "implied", "external", "files", "checkpoint", "done", "skip")
    report = {
        "format": plan.format if plan else None,
        "tasks": [{key: getattr(task, key) for key in keys} for task in (plan.tasks if plan else ())],
        "findings": [asdict(finding) for finding in found],
    }
    print_json(report)
