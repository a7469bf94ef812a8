"""Keys that a task made during a run takes from elsewhere: from `[defaults]`, or from the task it amends."""

from collections.abc import Iterable

from msgspec.structs import replace

from dagmux.plan.model import Task

DEFAULT_KEYS = (
    "files",
    "verify",
    "must_contain",
    "min_lines",
    "checkpoint",
    "plan_first",
    "locks",
    "minutes",
    "model",
    "host",
    "timeout",
    "allow_empty",
    "max_rework",
    "max_lines",
    "ahead",
)
"""The keys of `[defaults]` that say how a task is run and checked, and not what it is to do."""
AMENDED_KEYS = (
    "files",
    "verify",
    "must_contain",
    "min_lines",
    "review",
    "checkpoint",
    "locks",
    "agent",
    "model",
    "host",
    "timeout",
    "max_rework",
    "ahead",
)
"""The keys that a follow-up takes from the task that it amends."""
AGENT_KEYS = ("agent", "model", "plan_first")

_UNSET = Task("")


def inherit(task: Task, source: Task | None, keys: Iterable[str]) -> Task:
    """Return `task` with the values of `source` for those of `keys` that it leaves unset."""
    if source is None:
        return task
    wanted = {key for key in keys if getattr(task, key) == getattr(_UNSET, key)}
    if task.run:
        wanted -= set(AGENT_KEYS)
    if task.agent not in (None, source.agent):
        wanted -= {"model"}  # A model's name means nothing to another agent.
    return replace(task, **{key: getattr(source, key) for key in wanted})


def without_blanks(values: Iterable[str]) -> tuple[str, ...]:
    """An empty value stands for "none": it keeps a list from being inherited, and is then left out."""
    return tuple(value for value in values if value.strip())
