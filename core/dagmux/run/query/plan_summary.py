"""What Gate 1 lists, on the command line and in the TUI alike: the plan's commands and each loop's cap."""

from collections.abc import Iterable, Sequence

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.config.model import Config
from dagmux.plan.model import Task
from dagmux.plan.patterns.caps import numbers
from dagmux.run.state import Run


def task_commands(tasks: Iterable[Task]) -> list[tuple[str, str]]:
    """The plan's own commands, each once, labelled with the tasks that run it."""
    users: dict[tuple[str, str], list[str]] = {}
    for task in tasks:
        for when, command in (
            ("run", task.run),
            *(("verify", c) for c in task.verify),
            ("until", task.until),
        ):
            if command:
                users.setdefault((when, command), []).append(task.id)
    return [(f"{when} {listing(ids, 2)}", command) for (when, command), ids in users.items()]


def unasked(config: Config, tasks: Sequence[Task]) -> list[tuple[str, str]]:
    """What the plan's agents may run without asking, labelled with the setting that allows it."""
    if all(task.run for task in tasks):
        return []
    found = [("permissions.allow", rule) for rule in config.permissions.allow]
    if config.permissions.checks and (config.gates or any(task.verify or task.until for task in tasks)):
        found.append(("permissions.checks", "their own checks and the gates, inside their sandbox"))
    return found


def caps(config: Config, tasks: Sequence[Task]) -> list[tuple[str, str]]:
    """Every loop and fan-in with its number, labelled with what it applies to."""
    found = [
        ("each task", f"sent back at most {counted(config.max_rework, 'time')} by checks"),
        ("", f"given at most {counted(config.max_conflicts, 'conflict')} to resolve"),
        ("", f"restarted at most {counted(config.max_restarts, 'time')} after a crash"),
    ]
    found += numbers(tasks, config.max_rework)
    if sent := config.pull_requests.send:
        times = counted(config.pull_requests.rounds, "time")
        found.append(("a pull request", f"its {' and '.join(sent)} go to an agent unasked, at most {times}"))
    if config.budget.tokens:
        found.append(("the run", f"starts nothing after {config.budget.tokens:,} tokens"))
    if config.budget.cost:
        found.append(("the run", f"starts nothing after ${config.budget.cost:.2f}"))
    return found


def fingerprint(run: Run) -> str:
    """A digest of what Gate 1 consents to."""
    from hashlib import sha256

    from msgspec.json import encode

    return sha256(encode((run.tasks, run.config, *run.setup.hosts))).hexdigest()[:16]
