"""What follows from an agent's state: reminders, rate limits, usage, and what falls due with time."""

from msgspec.structs import replace

from dagmux.run import markers, reports, workers
from dagmux.run.board import DAY
from dagmux.run.draft import Draft
from dagmux.run.state import Usage, Worker
from dagmux.text import duration, one_line

UNDELIVERED_AFTER = 60
"""Seconds after which a message that the worker has not confirmed is shown as undelivered."""

REMINDER = (
    "You have stopped without a report. If the task is finished, run `dagmux worker done -m SUMMARY`. "
    "If you need the operator, use `dagmux worker ask` or `dagmux worker blocked`. Otherwise carry on."
)
CHECKER_REMINDER = "You have stopped without a verdict. Run `dagmux worker verdict pass|fail -m WHY`."


def observed(draft: Draft, worker: Worker, request: str, report: reports.Observed) -> None:
    if report.launch not in (None, worker.launch) or not worker.alive:
        return
    if report.conversation and report.conversation != worker.conversation:
        worker = draft.set_worker(worker.id, conversation=report.conversation, usage=Usage())
    if report.usage and report.usage != worker.usage:
        _spend(draft, worker, report.usage)
    activity = report.activity
    if activity in (None, "dead") or (
        (activity, report.detail) == (worker.activity, worker.detail) and not report.relay
    ):
        return
    if activity == "limited" and worker.activity == "limited":
        return
    workers.set_activity(
        draft, worker.id, activity, report.detail, permission=request if report.relay else ""
    )
    if activity != worker.activity and {activity, worker.activity} - {"starting", "working"}:
        draft.log("activity", one_line(f"{activity} {report.detail}"), worker.task, activity=activity)
    if activity == "limited":
        _limited(draft, worker, report.resets_at)
    elif activity == "idle":
        draft.set_worker(worker.id, limit_tries=0, resumes_at=None)
        if (
            not markers.obey(draft, worker, report.final)
            and owes_report(draft, worker)
            and not worker.reminded
        ):
            draft.set_worker(worker.id, reminded=True)
            workers.tell(draft, worker.id, "notice", CHECKER_REMINDER if worker.checker else REMINDER)


def locked(draft: Draft, worker: Worker, report: reports.Lock) -> None:
    words = {
        "waiting": f"waits for lock {report.name}, held by {report.holder}",
        "holding": f"holds lock {report.name}",
        "released": f"released lock {report.name}",
        "killed": f"was killed at lock {report.name}",
        "deadlock": f"would deadlock at lock {report.name}",
    }
    data = {key: getattr(report, key) for key in ("name", "phase", "command", "holder", "waited", "seconds")}
    draft.log("lock", one_line(f"{words[report.phase]}: {report.command}"), worker.task, **data)


def owes_report(draft: Draft, worker: Worker) -> bool:
    """Whether the worker has no reason to be idle: it is at work, and awaits nothing."""
    run, progress = draft.run, draft.run.progress[worker.task]
    return (
        progress.state == ("checking" if worker.checker else "running")
        and not progress.questions
        and not draft.jobs_in(worker.id)
        and not any(proposal.worker == worker.id for proposal in run.proposals.values())
        and not any(message.worker == worker.id for message in run.messages.values())
    )


def try_again(draft: Draft, worker: Worker) -> None:
    """Have a rate-limited agent go on. This spends no rework round."""
    cap = draft.run.config.agent_config(worker.agent or "").limit_tries
    draft.log("notice", f"trying again after the rate limit ({worker.limit_tries + 1} of {cap})", worker.task)
    workers.set_activity(draft, worker.id, "idle", resumes_at=None, limit_tries=worker.limit_tries + 1)
    workers.put_to_work(draft, worker.id, "notice", "The rate limit should be over. Carry on with your task.")


def tick(draft: Draft) -> None:
    run, now = draft.run, draft.now
    for worker in list(run.workers.values()):
        progress = run.progress[worker.task]
        if worker.activity == "limited" and worker.resumes_at and worker.resumes_at <= now:
            try_again(draft, worker)
        if (
            progress.state == "running"
            and progress.deadline
            and progress.deadline <= now
            and not progress.overdue
        ):
            draft.set_progress(worker.task, overdue=True)
    for message in list(run.messages.values()):
        if not message.late and message.sent + UNDELIVERED_AFTER <= now:
            draft.put("messages", message.id, replace(message, late=True))
            draft.touched[message.task] = None
    if run.head.limits or run.head.starts:
        limits = {agent: until for agent, until in run.head.limits.items() if until > now}
        starts = {
            agent: tuple(at for at in times if at > now - DAY) for agent, times in run.head.starts.items()
        }
        draft.set_head(limits=limits, starts=starts)


def _limited(draft: Draft, worker: Worker, resets_at: float | None) -> None:
    config = draft.run.config.agent_config(worker.agent or "")
    until = resets_at if resets_at and resets_at > draft.now else draft.now + config.limit_minutes * 60
    draft.set_head(limits=draft.run.head.limits | {worker.agent or "": until})
    draft.set_worker(worker.id, resumes_at=until if worker.limit_tries < config.limit_tries else None)
    draft.log("notice", f"{worker.agent} is rate-limited for {duration(until - draft.now)}", worker.task)


def _spend(draft: Draft, worker: Worker, total: Usage) -> None:
    """Charge what the conversation has spent since its last report to the task that it has now."""
    cost = None if total.cost is None else max(0.0, total.cost - (worker.usage.cost or 0))
    more = Usage(max(0, total.tokens - worker.usage.tokens), cost)
    usage, agent = draft.run.progress[worker.task].usage, worker.agent or ""
    draft.set_worker(worker.id, usage=total)
    draft.set_progress(worker.task, usage=usage | {agent: usage.get(agent, Usage()) + more})
    budget = draft.run.config.budget
    draft.stirred |= bool(budget.tokens or budget.cost)
