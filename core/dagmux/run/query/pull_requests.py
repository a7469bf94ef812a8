"""How a run's pull requests stand, which of them are followed, and what feedback is still to be sent."""

from typing import Any, Literal, NamedTuple

from dagmux.base.columns import counted
from dagmux.base.text import duration, listing
from dagmux.errors import Invalid, Refused
from dagmux.github.model import Comment, FailedCheck, PullRequest
from dagmux.plan.model import FINISHED_STATES
from dagmux.run.followed import Followed
from dagmux.run.query import sessions
from dagmux.run.state import FINISHED, Run

Part = Literal["new", "checks", "comments"]
"""What to send: all that was not sent before, or all of one kind."""
QUIET_HOURS = 24
"""A finished run stops following a pull request that has not changed for this long."""


class Items(NamedTuple):
    checks: list[FailedCheck]
    comments: list[Comment]


def record(run: Run, url: str) -> Followed:
    return run.head.followed.get(url) or Followed()


def number(url: str) -> str:
    return url.rpartition("/")[2]


def known(run: Run, wanted: str | None = None) -> list[str]:
    """The addresses of the run's pull requests, or of the one with this number or address."""
    urls = run.head.pull_requests
    if not urls:
        raise Refused(f"`{run.name}` has no pull request.", "`dagmux land --pr` opens one.")
    if found := [url for url in urls if wanted in (None, url, number(url), f"#{number(url)}")]:
        return found
    raise Invalid(
        f"`{run.name}` has no pull request {wanted}.", f"It has: {listing([*map(number, urls)], 20)}."
    )


def followed(run: Run) -> list[str]:
    """The pull requests that the engine polls."""
    if not run.config.pull_requests.follow or run.is_set_aside or run.state in ("aborted", "closed"):
        return []
    records = ((url, record(run, url)) for url in run.head.pull_requests)
    return [url for url, one in records if one.is_open and (one.wanted_at or run.state not in FINISHED)]


def has_gone_quiet(run: Run, url: str, now: float) -> bool:
    one = record(run, url)
    return run.state in FINISHED and now > max(one.changed, one.wanted_at) + QUIET_HOURS * 3600


def of_task(run: Run, task: str) -> str | None:
    """The pull request that proposes the task's work: the first that was not closed unmerged."""
    urls = run.head.pull_requests
    if run.is_session:
        return next(reversed(urls), None)
    holding = [url for url in urls if task in record(run, url).tasks]
    kept = (url for url in holding if not (seen := record(run, url).seen) or seen.state != "closed")
    return next(kept, next(reversed(holding), None))


def as_json(run: Run, url: str, seen: PullRequest | None = None) -> dict[str, Any]:
    one = record(run, url)
    seen = seen or one.seen or PullRequest("open")
    return {
        "url": url,
        "state": seen.state,
        "checks": seen.checks,
        "failed": [{"name": check.name, "url": check.url} for check in seen.failed],
        "comments": [{"author": c.author, "place": c.place, "text": c.text} for c in seen.comments],
        "draft": seen.draft,
        "review": seen.review,
        "conflicts": seen.conflicts,
        "changed": one.changed or None,
        "trouble": one.trouble or None,
    }


def describe(pull: PullRequest) -> str:
    if pull.state != "open":
        return pull.state
    checks = {
        "failing": f"failing: {listing([check.name for check in pull.failed], 2)}",
        "pending": f"{counted(pull.pending, 'check')} running",
        "passing": "checks pass",
        None: "",
    }
    comments = counted(len(pull.comments), "unresolved comment") if pull.comments else ""
    conflicts = "conflicts with its base" if pull.conflicts else ""
    parts = ("draft" if pull.draft else "open", checks[pull.checks], comments, pull.review, conflicts)
    return ", ".join(filter(None, parts))


def in_a_word(pull: PullRequest) -> str:
    if pull.state != "open":
        return pull.state
    return "comments" if pull.comments and not pull.failed else pull.checks or "open"


def caveat(run: Run, url: str, now: float) -> str:
    """Why what is stored of the pull request may be out of date, or why its feedback waits."""
    one, settings = record(run, url), run.config.pull_requests
    if not one.is_open:
        return ""
    if one.not_before > now:
        return f"GitHub's rate limit: next look in {duration(one.not_before - now)}"
    if one.trouble:
        return one.trouble
    if url not in followed(run):
        return "not followed now"
    if settings.send and one.rounds:
        return f"sent unasked {one.rounds} of {counted(settings.rounds, 'time')}"
    return ""


def items(run: Run, url: str, pull: PullRequest | None, part: Part = "new") -> Items:
    if pull is None or pull.state != "open":
        return Items([], [])
    sent = record(run, url).sent if part == "new" else ()
    return Items(
        [check for check in pull.failed if part != "comments" and check.id not in sent],
        [comment for comment in pull.comments if part != "checks" and comment.id not in sent],
    )


def has_unsent(run: Run, url: str) -> bool:
    return any(items(run, url, record(run, url).seen))


def due(run: Run, url: str, pull: PullRequest) -> Items:
    """What `pull_requests.send` sends now. It waits for all checks, so that one round has every failure."""
    settings, one = run.config.pull_requests, record(run, url)
    if pull.pending or one.rounds >= settings.rounds or open_fixes(run, url) or why_no_agent(run):
        return Items([], [])
    checks, comments = items(run, url, pull)
    return Items(
        checks if "checks" in settings.send else [],
        [comment for comment in comments if comment.by_members and "comments" in settings.send],
    )


def open_fixes(run: Run, url: str) -> tuple[str, ...]:
    return tuple(id for id in record(run, url).fixes if run.progress[id].state not in FINISHED_STATES)


def why_no_agent(run: Run) -> Refused | None:
    """Why no agent can be given feedback now."""
    resume = f"`dagmux resume --run {run.name}`"
    if not run.is_session:
        if run.config.agent is None:
            return Refused(f"`{run.name}` has no agent.", f"Set `agent` in dagmux.toml, then run {resume}.")
        return None
    if (turn := sessions.turn(run)) in ("stopped", "closed") or not run.current_worker(run.name):
        return Refused(f"The session `{run.name}` is {turn}.", f"{resume} brings it back.")
    return None


def can_close(run: Run) -> bool:
    """Whether the session is to be offered for closing, since its latest pull request has merged."""
    url = of_task(run, run.name) if run.is_session and run.state != "closed" else None
    return bool(url and (seen := record(run, url).seen) and seen.state == "merged")
