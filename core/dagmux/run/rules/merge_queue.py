"""The merge queue: which approved tasks go in together, and what becomes of each."""

from collections.abc import Iterable

from dagmux.plan.territory import covers
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.evidence import RUNG_AGENT
from dagmux.run.query import ahead, gating
from dagmux.run.rules import judging, slots, verification
from dagmux.run.state import Run

GATHER_SECONDS, GATHER_AT_MOST = 1.5, 15
"""Where there are gates, a batch waits this long after an approval for others that are about to follow."""


def waiting(run: Run) -> list[str]:
    """The approved tasks that the next batch can take. One that works ahead goes with those beneath it."""
    progress = {worker.task: run.progress[worker.task] for worker in run.workers.values()}
    able = [
        id
        for id, task in progress.items()
        if task.state == "approved" and not (task.parked or task.outage or ahead.is_outdated(run, id))
    ]
    return [id for id in able if all(lower in able for lower in ahead.beneath(run, id))]


def start_next(draft: Draft) -> None:
    run, progress, approved = draft.run, draft.run.progress, waiting(draft.run)
    if not approved or draft.jobs_in(lanes.INTEGRATION) or _is_gathering(draft, approved):
        return
    approved.sort(key=lambda id: (len(ahead.beneath(run, id)), _rank(run, id), progress[id].since))
    batch = approved[: run.config.merge.batch]
    draft.add_job(lanes.INTEGRATION, jobs.Merge({id: progress[id].commit or "" for id in batch}))
    draft.set_head(untidy=True)


def withdraw(draft: Draft, task: str) -> None:
    """Call off the batch that holds the task, so that it cannot merge. The others queue again."""
    for job in draft.jobs_in(lanes.INTEGRATION):
        is_its_sync = isinstance(job.work, jobs.Sync) and job.work.resolver == task
        if is_its_sync or (isinstance(job.work, jobs.Merge) and task in job.work.commits):
            draft.put("jobs", job.id, None)


def published(draft: Draft, built: jobs.Built) -> None:
    draft.set_head(undelivered=built.undelivered)
    for result in built.results:
        id, progress = result.task, draft.run.progress[result.task]
        if result.status == "merged":
            rung = progress.rung or result.rung
            draft.move(id, "merge", merge=result.commit, rung=rung)
            if result.detail:
                draft.log(log.Trouble(), id, result.detail)
            if result.commit:
                draft.log(log.Merged(result.commit, rung, result.paths), id)
            judging.drop_losers(draft, id)
        else:
            turn_away(draft, result)
    if merged := tuple(
        result.task for result in built.results if result.commit and result.status == "merged"
    ):
        draft.add_job(lanes.MEMORY, jobs.Remember(merged))


def turn_away(draft: Draft, result: jobs.MergeResult) -> None:
    """Send back a task that cannot merge, or have it wait where the fault is not its own."""
    id, task = result.task, draft.run.tasks[result.task]
    if result.status == "waits":
        return
    if result.status == "outage":
        draft.set_progress(id, outage=result.detail)
        slots.give_up(draft, id)
    elif result.status == "parked":
        draft.set_progress(id, parked=result.detail)
    elif task.pick:
        conflicts = result.paths if result.status == "conflict" else ()
        draft.set_progress(id, parked=judging.why_unmerged(conflicts, result.detail))
    elif result.status == "conflict":
        draft.log(log.Conflicted(result.paths), id)
        draft.set_progress(id, rung=RUNG_AGENT)
        verification.send_back(draft, id, "conflict", result.detail)
    elif task.run or ahead.beneath(draft.run, id):
        verification.send_back(draft, id, "gate", result.detail)
    else:
        merged = "The integration branch is now merged into your worktree, and the result is red."
        verification.send_back(draft, id, "gate", f"{merged} {result.detail}")


def end_outage(draft: Draft) -> list[str]:
    """Put the tasks that wait out an outage back in the queue, and return them."""
    held = gating.held_by_outage(draft.run)
    for id in held:
        draft.set_progress(id, outage="")
    return held


def advance(draft: Draft, tip: str) -> None:
    """The integration branch is now at `tip`, which gives every task that was set aside another try."""
    if tip != draft.run.head.tip:
        draft.set_head(tip=tip)
        end_outage(draft)
        for worker in list(draft.run.workers.values()):
            progress = draft.run.progress[worker.task]
            if progress.parked or progress.premerge:
                # A task with unmerged work beneath it was gated on its own base, which is still the same.
                kept = progress.premerge if ahead.beneath(draft.run, worker.task) else None
                draft.set_progress(worker.task, parked="", premerge=kept)


def log_gates(draft: Draft, gate_runs: Iterable[jobs.GateRun]) -> None:
    for ran in gate_runs:
        draft.log(log.GatesRan(ran.tasks, ran.passed, ran.seconds, ran.gate, ran.flaky))


def _is_gathering(draft: Draft, approved: list[str]) -> bool:
    """Whether to wait a moment for more approvals, which would share this run of the gates."""
    run = draft.run
    if not run.config.gates or len(approved) >= run.config.merge.batch:
        return False
    known = gating.premerge_of(run, approved[0])
    if len(approved) == 1 and known and known.tree:  # It has passed the gates on this tip.
        return False
    times = [run.progress[id].since for id in approved]
    others = (run.progress[worker.task] for worker in run.workers.values())
    is_near = any(p.state in ("checking", "review") or _just_begun(p.state, p.since, times) for p in others)
    return is_near and draft.now < min(max(times) + GATHER_SECONDS, min(times) + GATHER_AT_MOST)


def _just_begun(state: str, since: float, approvals: list[float]) -> bool:
    """Whether a running task started so shortly before an approval that it may be just as quick."""
    return state == "running" and min(approvals) - since < GATHER_AT_MOST


def _rank(run: Run, task: str) -> int:
    order = run.config.merge.order
    paths = [change.path for change in run.progress[task].changes] if order else []
    return next(
        (rank for rank, glob in enumerate(order) if any(covers([glob], p) for p in paths)), len(order)
    )
