"""What Gate 1 lists, on the command line and in the TUI alike: the plan's commands and each loop's cap."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.config.model import Config
from dagmux.plan.model import Task
from dagmux.plan.patterns.caps import numbers
from dagmux.run.query.ahead import commands_at_risk
from dagmux.run.state import Run
from dagmux.schedule.reviews import Gain, gain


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


def ahead_gain(run: Run) -> Gain:
    """What the run's `ahead` gains, or while that is 0, what the proposed number would."""
    selection = run.head.selection
    left_out = {
        id for id, p in run.progress.items() if p.state != "pending" or (selection and id not in selection)
    }
    tasks = [replace(task, done=True) if id in left_out else task for id, task in run.tasks.items()]
    return gain(tasks, run.config, run.head.slots, run.ahead or None)


def describe_ahead(run: Run, gain: Gain) -> str:
    """Gate 1's sentence on working ahead."""
    if run.ahead:
        return f"Working ahead by up to {counted(run.ahead, 'task')}: {gain.describe()}."
    if gain.is_worthwhile:
        return f"Working ahead by {gain.with_ahead.ahead} would take {gain.describe()}."
    return f"Working ahead would gain little: {gain.describe()}."


def ahead_warning(run: Run) -> str:
    """The commands that working ahead could run early or twice; empty where there is none."""
    todo = (task for task in run.tasks.values() if run.progress[task.id].state == "pending")
    if not (commands := commands_at_risk(todo)):
        return ""
    return (
        f"Working ahead, these commands could run on unreviewed work, and again if that changes: "
        f"{listing(commands, 50)}. Give `ahead = false` to any that must wait for its dependencies to merge."
    )


def fingerprint(run: Run) -> str:
    """A digest of what Gate 1 consents to."""
    from hashlib import sha256

    from msgspec.json import encode

    return sha256(encode((run.tasks, run.config, *run.setup.hosts))).hexdigest()[:16]
