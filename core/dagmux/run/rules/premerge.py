"""Merging and gating a task aside while it waits for review, so that nobody reads work that cannot merge."""

from dagmux.run import jobs, lanes
from dagmux.run.draft import Draft
from dagmux.run.query import ahead, gating
from dagmux.run.rules import merge_queue
from dagmux.run.state import Premerge


def give_way(draft: Draft) -> None:
    """Call off a premerge that is out of date, or that holds up any other work of the queue."""
    run, queued = draft.run, draft.jobs_in(lanes.INTEGRATION)
    for job in queued:
        if isinstance(work := job.work, jobs.Premerge):
            progress = run.progress.get(work.task)
            is_current = (
                progress and progress.state in ("review", "approved") and progress.commit == work.commit
            )
            is_current = is_current and not ahead.is_outdated(run, work.task)
            if not is_current or len(queued) > 1 or set(merge_queue.waiting(run)) - {work.task}:
                _call_off(draft, job.id, work)


def start_next(draft: Draft) -> None:
    """Use an idle queue for the task that has waited longest. Each commit is tried once on each tip."""
    run = draft.run
    due = [
        worker.task
        for worker in run.workers.values()
        if gating.wants_premerge(run, worker.task) and not gating.premerge_of(run, worker.task)
    ]
    if due and not draft.jobs_in(lanes.INTEGRATION) and not merge_queue.waiting(run):
        task = min(due, key=lambda id: run.progress[id].since)
        draft.add_job(lanes.INTEGRATION, jobs.Premerge(task, run.progress[task].commit or ""))
        draft.set_head(untidy=True)
        draft.touched[task] = None


def ended(draft: Draft, work: jobs.Premerge, outcome: jobs.Premerged) -> None:
    result = outcome.result or jobs.MergeResult(work.task, "parked", detail=outcome.note)
    merge_queue.log_gates(draft, outcome.gate_runs)
    was_flaky = any(gate_run.flaky for gate_run in outcome.gate_runs)
    detail = "" if result.status == "merged" else result.detail
    onto = gating.premerge_onto(draft.run, work.task)
    known = Premerge(work.commit, onto, result.status, outcome.tree, detail, was_flaky)
    state = draft.set_progress(work.task, premerge=known).state
    # A judge has no worker that could mend its winner, so its review only shows the result.
    can_be_mended = result.status in ("conflict", "red") and not draft.run.tasks[work.task].pick
    is_next_to_merge = state == "approved" and not ahead.beneath(draft.run, work.task)
    if can_be_mended or (is_next_to_merge and result.status == "outage"):
        merge_queue.turn_away(draft, result)


def forget_results(draft: Draft) -> None:
    """The gates or what they depend on may have changed, so no earlier pass counts."""
    draft.set_head(green=None)
    for job in draft.jobs_in(lanes.INTEGRATION):
        if isinstance(job.work, jobs.Premerge):
            _call_off(draft, job.id, job.work)
    for worker in list(draft.run.workers.values()):
        if draft.run.progress[worker.task].premerge:
            draft.set_progress(worker.task, premerge=None)


def retry_unfinished(draft: Draft) -> None:
    """The gates' place answers again, so each premerge that could not run is due once more."""
    for worker in list(draft.run.workers.values()):
        if gating.standing(draft.run, worker.task) == "unknown":
            draft.set_progress(worker.task, premerge=None)


def _call_off(draft: Draft, job: str, work: jobs.Premerge) -> None:
    draft.put("jobs", job, None)
    if work.task in draft.run.progress:
        draft.touched[work.task] = None
