"""Filling in a plan's missing estimates."""

from msgspec.structs import replace

from dagmux.plan.model import Plan
from dagmux.repo import Repo


def with_past_durations(repo: Repo, plan: Plan) -> Plan:
    """`plan`, with `minutes` from the repository's memory for the tasks that state none."""
    if not repo.memory.exists():
        return plan
    from dagmux.memory import with_estimates

    return replace(plan, tasks=with_estimates(repo.memory, plan.tasks))
