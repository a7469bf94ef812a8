"""These queries say how the gates stand on a task that waits for review, and during an outage."""

from typing import Literal

from dagmux.base.text import listing
from dagmux.run import jobs
from dagmux.run.query import ahead, judges
from dagmux.run.state import Premerge, Run

Standing = Literal["queued", "running", "passed", "flaky", "failed", "conflict", "outage", "unknown"]

_WORDS: dict[Standing, str] = {
    "queued": "gates queued",
    "running": "gates running",
    "passed": "gates pass",
    "flaky": "gates pass, after a flaky failure",
    "failed": "gates fail",
    "conflict": "conflicts with the integration branch",
    "outage": "gates fail, also without this task",
    "unknown": "gates could not run",
}


def premerge_onto(run: Run, task: str) -> str:
    """The commit on which a task is gated before its review: its own base while that holds unmerged work."""
    return (run.progress[task].base if ahead.beneath(run, task) else run.head.tip) or ""


def premerge_of(run: Run, task: str) -> Premerge | None:
    """What came of merging the task aside, if neither its commit nor the tip has changed since."""
    progress = run.progress[task]
    known = progress.premerge
    is_current = known and (known.commit, known.tip) == (progress.commit, premerge_onto(run, task))
    return known if is_current else None


def wants_premerge(run: Run, task: str) -> bool:
    progress = run.progress[task]
    if (
        progress.state != "review"
        or run.tasks[task].resolves
        or run.is_session
        or not run.config.merge.before_review
    ):
        return False
    if ahead.is_outdated(run, task):
        return False
    has_work = progress.commit not in (None, progress.base) and judges.merges(run.tasks[task])
    # With no gates there is only a conflict to find, and work that starts at the tip has none.
    return has_work and (bool(run.config.gates) or progress.base != premerge_onto(run, task))


def standing(run: Run, task: str) -> Standing | None:
    """How a task in review fares on the tip; None where there is nothing to say."""
    if run.is_session and run.config.gates and run.progress[task].state == "review":
        return "passed"  # A session comes to review only then.
    if not wants_premerge(run, task):
        return None
    known = premerge_of(run, task)
    if known and known.status == "conflict":
        return "conflict"
    if known and known.status == "red":
        return "failed"
    if not run.config.gates:
        return None
    if known is None:
        works = (job.work for job in run.jobs.values())
        is_running = any(isinstance(work, jobs.Premerge) and work.task == task for work in works)
        return "running" if is_running else "queued"
    if known.status == "merged":
        return "flaky" if known.was_flaky else "passed"
    return "outage" if known.status == "outage" else "unknown"


def describe(standing: Standing) -> str:
    return _WORDS[standing]


def held_by_outage(run: Run) -> list[str]:
    """The approved tasks that wait because the tip fails the gates. The first one has the decision."""
    tasks = {worker.task for worker in run.workers.values() if run.progress[worker.task].waits_out_outage}
    return sorted(tasks, key=lambda id: (run.progress[id].since, id))


def describe_outage(run: Run) -> str:
    held = held_by_outage(run)
    return (
        "The integration branch is already red, so no task is blamed. "
        f"Waiting to merge: {listing(held, 20)}. Approve to try again, once the cause is gone. "
        f"{outage_remedy(run)}\n{run.progress[held[0]].outage}"
    )


def outage_remedy(run: Run) -> str:
    return (
        f"If the code is at fault, add a task that mends it, or mend {run.setup.base} and run `dagmux sync`. "
        "If a gate or the set-up is, correct dagmux.toml and run `dagmux resume`."
    )
