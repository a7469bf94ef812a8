"""Answering an agent's request to run a command: by a rule, or by the operator's ruling."""

from dagmux.agents.activity import AsksToRun
from dagmux.base.text import listing, one_line
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.query import permissions
from dagmux.run.rules import workers
from dagmux.run.state import Worker


def allow_by_rule(draft: Draft, worker: Worker, asked: AsksToRun, request: str) -> bool:
    """Say yes to the request if a rule allows it, and return whether one did."""
    allowed = permissions.allowing(draft.run, worker.task, asked)
    if allowed:
        draft.log(log.CommandAllowed(one_line(asked.command, 2000), *allowed), worker.task)
        workers.send_message(draft, worker.id, "permission", "", request)
    return allowed is not None


def allow_waiting(draft: Draft) -> None:
    """Answer the open requests that the rules now allow."""
    for worker in permissions.asking(draft.run):
        asked = worker.substate
        if isinstance(asked, AsksToRun) and allow_by_rule(draft, worker, asked, worker.permission):
            workers.set_activity(draft, worker.id, "working")


def rule(draft: Draft, worker: Worker, yes: bool, text: str) -> str:
    """Give the operator's ruling to every worker that asks the same."""
    asking = permissions.asking_the_same(draft.run, worker)
    for one in asking:
        workers.send_message(draft, one.id, "permission", text, one.permission, yes)
        workers.set_activity(draft, one.id, "working")
    whom = f" for {listing([one.task for one in asking], 10)}" if len(asking) > 1 else ""
    return f"{'Allowed' if yes else 'Denied'}{whom}: {worker.detail}"


def allow_always(draft: Draft, worker: Worker, text: str) -> str:
    head, new = draft.run.head, permissions.rule_for(worker)
    rule(draft, worker, True, text)
    revoked = tuple(other for other in head.revoked if other != new)
    draft.set_head(allowed=tuple(dict.fromkeys((*head.allowed, new))), revoked=revoked)
    reply = f"Allowed for every worker, for the rest of the run: {new}"
    draft.log(log.Notice(), worker.task, one_line(reply, 400))
    allow_waiting(draft)
    return reply


def revoke(draft: Draft, rule: str) -> str:
    head = draft.run.head
    sources = {one.by for one in permissions.listed(draft.run) if one.rule == rule}
    draft.set_head(allowed=tuple(other for other in head.allowed if other != rule))
    if sources != {"operator"}:
        draft.set_head(revoked=(*head.revoked, rule))
    reply = f"Revoked for the rest of the run: {rule}"
    draft.log(log.Notice(), text=one_line(reply, 400))
    lines = [reply, *(f"`{other}` still allows it." for other in permissions.still_allowing(draft.run, rule))]
    if "config" in sources:
        lines.append("It stays in your permissions.allow for other runs.")
    return "\n".join(lines)
