"""The operator's yes, no or answer to a decision."""

from dagmux.base.text import listing
from dagmux.errors import Refused
from dagmux.run import causes, log
from dagmux.run.draft import Draft
from dagmux.run.events import Asked
from dagmux.run.handlers import landing, operator_commands
from dagmux.run.kinds import MessageKind
from dagmux.run.query import ahead, placement
from dagmux.run.query.availability import attended_worker
from dagmux.run.query.scheduling import budgets_spent
from dagmux.run.requests import Answer, Approve, Land, Reject, Reply, Retry
from dagmux.run.rules import (
    allowing,
    hosts,
    judge_overrides,
    merge_queue,
    orphans,
    premerge,
    rate_limits,
    splits,
    verification,
    workers,
)
from dagmux.run.state import Decision

VERDICTS: dict[type, log.Verdict] = {Approve: "yes", Reject: "no", Answer: "answer"}


def rule(draft: Draft, event: Asked, ruling: Approve | Reject | Answer) -> str | None:
    decision = draft.run.decisions[ruling.id]
    id, kind = decision.id, decision.kind
    verdict = VERDICTS[type(ruling)]
    if isinstance(ruling, Approve) and ruling.commit_message:
        verification.replace_message(draft, id, ruling.commit_message, event.facts.commit_message)
    if kind == "review" and verdict == "yes" and event.facts.moved:
        verification.check(draft, id)
        words = "has changed since its checks, so it is checked again and comes back for review"
        draft.log(log.Notice(), id, words)
        draft.replies[event.id] = Reply(f"Not approved: `{id}` {words}.", Refused.exit_code)
        return None

    draft.put("decisions", id, None)
    draft.log(log.DecisionClosed(id, kind, verdict), decision.task)
    if id in draft.run.progress:
        progress = draft.run.progress[id]
        draft.set_progress(id, rulings=(*progress.rulings, ruling.text) if ruling.text else progress.rulings)
    if isinstance(ruling, Approve):
        return _yes(draft, event, decision, ruling)
    return _no(draft, event, decision, ruling)


def _yes(draft: Draft, event: Asked, decision: Decision, ruling: Approve) -> str | None:
    id, text = decision.id, ruling.text
    if ruling.always:
        return allowing.allow_always(draft, attended_worker(draft.run, id), text)
    if ruling.winners:
        return judge_overrides.overrule(draft, id, ruling.winners)
    match decision.kind:
        case "start" if isinstance(decision.why, causes.Budget):
            draft.set_head(budgets=budgets_spent(draft.run) + 1)
            return "Dispatch goes on, until the next multiple of the budget."
        case "start" if isinstance(decision.why, causes.LowDisk):
            draft.set_head(low_disk_accepted=True)
            return "Tasks start although the disk is low."
        case "start" if isinstance(decision.why, causes.NoBranch):
            operator_commands.unpause(draft)
            return f"Making {draft.run.integration} is tried again."
        case "start":
            return operator_commands.begin(draft)
        case "land":
            landing.land(draft, event.id, Land(decision.subject))
            return None
        case "split":
            return splits.accept(draft, id, event.facts.changed, text)
        case "review":
            verification.approve(draft, id)
            draft.set_progress(id, reviewed=draft.run.progress[id].commit)
            if lower := ahead.beneath(draft.run, id):
                return f"Approved `{id}`. It waits for {listing(lower, 10)} beneath it."
        case "orphaned":
            return orphans.move_to_tip(draft, id)
        case "plan":
            _rule_on_plan(draft, id, True, f"Your plan is approved. Implement it now. {text}")
        case "question":
            _answer(draft, id, text or "Approved.", True)
        case "failure":
            return operator_commands.recheck(draft, id)
        case "attention":
            return _rule_on_attention(draft, decision, True, text)
    return f"Approved `{id}`."


def _no(draft: Draft, event: Asked, decision: Decision, ruling: Reject | Answer) -> str | None:
    id, text = decision.id, ruling.text
    match decision.kind:
        case "start":
            operator_commands.abort(draft, event.id)
            return None
        case "split":
            return splits.reject(draft, id, text)
        case "review":
            draft.set_progress(id, reviewed=draft.run.progress[id].commit, update="", unresolved=None)
            verification.send_back(draft, id, "review", f"The operator rejected your work:\n{text}")
            if draft.run.tasks[id].run:
                return f"Rejected `{id}`. It is a command, with no agent to mend it, so retry or skip it."
            if higher := ahead.following(draft.run, id):
                return f"Rejected `{id}`. Its next version goes beneath {listing(higher, 10)}."
        case "orphaned":
            return orphans.start_afresh(draft, id, text)
        case "plan":
            _rule_on_plan(draft, id, False, f"Your plan is rejected. Revise it and hand it in again.\n{text}")
        case "question":
            _answer(draft, id, text, isinstance(ruling, Answer))
            return f"Answered `{id}`."
        case "failure":
            return operator_commands.retry(draft, event.id, Retry(id, text=text))
        case "attention":
            return _rule_on_attention(draft, decision, False, text)
    return f"Rejected `{id}`."


def _rule_on_plan(draft: Draft, task: str, approved: bool, text: str) -> None:
    progress = draft.run.progress[task]
    attempt = progress.attempt if approved else progress.attempt + 1
    feedback = (*progress.feedback, text.strip())
    draft.move(task, "send back", plan_approved=approved, plan_request="", attempt=attempt, feedback=feedback)
    if not approved:
        draft.log(log.SentBack("plan"), task)
    verification.restart_clock(draft, task)
    _reply(draft, task, "plan", text.strip(), progress.plan_request, approved)


def _answer(draft: Draft, task: str, text: str, ok: bool) -> None:
    progress = draft.run.progress[task]
    question, *rest = progress.questions
    exchange = f"You asked: {question.text}\nThe operator answered: {text}"
    draft.set_progress(task, questions=tuple(rest), feedback=(*progress.feedback, exchange))
    verification.restart_clock(draft, task)
    _reply(draft, task, "answer", text, question.request, ok, question.text)
    if progress.state == "review":
        verification.conclude(draft, task)


def _reply(
    draft: Draft, task: str, kind: MessageKind, text: str, request: str, ok: bool, question: str = ""
) -> None:
    progress = draft.run.progress[task]
    send = workers.send_work if progress.state == "running" else workers.send_message
    send(draft, progress.worker or "", kind, text, request, ok, question)


def _rule_on_attention(draft: Draft, decision: Decision, yes: bool, text: str) -> str:
    id = decision.id
    if isinstance(decision.why, causes.Kept) and (kept := placement.kept_worker(draft.run, id)):
        draft.set_worker(kept.id, kept="")
        if not yes:
            return f"{kept.place} stays until `dagmux clean`."
        workers.retire(draft, kept.id, remove=True)
        return f"dagmux tries again to save the work in {kept.place}."
    worker = attended_worker(draft.run, id)
    match decision.why, yes:
        case causes.Unreachable() | causes.Queued(), True:
            hosts.move(draft, worker, decision.summary)
            host = draft.run.tasks[id].host or "a host"
            if isinstance(decision.why, causes.Unreachable) and decision.why.is_pinned:
                return f"`{id}` starts again once {host} answers, or you take its `host` out of the plan."
            return f"`{id}` starts again from its last snapshot, as soon as {host} has room."
        case causes.Unreachable() | causes.Queued(), False:
            hosts.keep_waiting(draft, worker.place)
            return f"`{id}` goes on waiting for {worker.host}."
        case causes.Permission(), _:
            return allowing.rule(draft, worker, yes, text)
        case causes.Parked(), True:
            draft.set_progress(id, parked="")
            premerge.forget_results(draft)
            others = [task for task in merge_queue.end_outage(draft) if task != id]
            return f"`{id}` is back in the merge queue" + (f", with {listing(others)}." if others else ".")
        case causes.Parked(), False:
            verification.send_back(draft, id, "review", f"{decision.detail}\n\nThe operator says:\n{text}")
            return f"`{id}` goes back to its worker."
        case causes.Idle(), True if worker.checker:
            verification.verdict(draft, id, None, "The checker stopped without a verdict.")
            return f"`{id}` comes to you for review."
        case causes.Idle(), True:
            verification.finish(draft, id, text)
            return f"`{id}` is taken as done, and is checked."
        case causes.Limited(), True:
            rate_limits.try_again(draft, worker)
            return f"`{id}` tries again."
    verification.restart_clock(draft, id)
    if isinstance(decision.why, causes.Silent | causes.Unknown | causes.Undelivered | causes.Limited):
        draft.set_worker(worker.id, dismissed=draft.now)
    if text:
        workers.send_work(draft, worker.id, "message", text)
    return f"`{id}` goes on."
