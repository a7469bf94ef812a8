"""`dagmux check`: what is wrong with a plan, and what will slow it down."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from dagmux.base.columns import counted
from dagmux.base.text import plain
from dagmux.errors import Invalid
from dagmux_cli.terminal import print_json, styled

if TYPE_CHECKING:
    from dagmux.plan.model import Finding, Plan

COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}

chain_option = click.option(
    "--chain", is_flag=True, help="Let one worker take each run of consecutive tasks."
)


@click.command("check")
@click.argument("source", metavar="PLAN")
@click.option("--strict", is_flag=True, help="Make an overlap an error, and fail on any warning.")
@chain_option
@click.option("--json", "as_json", is_flag=True, help="Print the tasks and findings as JSON.")
def check_command(source: str, strict: bool, chain: bool, as_json: bool) -> None:
    """Find a plan's errors, overlaps and bottlenecks.

    PLAN is a file or folder in any format that dagmux reads. Exits with 4 on an error.
    """
    from dagmux.config.load import load_config
    from dagmux.plan.check import findings
    from dagmux.plan.load import read_plan
    from dagmux.plan.model import Finding
    from dagmux.repo import find_root

    root, plan = find_root(), None
    try:
        plan = read_plan(source, root, chain=chain)
        config = load_config(root, plan)
        if root and config.contracts:
            from dagmux.contracts.load import load_contracts

            load_contracts(root, config.contracts)  # What would keep the run from starting.
        found = findings(plan, config, strict=strict, root=root)
    except Invalid as error:
        if as_json:
            _report(plan, [Finding("error", "unreadable", (), str(error))])
        raise
    if as_json:
        _report(plan, found)
    else:
        print_findings(found)
        click.echo(_summary(plan, found))
    if any(finding.level == "error" or (strict and finding.level == "warning") for finding in found):
        sys.exit(Invalid.exit_code)


def print_findings(found: Sequence["Finding"], *, err: bool = False) -> None:
    """Each finding under its level, wrapped on a terminal and on one line elsewhere."""
    from dagmux.advice.overlaps import REMEDIES

    terminal = (sys.stderr if err else sys.stdout).isatty()
    width = max(40, shutil.get_terminal_size().columns - 9) if terminal else sys.maxsize
    last_overlap = next((finding for finding in reversed(found) if finding.message.endswith(REMEDIES)), None)
    for finding in found:
        message = finding.message if finding is last_overlap else finding.message.removesuffix(REMEDIES)
        lines = textwrap.wrap(plain(message), width, break_long_words=False, break_on_hyphens=False)
        label = styled(f"{finding.level:<8}", COLOURS[finding.level], bold=True)
        click.echo(label + f"\n{'':8}".join(lines), err=err)


def _summary(plan: "Plan", found: Sequence["Finding"]) -> str:
    levels = Counter(finding.level for finding in found)
    done = sum(task.done for task in plan.tasks)
    tasks = counted(len(plan.tasks), "task") + (f" ({done} done)" if done else "")
    faults = f"{counted(levels['error'], 'error')}, {counted(levels['warning'], 'warning')}"
    return "\n" * bool(found) + plain(f"{plan.name} ({plan.format}): {tasks}, {faults}")


def _report(plan: "Plan | None", found: Sequence["Finding"]) -> None:
    from msgspec.structs import asdict

    keys = ("id", "title", "deps", "implied", "external", "files", "checkpoint", "done", "skip")
    report = {
        "format": plan.format if plan else None,
        "tasks": [{key: getattr(task, key) for key in keys} for task in (plan.tasks if plan else ())],
        "findings": [asdict(finding) for finding in found],
    }
    print_json(report)
