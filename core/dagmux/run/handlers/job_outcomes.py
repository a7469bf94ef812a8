"""What follows from the end of a job."""

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.errors import Refused
from dagmux.plan.model import UNDER_WAY
from dagmux.run import causes, jobs, lanes, log, places
from dagmux.run.draft import Draft
from dagmux.run.handlers import corrections, landing, trials
from dagmux.run.requests import Reply
from dagmux.run.rules import (
    base_conflicts,
    dispatch,
    for_each,
    hosts,
    merge_queue,
    orphans,
    premerge,
    restack,
    sessions,
    verification,
    workers,
)
from dagmux.run.state import Worker


def handle(draft: Draft, job: jobs.Job, outcome: jobs.Outcome) -> None:
    draft.put("jobs", job.id, None)
    worker = draft.run.workers.get(job.worker or "")
    if worker:
        draft.touched[worker.task] = None
    if isinstance(outcome, jobs.Failed):
        _failed(draft, job, outcome)
        reply: Reply | None = Reply(outcome.note, outcome.code, outcome.hint)
    elif isinstance(outcome, jobs.Unsynced):
        resolver = job.work.resolver if isinstance(job.work, jobs.Sync) else ""
        reply = Reply(outcome.note, Refused.exit_code, base_conflicts.unsynced(draft, resolver, outcome))
    else:
        if outcome.note and not job.request:
            draft.log(log.Notice(), worker.task if worker else None, one_line(outcome.note, 400))
        text = _of_worker(draft, worker, job, outcome) if worker else _of_run(draft, job, outcome)
        reply = None if text is None else Reply(text or outcome.note)
    if job.request and reply:
        draft.replies[job.request] = reply


def _of_worker(draft: Draft, worker: Worker, job: jobs.Job, outcome: jobs.Outcome) -> str:
    task = worker.task
    match job.work, outcome:
        case (jobs.Halt() | jobs.Retire()) as work, jobs.Postponed():
            return hosts.postponed(draft, worker, work)
        case jobs.Prepare(), jobs.Prepared():
            hosts.answered(draft, worker.place)
            if not worker.checker:
                draft.set_progress(task, moved_from=None)
            draft.set_progress(task, base=draft.run.progress[task].base or outcome.base)
            if outcome.caught_up:
                verification.merge_begun(draft, task, outcome.caught_up, was_approved=True)
            if outcome.is_large and worker.place == places.LOCAL:
                draft.add_job(lanes.SPARES, jobs.Stock())
        case jobs.Launch(launch), jobs.Launched(pane=pane):
            draft.set_worker(worker.id, pane=pane)
            if worker.launch == launch and worker.activity == "starting" and not outcome.reports_start:
                workers.set_activity(draft, worker.id, "working")
        case jobs.Check(), jobs.Checked():
            if not restack.move_before_verdict(draft, task, outcome):
                verification.checked(draft, task, outcome)
        case jobs.Restack() as work, jobs.Restacked():
            restack.ended(draft, worker, work, outcome)
        case jobs.CatchUp(feedback, was_approved), jobs.CaughtUp():
            conflicts = verification.merge_begun(draft, task, outcome, was_approved=was_approved)
            workers.send_work(draft, worker.id, "rework", f"{feedback}\n{conflicts}".strip())
        case jobs.Drop(paths), _:
            corrections.dropped(draft, task, paths, one_line(outcome.note, 400))
        case jobs.Halt(), _:
            return f"Stopped `{task}`. Its worktree stays as it is."
        case jobs.Retire(remove), _:
            workers.drop_messages(draft, worker.id)
            if remove:
                _forget(draft, worker.id)
            if draft.run.head.session and draft.run.head.session.closed:
                return sessions.closed_reply(draft, outcome.note)
            held = orphans.describe(draft.run, task) if task in draft.run.progress else ""
            return " ".join(filter(None, (f"`{task}` starts again from a clean base.", outcome.note, held)))
    return ""


def _of_run(draft: Draft, job: jobs.Job, outcome: jobs.Outcome) -> str | None:
    """The reply to the job's request, or None where another job will give it."""
    match job.work, outcome:
        case jobs.CheckDisk(), jobs.DiskChecked(low=low):
            dispatch.note_disk(draft, low)
        case jobs.Open(), jobs.AtCommit(commit=commit, foreign=foreign):
            draft.set_head(tip=commit, foreign=foreign)
        case (jobs.Merge() | jobs.Sync() | jobs.Revert() | jobs.Land()) as origin, jobs.Built():
            merge_queue.log_gates(draft, outcome.gate_runs)
            draft.continue_job(job, jobs.Publish(outcome, origin))
            return None
        case jobs.Premerge() as work, jobs.Premerged():
            premerge.ended(draft, work, outcome)
        case jobs.BuildStack() as work, jobs.StackBuilt(commit=commit):
            restack.stack_ended(draft, work, commit)
        case jobs.RunWithoutTask() as work, jobs.RanWithoutTask(result=result):
            verification.ran_without_task(draft, work, result)
        case jobs.Publish(built, origin), _:
            landing.published(draft, built, outcome)
            match origin:
                case jobs.Merge():
                    merge_queue.published(draft, built)
                case jobs.Revert(task):
                    return f"{landing.reverted(draft, task)} {built.note}".strip()
                case jobs.Sync(resolver=resolver) if resolver:
                    base_conflicts.resolved(draft, resolver)
                case jobs.Land(withdrawn=False) if not built.landed:
                    draft.continue_job(job, replace(origin, commit=built.new, synced=True))
                    return None
            return f"{built.note} {outcome.note}".strip()
        case jobs.Land(), jobs.Landed():
            landing.landed(draft, outcome)
        case jobs.Clean(), jobs.Cleaned():
            if outcome.landed:
                draft.set_head(landed=outcome.landed, landed_at=draft.now)
            for worker in outcome.workers:
                _forget(draft, worker)
            for worker in filter(draft.run.workers.__contains__, outcome.postponed):
                hosts.postponed(draft, draft.run.workers[worker], jobs.Retire(remove=True))
            if outcome.unclosed is not None:
                draft.set_head(unclosed=outcome.unclosed, cleaned=bool(outcome.unclosed))
        case jobs.ReadLines(task), jobs.LinesRead() if _is_pending(draft, task):
            for_each.expand_template(draft, task, outcome.items)
        case jobs.RemoveTrials(), jobs.TrialsRemoved():
            trials.removed(draft, outcome.ids)
        case jobs.Tidy(), _:
            if isinstance(outcome, jobs.Tidied):
                draft.set_head(foreign=outcome.foreign)
            unclosed = outcome.unclosed if isinstance(outcome, jobs.Tidied) else ()
            draft.set_head(unclosed=unclosed, cleaned=draft.run.head.cleaned and bool(unclosed))
            kept = [worker.task for worker in draft.run.workers.values()]
            aborted = "Aborted. What was merged stays merged."
            if unclosed:
                aborted += f" What runs on {listing(unclosed)} is ended as soon as that answers."
            if kept:
                aborted += f" Worktrees stay for {listing(kept)}."
            return f"{aborted} {outcome.note}".strip()
    return ""


def _failed(draft: Draft, job: jobs.Job, failure: jobs.Failed) -> None:
    worker, reason = draft.run.workers.get(job.worker or ""), f"{failure.note}\n{failure.hint}".strip()
    match job.work:
        case jobs.Merge(commits) | jobs.Publish(origin=jobs.Merge(commits)):
            for task in commits:
                draft.set_progress(task, parked=reason)
        case jobs.Sync(resolver=task) | jobs.Publish(origin=jobs.Sync(resolver=task)) if task:
            draft.set_progress(task, parked=reason)
        case jobs.Premerge():
            premerge.ended(draft, job.work, jobs.Premerged(reason))
        case jobs.BuildStack():
            restack.stack_ended(draft, job.work, None, reason)
        case jobs.RunWithoutTask():
            verification.ran_without_task(draft, job.work, None)
        case jobs.Open():
            draft.set_head(paused=True, no_branch=causes.NoBranch(reason))
            draft.log(log.Trouble(), text=f"The run is paused. {reason}")
        case jobs.ReadLines(task) if _is_pending(draft, task):
            draft.move(task, "fail", reason)
        case jobs.Tidy() if draft.run.head.unclosed:
            draft.set_head(unclosed=())  # Otherwise each answer of those places would repeat the job.
            draft.log(log.Trouble(), text=f"{one_line(reason, 400)} `dagmux clean` tries again.")
        case (
            jobs.Prepare()
            | jobs.HoldLocks()
            | jobs.Launch()
            | jobs.Deliver()
            | jobs.Check()
            | jobs.CatchUp()
            | jobs.Restack()
        ) if worker and not worker.retired and draft.run.progress[worker.task].state in UNDER_WAY:
            if worker.checker:
                verification.verdict(draft, worker.task, None, f"The checker could not run. {reason}")
                return
            if isinstance(job.work, jobs.Launch | jobs.Deliver):
                workers.halt(draft, worker.id)
            if draft.run.progress[worker.task].state != "approved":
                verification.fail(draft, worker.task, reason)
        case _:
            if worker and isinstance(job.work, jobs.Retire):
                workers.drop_messages(draft, worker.id)
                if places.is_granted(worker.place):
                    draft.set_worker(worker.id, kept=reason)
            if not job.request:
                draft.log(log.Trouble(), worker.task if worker else None, one_line(reason, 400))


def _forget(draft: Draft, id: str) -> None:
    if worker := draft.run.workers.get(id):
        draft.put("former", id, replace(worker, removed=True))
        draft.put("workers", id, None)
        if places.is_granted(worker.place):
            hosts.changed(draft, worker.place, None)
        for job in draft.jobs_in(lanes.WorkerLane(id)):
            draft.put("jobs", job.id, None)
            if job.request:
                draft.replies[job.request] = Reply("Done; its worktree had already been removed.")


def _is_pending(draft: Draft, task: str) -> bool:
    return task in draft.run.progress and draft.run.progress[task].state == "pending"
