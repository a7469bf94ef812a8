"""The requests, reports and outcomes that mean something else to a session than to a plan's run.

Each function says whether it has taken its event. The other handlers take the rest.
"""

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.errors import Refused
from dagmux.plan.model import STUCK
from dagmux.run import events, jobs, lanes, log, reports, requests
from dagmux.run.draft import Draft
from dagmux.run.handlers import operator_commands
from dagmux.run.requests import Reply
from dagmux.run.rules import session_landing, sessions, verification, workers


def handle(draft: Draft, event: events.Event) -> bool:
    match event:
        case events.Asked():
            return _asked(draft, event)
        case events.Reported():
            return _reported(draft, event)
        case events.Ended(job, outcome) if job in draft.run.jobs:
            return _ended(draft, draft.run.jobs[job], outcome)
    return False


def _asked(draft: Draft, event: events.Asked) -> bool:
    name, request, worker = draft.run.name, event.request, draft.run.current_worker(draft.run.name)
    if worker and worker.alive and event.facts.lost_launch == worker.launch:
        sessions.exited(draft, worker, None, "was lost")
    in_review = name in draft.run.decisions and draft.run.decisions[name].kind == "review"
    is_stuck, reply = draft.run.progress[name].state in STUCK, None
    match request:
        case requests.Land():
            session_landing.begin(draft, event.id, request)
        case requests.Sync():
            session_landing.sync(draft, event.id)
        case requests.Approve() if in_review and not event.facts.moved:
            verification.replace_message(draft, name, request.commit_message, event.facts.commit_message)
            _close_review(draft, "yes")
            session_landing.approve(draft, event.id)
        case requests.Reject() if in_review:
            _close_review(draft, "no")
            reply = session_landing.reject(draft, request.text)
        case requests.Retry() | requests.Reject() | requests.Answer() if is_stuck:
            reply = sessions.resume(draft)
            if worker and request.text:
                workers.send_message(draft, worker.id, "message", request.text)
        case requests.Withdraw(earlier) if session_landing.withdraw(draft, earlier):
            reply = "The landing is called off, and nothing has landed."
        case requests.Stop():
            reply = sessions.stop(draft, event.id)
        case requests.Close() | requests.Abort():
            reply = sessions.close(draft, event.id)
        case requests.Resume():
            kept = operator_commands.take_settings(draft, request)
            reply = "\n".join([*kept, sessions.resume(draft)])
        case requests.Rename():
            reply = _rename(draft, event.id, request)
        case _:
            return False
    if reply is not None:
        draft.replies[event.id] = Reply(reply)
    return True


def _close_review(draft: Draft, verdict: log.Verdict) -> None:
    draft.put("decisions", draft.run.name, None)
    draft.log(log.DecisionClosed(draft.run.name, "review", verdict), draft.run.name)


def _rename(draft: Draft, id: str, request: requests.Rename) -> str | None:
    run, name = draft.run, draft.run.name
    old = run.progress[name].branch
    above = [
        one.name
        for one in draft.others
        if one.setup.base == old and one.state not in ("landed", "aborted", "closed")
    ]
    if above and request.branch not in (None, old):
        hint = "Land or close that first, or rename only the title."
        raise Refused(f"{old} is the base of {listing(above)}, which could then no longer land.", hint)
    if request.title is not None:
        draft.set_graph([replace(run.tasks[name], title=one_line(request.title, len(request.title)))])
    if request.branch in (None, old):
        return f"Renamed `{name}`."
    worker = run.current_worker(name)
    lane = lanes.WorkerLane(worker.id) if worker else lanes.INTEGRATION
    draft.add_job(lane, jobs.RenameBranch(request.branch or ""), id)
    return None


def _reported(draft: Draft, event: events.Reported) -> bool:
    name, worker = draft.run.name, draft.run.workers.get(event.worker)
    if worker is None or worker.retired:
        return False
    match event.report:
        case reports.Done(summary, _, message):
            draft.set_progress(name, summary=summary or draft.run.progress[name].summary)
            verification.replace_message(draft, name, message)
            reply = "Noted as the message for the next landing, which the operator asks for."
        case reports.Blocked(text):
            sessions.end_turn(draft, text)
            reply = "The operator has been told."
        case reports.Plan(text):
            draft.add_job(lanes.INTEGRATION, jobs.OpenPlan(text, event.report.file, event.id))
            reply = "Handed in. A message will say whether the plan is valid."
        case reports.Split():
            raise Refused("A session has no pieces.", "Hand in a plan with `dagmux worker plan FILE`.")
        case _:
            return False
    draft.replies[event.id] = Reply(reply)
    return True


def _ended(draft: Draft, job: jobs.Job, outcome: jobs.Outcome) -> bool:
    name, reply = draft.run.name, None
    match job.work, outcome:
        case jobs.FindTarget(then_merge=False) | jobs.Check() | jobs.LandSession(), jobs.Failed():
            sessions.call_off_landing(draft, Reply(outcome.note, outcome.code, outcome.hint))
        case jobs.CatchUp(), jobs.Failed():
            draft.log(log.Trouble(), name, one_line(outcome.note, 400))
            reply = Reply(outcome.note, outcome.code, outcome.hint)
        case jobs.FindTarget() as work, jobs.TargetFound():
            session_landing.target_found(draft, job, work, outcome)
        case jobs.Check(), jobs.Checked():
            session_landing.checked(draft, outcome)
        case jobs.LandSession() as work, jobs.SessionLanded():
            session_landing.ended(draft, work, outcome)
        case jobs.CatchUp() as work, jobs.CaughtUp():
            reply = session_landing.caught_up(draft, work, outcome)
        case jobs.RenameBranch(branch), jobs.AtCommit():
            draft.set_progress(name, branch=branch)
            reply = Reply(f"The branch of `{name}` is now {branch}.")
        case jobs.OpenPlan(report=report), _:
            sessions.plan_opened(draft, report, outcome)
        case _:
            return False
    draft.put("jobs", job.id, None)
    draft.touched[name] = None
    if job.request and reply:
        draft.replies[job.request] = reply
    return True
