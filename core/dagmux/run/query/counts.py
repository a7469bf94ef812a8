"""The figures in a run's header, which the cockpit and the command line both show."""

from typing import NamedTuple

from dagmux.plan.model import STUCK
from dagmux.run.state import Run


class Counts(NamedTuple):
    merged: int
    total: int
    """All tasks, the skipped ones too, as in `status --json` and the report."""
    skipped: int
    stuck: int
    slots_used: int
    slots: int
    decisions: int


def counts(run: Run) -> Counts:
    states = [progress.state for progress in run.progress.values()]
    return Counts(
        merged=states.count("merged"),
        total=len(states),
        skipped=states.count("skipped"),
        stuck=sum(state in STUCK for state in states),
        slots_used=len(run.slot_holders()),
        slots=run.head.slots,
        decisions=len(run.decisions),
    )
