"""The merge queue: which approved tasks go in together, and what becomes of each."""

from dagmux.plan.territory import covers
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.evidence import RUNG_AGENT
from dagmux.run.rules import judging, verification
from dagmux.run.state import Run

GATHER_SECONDS, GATHER_AT_MOST = 1.5, 15
"""Where there are gates, a batch waits this long after an approval for others that are about to follow."""


def start_next(draft: Draft) -> None:
    run = draft.run
    progress = {worker.task: run.progress[worker.task] for worker in run.workers.values()}
    waiting = [id for id, task in progress.items() if task.state == "approved" and not task.parked]
    if not waiting or draft.jobs_in(lanes.INTEGRATION):
        return
    if run.config.gates and len(waiting) < run.config.merge.batch:
        times = [progress[id].since for id in waiting]
        near = [
            p
            for p in progress.values()
            if p.state in ("checking", "review") or _just_begun(p.state, p.since, times)
        ]
        if near and draft.now < min(max(times) + GATHER_SECONDS, min(times) + GATHER_AT_MOST):
            return
    waiting.sort(key=lambda id: (_rank(run, id), progress[id].since))
    batch = waiting[: run.config.merge.batch]
    draft.add_job(lanes.INTEGRATION, jobs.Merge({id: progress[id].commit or "" for id in batch}))
    draft.set_head(untidy=True)


def withdraw(draft: Draft, task: str) -> None:
    """Call off the batch that holds the task, so that it cannot merge. The others queue again."""
    for job in draft.jobs_in(lanes.INTEGRATION):
        if isinstance(job.work, jobs.Merge) and task in job.work.commits:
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
        elif result.status == "parked":
            draft.set_progress(id, parked=result.detail)
        elif draft.run.tasks[id].pick:
            conflicts = result.paths if result.status == "conflict" else ()
            draft.set_progress(id, parked=judging.why_unmerged(conflicts, result.detail))
        elif result.status == "conflict":
            draft.log(log.Conflicted(result.paths), id)
            draft.set_progress(id, rung=RUNG_AGENT)
            verification.send_back(draft, id, "conflict", result.detail)
        else:
            verification.send_back(draft, id, "gate", result.detail)
    if merged := tuple(
        result.task for result in built.results if result.commit and result.status == "merged"
    ):
        draft.add_job(lanes.MEMORY, jobs.Remember(merged))


def advance(draft: Draft, tip: str) -> None:
    """The integration branch is now at `tip`, which gives every task that was set aside another try."""
    if tip != draft.run.head.tip:
        draft.set_head(tip=tip)
        for worker in list(draft.run.workers.values()):
            if draft.run.progress[worker.task].parked:
                draft.set_progress(worker.task, parked="")


def log_gates(draft: Draft, built: jobs.Built) -> None:
    for gate in built.gate_runs:
        draft.log(log.GatesRan(gate.tasks, gate.passed, gate.seconds))


def _just_begun(state: str, since: float, approvals: list[float]) -> bool:
    """Whether a running task started so shortly before an approval that it may be just as quick."""
    return state == "running" and min(approvals) - since < GATHER_AT_MOST


def _rank(run: Run, task: str) -> int:
    order = run.config.merge.order
    paths = [change.path for change in run.progress[task].changes] if order else []
    return next(
        (rank for rank, glob in enumerate(order) if any(covers([glob], p) for p in paths)), len(order)
    )
