"""From a plan's source, in any format, to a graph that is linked and validated."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.formats.read import read
from dagmux.plan.graph import MAX_TASKS, link, validate
from dagmux.plan.model import Finding, Plan

_ERRORS_SHOWN = 10


def read_plan(
    source: str, root: Path | None = None, *, chain: bool = False, format: str | None = None
) -> Plan:
    """The plan at `source`, with its faults in `findings`. Raises `Invalid` only if it cannot be read."""
    plan = read(source, root, chain=chain, format=format)
    if not plan.tasks:
        hint = (
            "Leave out --format, or name another." if format else "Add one, or give the path of another plan."
        )
        raise Invalid(f"{plan.source}: the plan has no task", hint)
    if len(plan.tasks) > MAX_TASKS:
        message = f"{plan.source}: {len(plan.tasks):,} tasks are more than the limit of {MAX_TASKS:,}"
        raise Invalid(message, "Split the plan into several.")
    plan = replace(plan, tasks=link(plan.tasks))
    return replace(plan, findings=(*_placed(plan, validate(plan.tasks)), *plan.findings))


def load_plan(
    source: str, root: Path | None = None, *, chain: bool = False, format: str | None = None
) -> Plan:
    """The plan at `source`, fit to run. Raises `Invalid` with the place and remedy of each error."""
    plan = read_plan(source, root, chain=chain, format=format)
    errors = [finding.message for finding in plan.findings if finding.level == "error"]
    if errors:
        lines = [e if e.startswith("/") else f"{plan.source}: {e}" for e in errors[:_ERRORS_SHOWN]]
        more = len(errors) - len(lines)
        raise Invalid(
            "\n".join(lines), f"{more} more errors follow; `dagmux check` sums them up." if more else ""
        )
    return plan


def _placed(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    """`findings`, each opening with its file, and with its line where the format has lines."""
    if findings and plan.format == "toml":
        from dagmux.formats.native.reader import locate

        places = locate(Path(plan.source), findings)
    else:
        files = {task.id: task.origin.path for task in plan.tasks if task.origin}
        places = [files.get(finding.tasks[-1]) or plan.source for finding in findings]
    return [replace(f, message=f"{place}: {f.message}") for f, place in zip(findings, places, strict=True)]
