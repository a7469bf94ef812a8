"""Keeping what GitHub shows of a run's pull requests, and saying what is news."""

from collections.abc import Mapping

from msgspec.structs import replace

from dagmux.github.model import PullRequest
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.followed import Followed
from dagmux.run.query import pull_requests
from dagmux.run.state import FINISHED


def store(draft: Draft, url: str, record: Followed) -> None:
    was_followed = bool(pull_requests.followed(draft.run))
    draft.set_head(followed=draft.run.head.followed | {url: record})
    if was_followed and not pull_requests.followed(draft.run) and draft.run.state in FINISHED:
        draft.set_head(untidy=True)  # The run has kept the operator's environment for `gh` until now.


def proposed(draft: Draft, tasks: Mapping[str, tuple[str, ...]]) -> None:
    """The run has pushed these tasks' work to these pull requests."""
    for url, ids in tasks.items():
        store(draft, url, replace(pull_requests.record(draft.run, url), tasks=ids, wanted_at=draft.now))


def seen(draft: Draft, url: str, pull: PullRequest, not_before: float) -> None:
    before = pull_requests.record(draft.run, url)
    changed = before.changed if pull == before.seen else draft.now
    store(draft, url, replace(before, seen=pull, changed=changed, trouble="", not_before=not_before))
    old = before.seen or PullRequest("open")
    is_alarming = pull.state != old.state or (pull.state == "open" and bool(_ids(pull) - _ids(old)))
    if is_alarming or (pull.checks, pull.review, pull.conflicts) != (old.checks, old.review, old.conflicts):
        text = pull_requests.describe(pull)
        if pull_requests.can_close(draft.run):
            text += f"; `dagmux close {draft.run.name}` closes the session"
        draft.log(log.PullRequestChanged(url, pull.state, pull.checks, is_alarming), text=text)


def asked_about(draft: Draft, url: str, pull: PullRequest, not_before: float) -> None:
    seen(draft, url, pull, not_before)
    store(draft, url, replace(pull_requests.record(draft.run, url), wanted_at=draft.now))


def not_seen(draft: Draft, url: str, trouble: str, not_before: float) -> None:
    before = pull_requests.record(draft.run, url)
    store(draft, url, replace(before, trouble=trouble, not_before=not_before))
    if not before.trouble:
        draft.log(log.Trouble(), text=f"pull request {pull_requests.number(url)} cannot be read: {trouble}")


def stop(draft: Draft, url: str) -> None:
    store(draft, url, replace(pull_requests.record(draft.run, url), wanted_at=0))


def _ids(pull: PullRequest) -> set[str]:
    return {check.id for check in pull.failed} | {comment.id for comment in pull.comments}
