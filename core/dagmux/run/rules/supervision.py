"""What follows from an agent's state: reminders, rate limits, usage, and what falls due with time."""

from msgspec.structs import replace

from dagmux.agents.activity import (
    Activity,
    AsksToRun,
    AtQuotaDialog,
    InBackground,
    Interrupted,
    Retrying,
    Unattended,
    describe,
)
from dagmux.base.text import one_line
from dagmux.run import from_v1, lanes, log, reports
from dagmux.run.draft import Draft
from dagmux.run.query import quotas
from dagmux.run.rules import allowing, gsd_markers, rate_limits, sessions, workers
from dagmux.run.state import Message, Usage, Worker

UNDELIVERED_AFTER = 60
"""Seconds after which a message that the worker has not confirmed is shown as undelivered."""
IDLE_SECONDS = 10
NEW_WORK = ("rework", "assignment", "plan")

REMINDER = (
    "You have stopped without a report. If the task is finished, run `dagmux worker done -m SUMMARY`. "
    "If you need the operator, use `dagmux worker ask` or `dagmux worker blocked`. Otherwise carry on."
)
CHECKER_REMINDER = "You have stopped without a verdict. Run `dagmux worker verdict pass|fail -m WHY`."


def observed(draft: Draft, worker: Worker, request: str, report: reports.Observed) -> None:
    if report.launch not in (None, worker.launch) or not worker.alive:
        return
    if report.if_since not in (None, worker.since):
        return
    if report.conversation and report.conversation != worker.conversation:
        usage = Usage() if worker.conversation else worker.usage
        worker = draft.set_worker(worker.id, conversation=report.conversation, usage=usage)
    if report.usage:
        _spend(draft, worker, report.usage)
    if report.activity and report.activity != "dead":
        _change(draft, worker, report.activity, report, request if report.relay else "")
    if report.paused:
        draft.set_progress(worker.task, reported=draft.now)
        draft.needs_dispatch = True
    if said := one_line(report.final, log.LONGEST_TURN):
        draft.log(log.Said(), worker.task, said)
    if draft.run.is_session:
        sessions.activity_changed(draft, worker)
        return
    # Last words from before a message that is still unread say nothing of the work that it asks for.
    if report.final and not any(message.kind in NEW_WORK for message in _unread(draft, worker)):
        gsd_markers.apply(draft, draft.run.workers[worker.id], report.final)
    if report.activity == "idle":
        _remind(draft, draft.run.workers[worker.id])


def locked(draft: Draft, worker: Worker, report: reports.Lock) -> None:
    event = log.LockChanged(
        report.name, report.phase, report.command, report.holder, report.waited, report.seconds
    )
    draft.log(event, worker.task)
    if worker.interactive and worker.alive and rate_limits.is_at_work(draft, worker):
        _report_command_end(draft, worker, report)


def owes_report(draft: Draft, worker: Worker) -> bool:
    """Whether the worker has no reason to be idle: it is at work, and awaits nothing."""
    return (
        rate_limits.is_at_work(draft, worker)
        and not draft.run.is_session
        and not isinstance(worker.substate, InBackground)
        and not draft.run.progress[worker.task].questions
        and not draft.jobs_in(lanes.WorkerLane(worker.id))
        and not any(proposal.worker == worker.id for proposal in draft.run.proposals.values())
        and not _unread(draft, worker)
    )


def tick(draft: Draft) -> None:
    run, now = draft.run, draft.now
    for worker in list(run.workers.values()):
        progress = run.progress[worker.task]
        if worker.activity == "limited" and worker.resumes_at and worker.resumes_at <= now:
            rate_limits.expire(draft, worker)
        # A server in the background never ends, and so would never wake the agent.
        if (
            isinstance(worker.substate, InBackground)
            and worker.since + run.config.silence_minutes * 60 <= now
        ):
            workers.set_activity(draft, worker.id, "idle", worker.detail)
        # The worker may have gone idle for a reason that has passed since.
        if worker.activity == "idle" and worker.since + IDLE_SECONDS <= now:
            _remind(draft, worker)
        if worker.dismissed and worker.dismissed + run.config.silence_minutes * 60 <= now:
            draft.set_worker(worker.id, dismissed=None)
        is_late = progress.deadline and progress.deadline <= now and not progress.overdue
        if is_late and not worker.retired and rate_limits.is_at_work(draft, worker):
            draft.set_progress(worker.task, overdue=True)
    for message in list(run.messages.values()):
        if message.kind == "permission" and message.sent + UNDELIVERED_AFTER <= now:
            draft.put("messages", message.id, None)  # The dialog was answered in the pane.
        elif not message.late and message.sent + UNDELIVERED_AFTER <= now:
            draft.put("messages", message.id, replace(message, late=True))
            draft.touched[message.task] = None
    if run.head.limits or run.head.starts:
        limited = {agent: until for agent, until in draft.run.head.limits.items() if until > now}
        draft.set_head(limits=limited, starts=quotas.shared_starts([run], now))


def _change(draft: Draft, worker: Worker, activity: Activity, report: reports.Observed, request: str) -> None:
    substate = report.substate or from_v1.substate(activity, report.detail)
    detail = report.detail
    if activity == "permission" and request and report.command:
        substate = AsksToRun(report.command, report.leaves_sandbox)
        if allowing.allow_by_rule(draft, worker, substate, request):
            activity, substate, detail, request = "working", None, "", ""
    if substate:
        detail = describe(substate)
    if (activity, detail, request) == (worker.activity, worker.detail, worker.permission):
        return
    if activity == worker.activity == "limited" and not isinstance(worker.substate, Retrying):
        if isinstance(substate, AtQuotaDialog):  # A hook told of the limit before the dialog opened.
            draft.set_worker(worker.id, substate=substate, detail=detail)
        return
    workers.set_activity(draft, worker.id, activity, detail, substate=substate, permission=request)
    if activity != worker.activity and {activity, worker.activity} - {"starting", "working"}:
        draft.log(log.ActivityChanged(activity), worker.task, detail)
    if activity == "limited":
        rate_limits.begin(draft, draft.run.workers[worker.id], report.resets_at)
    elif worker.activity == "limited":
        rate_limits.end(draft, worker)
    if activity == "idle":
        draft.set_worker(worker.id, limit_tries=0)


def _remind(draft: Draft, worker: Worker) -> None:
    """Once; after that it is the operator's turn. One that a person interrupted is theirs at once."""
    if not worker.reminded and owes_report(draft, worker):
        draft.set_worker(worker.id, reminded=True)
        if worker.substate != Interrupted():
            workers.send_message(draft, worker.id, "notice", CHECKER_REMINDER if worker.checker else REMINDER)


def _unread(draft: Draft, worker: Worker) -> list[Message]:
    return [m for m in draft.run.messages.values() if m.worker == worker.id and m.kind != "permission"]


def _report_command_end(draft: Draft, worker: Worker, report: reports.Lock) -> None:
    """An agent's shell tool may have given up on a locked command, and then the agent cannot know."""
    unattended = worker.activity == "idle" or worker.substate == Unattended()
    command = f"Your command `{one_line(report.command)}`"
    if report.phase == "released" and unattended:
        text = f"{command} has ended, with exit code {report.exit}. Carry on."
    elif report.phase == "killed" and worker.substate != Interrupted():
        when = "before it had its lock, so it never ran" if report.waited >= report.seconds else "as it ran"
        text = f"{command} was killed {when}. If your shell tool timed out, run it again with more time."
    else:
        return
    # A command with several locks reports each of them.
    if not any(message.text == text for message in _unread(draft, worker)):
        workers.send_message(draft, worker.id, "notice", text)


def _spend(draft: Draft, worker: Worker, told: Usage) -> None:
    """Charge what the conversation has spent since its last report to the task that it has now.

    Tokens and cost may come in separate reports, so neither ever goes down.
    """
    known = worker.usage
    cost = None if told.cost is None else max(0.0, told.cost - (known.cost or 0))
    more = Usage(max(0, told.tokens - known.tokens), cost)
    if not (more.tokens or more.cost):
        return
    usage, agent = draft.run.progress[worker.task].usage, worker.agent or ""
    draft.set_worker(worker.id, usage=known + more)
    draft.set_progress(worker.task, usage=usage | {agent: usage.get(agent, Usage()) + more})
    if more.tokens and worker.activity == "working":  # The model has answered, so the limit is over.
        draft.set_worker(worker.id, limit_tries=0)
    budget = draft.run.config.budget
    if budget.tokens or budget.cost:
        draft.needs_dispatch = True
