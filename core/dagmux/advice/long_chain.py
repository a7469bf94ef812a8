"""The offer to have the planner look at a plan that is one long chain."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from dagmux.base.text import slug
from dagmux.plan.graph import waves
from dagmux.plan.model import Finding, Plan, Task

SHORTEST = 4
SHARE = 0.8
"""A chain is long from `SHORTEST` tasks on, where it holds this share of the open tasks."""


def offer(plan: Plan, todo: Sequence[Task], root: Path) -> Iterator[Finding]:
    """`todo` holds the open tasks. Commands, patterns and a reordered plan are in their order on purpose."""
    length = max(waves(todo).values(), default=0)
    if length < max(SHORTEST, SHARE * len(todo)):
        return
    if any(task.result or task.pick or task.candidate or task.lines for task in todo):
        return
    if all(task.run for task in todo) or any(finding.kind == "reordered" for finding in plan.findings):
        return
    words = ["dagmux", "plan", "--from", plan.source.removeprefix(f"{root}/"), "--format", plan.format]
    command = shlex.join([*words, "-o", output_name(plan.name)])
    share = f"All {length}" if length == len(todo) else f"{length} of the {len(todo)}"
    remedy = f"The planner can find what may run at once: `{command}`"
    yield Finding("info", "long_chain", (), f"{share} open tasks run one after another. {remedy}")


def output_name(plan_name: str) -> str:
    """The file that is proposed for the reordered plan."""
    return f"{slug(plan_name)}-parallel.toml"
