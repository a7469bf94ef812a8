"""Handing a pull request's failed checks and comments to an agent: a session's own, or that of a new task."""

from itertools import count

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.github.model import Feedback
from dagmux.plan.model import Task
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.handlers import graph_edits
from dagmux.run.query import pull_requests
from dagmux.run.rules import following, sessions

MOST_REMEMBERED = 1000
"""The ids of what was sent that a pull request keeps."""


def send(draft: Draft, url: str, feedback: Feedback) -> str:
    kinds = {"failed check": feedback.checks, "comment": feedback.comments}
    what = " and ".join(counted(len(ids), kind) for kind, ids in kinds.items() if ids)
    record = pull_requests.record(draft.run, url)
    if draft.run.is_session:
        sessions.tell(draft, feedback.text)
        reply = f"Sent {what} to `{draft.run.name}`."
    else:
        task = _fix(draft, url, feedback)
        graph_edits.add(draft, task)
        record = replace(record, fixes=(*record.fixes, task.id))
        reply = f"Added `{task.id}` for {what}. Once it has merged, `dagmux land --pr` pushes it."
    sent = tuple(dict.fromkeys((*record.sent, *feedback.checks, *feedback.comments)))
    following.store(draft, url, replace(record, sent=sent[-MOST_REMEMBERED:]))
    return reply


def send_unasked(draft: Draft, url: str, feedback: Feedback) -> None:
    """The run may have moved on while the logs were fetched, so this asks again what is due."""
    run, record = draft.run, pull_requests.record(draft.run, url)
    if not (record.seen and url in pull_requests.followed(run)):
        return
    checks, comments = pull_requests.due(run, url, record.seen)
    if not {*feedback.checks, *feedback.comments} <= {c.id for c in checks} | {c.id for c in comments}:
        return
    following.store(draft, url, replace(record, rounds=record.rounds + 1))
    reply = send(draft, url, feedback)
    draft.log(log.Notice(), text=f"Round {record.rounds + 1} of {run.config.pull_requests.rounds}: {reply}")


def _fix(draft: Draft, url: str, feedback: Feedback) -> Task:
    run, number, record = draft.run, pull_requests.number(url), pull_requests.record(draft.run, url)
    ids = (f"pr-{number}-fix-{round}" for round in count(1))
    own = [id for id in record.tasks if id not in record.fixes]
    return Task(
        next(id for id in ids if id not in run.tasks and id not in run.proposals),
        title=f"Address the feedback on pull request {number}",
        prompt=feedback.text,
        deps=pull_requests.open_fixes(run, url),
        amends=own[0] if len(own) == 1 and run.progress[own[0]].state == "merged" else None,
        allow_empty=True,
    )
