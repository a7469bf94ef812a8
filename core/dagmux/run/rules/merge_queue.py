"""The merge queue: which approved tasks go in together, and what becomes of each."""

from dagmux.base.text import listing, one_line
from dagmux.plan.territory import covers
from dagmux.run import jobs
from dagmux.run.draft import Draft
from dagmux.run.rules import judging, verification
from dagmux.run.state import Run

GATHER_SECONDS, GATHER_AT_MOST = 1.5, 15
"""Where there are gates, a batch waits this long after an approval for others that are about to follow."""


def start_next(draft: Draft) -> None:
    run = draft.run
    progress = {worker.task: run.progress[worker.task] for worker in run.workers.values()}
    waiting = [id for id, task in progress.items() if task.state == "approved" and not task.parked]
    if not waiting or draft.jobs_in(jobs.QUEUE):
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
    draft.ask(jobs.QUEUE, jobs.Merge({id: progress[id].commit or "" for id in batch}))
    draft.set_head(untidy=True)


def withdraw(draft: Draft, task: str) -> None:
    """Call off the batch that holds the task, so that it cannot merge. The others queue again."""
    for job in draft.jobs_in(jobs.QUEUE):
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
                draft.log("warning", result.detail, id)
            if result.commit:
                text = f"went in as {result.commit[:8]}" + f", resolved by: {rung}" * (rung != "git")
                draft.log("merge", text, id, commit=result.commit, rung=rung, paths=result.paths)
            judging.drop_losers(draft, id)
        elif result.status == "parked":
            draft.set_progress(id, parked=result.detail)
        elif draft.run.tasks[id].pick:
            conflicts = result.paths if result.status == "conflict" else ()
            draft.set_progress(id, parked=judging.why_unmerged(conflicts, result.detail))
        elif result.status == "conflict":
            draft.log("conflict", f"conflicts in {listing(result.paths)}", id, paths=result.paths)
            draft.set_progress(id, rung="agent")
            verification.send_back(draft, id, "conflict", result.detail)
        else:
            verification.send_back(draft, id, "gate", result.detail)
    if merged := tuple(
        result.task for result in built.results if result.commit and result.status == "merged"
    ):
        draft.ask(jobs.MEMORY, jobs.Remember(merged))


def advance(draft: Draft, tip: str) -> None:
    """The integration branch is now at `tip`, which gives every task that was set aside another try."""
    if tip != draft.run.head.tip:
        draft.set_head(tip=tip)
        for worker in list(draft.run.workers.values()):
            if draft.run.progress[worker.task].parked:
                draft.set_progress(worker.task, parked="")


def log_gates(draft: Draft, built: jobs.Built) -> None:
    for gate in built.gate_runs:
        text = (
            f"gates {'pass' if gate.passed else 'fail'} on {listing(gate.tasks) or 'the integration branch'}"
        )
        draft.log("gate", one_line(text), None, tasks=gate.tasks, passed=gate.passed, seconds=gate.seconds)


def _just_begun(state: str, since: float, approvals: list[float]) -> bool:
    """Whether a running task started so shortly before an approval that it may be just as quick."""
    return state == "running" and min(approvals) - since < GATHER_AT_MOST


def _rank(run: Run, task: str) -> int:
    order = run.config.merge.order
    paths = [change.path for change in run.progress[task].changes] if order else []
    return next(
        (rank for rank, glob in enumerate(order) if any(covers([glob], p) for p in paths)), len(order)
    )
