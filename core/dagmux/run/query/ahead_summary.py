"""What Gate 1 says about working ahead, on the command line and in the cockpit alike."""

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.run.query.ahead import commands_at_risk
from dagmux.run.state import Run
from dagmux.schedule.reviews import Gain, gain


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
