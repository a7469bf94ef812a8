"""The heart of the engine: a pure function from a run and an event to the next run.

The effects that it asks for are the `jobs` in that run. Each step first acts on its event, and then
settles: it starts what has become ready, and works out the decisions and the run's state anew.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.errors import DagmuxError, Refused
from dagmux.plan.model import (
    FINISHED_STATES,
    STUCK,
    UNDER_WAY,
)
from dagmux.run import events, jobs, lanes, log, requests
from dagmux.run.draft import Draft
from dagmux.run.evidence import Collision
from dagmux.run.handlers import (
    corrections,
    faults,
    feedback,
    graph_edits,
    job_outcomes,
    landing,
    operator_commands,
    reports,
    rulings,
    session_events,
    trials,
)
from dagmux.run.query import ahead, availability, gating, permissions, quotas
from dagmux.run.query.scheduling import board, low_disk, over_budget, scheduler, selection_is_finished
from dagmux.run.requests import Reply
from dagmux.run.rules import (
    allowing,
    base_conflicts,
    decisions,
    early_worktrees,
    following,
    hosts,
    merge_queue,
    premerge,
    restack,
    sessions,
    splits,
    supervision,
)
from dagmux.run.rules.dispatch import dispatch, note_disk
from dagmux.run.state import FINISHED, Head, Run, RunState, Setup, Worker
from dagmux.schedule import waits


def new_run(setup: Setup, now: float) -> Run:
    """What a `Start` request is applied to, where its run does not exist yet."""
    return Run(setup, Head(created=now, slots=1))


def step(run: Run, event: events.Event, now: float, others: Sequence[Run] = ()) -> Draft:
    """Apply one event. A request that is refused changes nothing, and gets the refusal as its reply."""
    draft = Draft(run, now, others)
    try:
        if isinstance(event, events.Asked):
            availability.require(run, event.request)
        if run.head.fault:
            _apply_after_fault(draft, event)
        else:
            _apply(draft, event)
    except DagmuxError as error:
        if not isinstance(event, events.Asked | events.Reported):
            raise
        draft = Draft(run, now)
        draft.replies[event.id] = Reply(error.message, error.exit_code, error.hint)
        return draft
    if not draft.run.head.fault:
        _settle(draft)
    return draft


def set_aside(run: Run, error_text: str, now: float) -> Draft:
    """Take a run away from the rules, since one of them has raised, and put that before the operator.

    `step` then ignores all but the operator's requests. Nothing is lost by that, as long as the engine
    starts none of the run's jobs and leaves its workers' reports unread while `run.is_set_aside`.
    """
    draft = Draft(run, now)
    faults.set_aside(draft, error_text or "unknown")
    return draft


def _settle(draft: Draft) -> None:
    if draft.run.is_session:
        sessions.settle(draft)
    else:
        _move_plan_on(draft)
    if draft.changed:
        decisions.refresh_tasks(draft)
        _set_state(draft)
        decisions.refresh_gates(draft)


def _move_plan_on(draft: Draft) -> None:
    restack.move_outdated(draft)
    if draft.needs_dispatch:
        splits.refuse_taken_ids(draft)
        dispatch(draft)
        early_worktrees.update(draft)
    premerge.give_way(draft)
    base_conflicts.start_next(draft)
    merge_queue.start_next(draft)
    premerge.start_next(draft)


def _apply_after_fault(draft: Draft, event: events.Event) -> None:
    run = draft.run
    match event:
        case events.Asked(id, requests.Abort()):
            faults.abort(draft, id)
        case events.Asked(id, requests.Approve()):
            faults.take_up(draft)
            supervision.tick(draft)
            draft.replies[id] = Reply(f"`{run.name}` is tried again.")
        case events.Asked():
            faults.take_up(draft)
            _apply(draft, event)
        case events.Ended(job, outcome) if run.head.aborted and job in run.jobs:
            faults.end_job(draft, run.jobs[job], outcome)
        case events.Reported() if run.head.aborted:
            raise Refused("This worker has been retired, so it has no task.")


def _apply(draft: Draft, event: events.Event) -> None:
    if draft.run.is_session and session_events.handle(draft, event):
        return
    match event:
        case events.Asked():
            if (text := _asked(draft, event)) is not None:
                draft.replies[event.id] = Reply(text)
        case events.Reported():
            draft.replies[event.id] = Reply(reports.handle(draft, event))
        case events.Ended(job, outcome) if job in draft.run.jobs:
            job_outcomes.handle(draft, draft.run.jobs[job], outcome)
        case events.Collided(collisions):
            _collided(draft, collisions)
        case events.DiskChanged(low):
            note_disk(draft, low)
        case events.Noted(text):
            draft.log(log.Notice(), text=text)
        case events.Warned(text, task):
            draft.log(log.Trouble(), task, text)
        case events.PlaceChanged(place, why):
            hosts.changed(draft, place, why)
        case events.PullRequestSeen(url, pull, not_before):
            following.seen(draft, url, pull, not_before)
        case events.PullRequestNotSeen(url, trouble, not_before):
            following.not_seen(draft, url, trouble, not_before)
        case events.PullRequestQuiet(url):
            following.stop(draft, url)
        case events.FeedbackDue():
            feedback.send_unasked(draft, event.url, event.feedback)
        case events.Woke():
            hosts.woke(draft)
        case events.Tick():
            supervision.tick(draft)
            hosts.tick(draft)


def _asked(draft: Draft, event: events.Asked) -> str | None:
    """The reply, or None where a job gives it."""
    request = event.request
    match request:
        case requests.Start():
            return graph_edits.start(draft, request)
        case requests.Add(task):
            return graph_edits.add(draft, task)
        case requests.Edit(task):
            return graph_edits.edit(draft, task)
        case requests.EditChecks():
            return corrections.edit_checks(draft, request)
        case requests.Drop():
            corrections.drop(draft, event.id, request)
        case requests.Try():
            trials.begin(draft, event.id, request)
        case requests.EndTry(trial):
            trials.end(draft, event.id, trial)
        case requests.Approve() | requests.Reject() | requests.Answer():
            return rulings.rule(draft, event, request)
        case requests.Send():
            return operator_commands.send(draft, request)
        case requests.Retry():
            return operator_commands.retry(draft, event.id, request)
        case requests.Skip():
            return operator_commands.skip(draft, request)
        case requests.Stop(task):
            return operator_commands.stop(draft, event.id, task)
        case requests.Shell(task):
            draft.add_job(lanes.WorkerLane(draft.run.progress[task].worker or ""), jobs.OpenShell(), event.id)
        case requests.Slots(count):
            return operator_commands.set_slots(draft, count)
        case requests.Ahead(count):
            return operator_commands.set_ahead(draft, count)
        case requests.Pause():
            return operator_commands.pause(draft)
        case requests.Resume():
            return operator_commands.resume(draft, request)
        case requests.Abort():
            operator_commands.abort(draft, event.id)
        case requests.Land():
            landing.land(draft, event.id, request)
        case requests.Sync():
            landing.sync(draft, event.id, request)
        case requests.Withdraw(earlier):
            return landing.withdraw(draft, earlier)
        case requests.Revert(task):
            landing.revert(draft, event.id, task)
        case requests.Revoke(rule):
            return allowing.revoke(draft, rule)
        case requests.Follow(url, pull, not_before):
            following.asked_about(draft, url, pull, not_before)
            return ""
        case requests.SendFeedback():
            return feedback.send(draft, request.url, request.feedback)
        case requests.Clean(force):
            trials.sweep(draft)
            landing.clean(draft, event.id, force)
    return None


def _collided(draft: Draft, collisions: tuple[Collision, ...]) -> None:
    for collision in collisions:
        if collision not in draft.run.head.collisions:
            draft.log(log.CollisionSeen(collision.tasks, collision.paths))
    draft.set_head(collisions=collisions)


def _set_state(draft: Draft) -> None:
    run = draft.run
    # A collision may name a task of another run, whose end the engine's next look will show.
    live = (
        collision
        for collision in run.head.collisions
        if all(run.progress[id].state in UNDER_WAY for id in collision.tasks if id in run.progress)
    )
    draft.set_head(collisions=tuple(live))
    state, reason = _state(draft)
    if state in FINISHED and run.head.untidy and not run.jobs:
        draft.set_head(untidy=False)
        draft.add_job(lanes.INTEGRATION, jobs.Tidy())
        state, reason = _state(draft)
    if (state, reason) != (run.state, run.head.reason):
        ended = (run.head.ended or draft.now) if state in FINISHED else None
        draft.set_head(state=state, reason=reason, ended=ended)
        draft.log(log.RunChanged(state), text=reason)


def _state(draft: Draft) -> tuple[RunState, str]:
    run, head = draft.run, draft.run.head
    if head.aborted:
        return "aborted", ""
    if head.started is None:
        return "proposed", ""
    if run.is_session:
        return sessions.state(draft), ""
    holders = _workers_under_way(run)
    if not holders and not run.proposals and all(p.state in FINISHED_STATES for p in run.progress.values()):
        # A `clean` that waits behind the last jobs must find the run finished, or it would leave most of it.
        is_busy = any(not isinstance(job.work, jobs.Clean) for job in run.jobs.values())
        if is_busy and head.state not in FINISHED:
            return "running", ""
        return "landed" if head.landed and head.landed == head.tip else "complete", ""
    if head.paused:
        return "paused", "by the operator" if head.tip else "the integration branch could not be made"
    # The early worktree of a task that has started has that task's own jobs queued behind it.
    has_jobs = any(not isinstance(job.work, jobs.PrepareEarly) for job in run.jobs.values())
    if has_jobs and head.state not in ("deadlocked", "paused") and not _only_delivering(run):
        return "running", ""
    asked = {decision.task for decision in run.decisions.values()}
    asked |= {worker.task for worker in permissions.asking(run)}  # Several may share one decision.
    # Where a checker waits for a slot, the tasks that hold its agent's slots say what the state is.
    asked |= {checker.task for checker in quotas.waiting_checkers(run) if quotas.lacks_slot(run, checker)}
    if any(not worker.reserved and worker.task not in asked for worker in holders):
        return "running", ""
    if run.proposals or any(not worker.reserved for worker in holders) or gating.held_by_outage(run):
        return "waiting", ""
    if any(decision.kind == "orphaned" for decision in run.decisions.values()):
        return "waiting", ""
    if head.tip is None or any(isinstance(job.work, jobs.ReadLines) for job in run.jobs.values()):
        return "running", ""
    if low_disk(run):
        return "paused", "the disk is nearly full"
    if spent := over_budget(run):
        return "paused", spent
    if selection_is_finished(run):
        return "paused", "the selected tasks are finished"
    moment = board(run, draft.now)
    if 0 in moment.room.values() and scheduler(run).ready(replace(moment, room={})):
        return "running", "waits for an agent's quota"
    stuck = [id for id, progress in run.progress.items() if progress.state in STUCK]
    return "deadlocked", scheduler(run).deadlock(moment) or f"{listing(stuck)} cannot go on"


def _workers_under_way(run: Run) -> list[Worker]:
    """The workers of the tasks that are under way, but for those that can only wait for another task."""

    def waits_for_another(task: str) -> bool:
        progress = run.progress[task]
        if progress.state == "review":
            return bool(progress.orphaned_by) and task not in run.decisions
        is_held = progress.state == "approved" and isinstance(ahead.wait_of(run, task), waits.Beneath)
        return progress.waits_out_outage or (is_held and task not in run.decisions)

    makers = (worker for worker in run.workers.values() if not (worker.checker or worker.retired))
    slotless = [worker for worker in makers if run.progress[worker.task].gave_up_slot]
    return [worker for worker in (*run.slot_holders(), *slotless) if not waits_for_another(worker.task)]


def _only_delivering(run: Run) -> bool:
    """Whether the jobs that are left cannot move any task."""
    return run.state == "waiting" and all(
        isinstance(job.work, jobs.Deliver | jobs.HoldLocks | jobs.PrepareEarly) or job.in_lane == lanes.TRIALS
        for job in run.jobs.values()
    )
