"""Asking GitHub about a run's pull requests now, with the caller's own `gh` login."""

import time
from collections.abc import Callable
from pathlib import Path

from dagmux.errors import Refused
from dagmux.github import feedback, pulls
from dagmux.github.gh import Gh, RateLimited
from dagmux.github.model import PullRequest
from dagmux.run import requests
from dagmux.run.query import pull_requests
from dagmux.run.state import Run

Ask = Callable[[requests.AnyRequest], str]


def look(run: Run, ask: Ask, wanted: str | None) -> dict[str, PullRequest]:
    """The pull requests with their full texts. The run keeps what is seen, and follows them from then on."""
    found = {}
    for url in pull_requests.known(run, wanted):
        record = pull_requests.record(run, url)
        if record.trouble and record.not_before > time.time():  # GitHub may ban whoever asks on regardless.
            raise RateLimited(record.not_before)
        if record.seen and record.seen.state == "merged":
            found[url] = record.seen
        else:
            found[url], not_before = pulls.look(Gh(Path(run.setup.root)), url)
            ask(requests.Follow(url, found[url].shortened(), not_before))
    return found


def send_feedback(run: Run, ask: Ask, seen: dict[str, PullRequest], part: pull_requests.Part) -> str:
    """Send the agent this part of what was seen, with the checks' logs. Returns the engine's replies."""
    chosen = {url: pull_requests.items(run, url, pull, part) for url, pull in seen.items()}
    if not any(map(any, chosen.values())):
        if part == "new" and any(
            pull.state == "open" and (pull.failed or pull.comments) for pull in seen.values()
        ):
            hint = "`dagmux pr --send checks` or `--send comments` sends them again."
            raise Refused("Every failed check and unresolved comment has been sent already.", hint)
        states = "; ".join(map(pull_requests.describe, seen.values()))
        raise Refused(f"There is nothing of that to send: {states}.")
    gh = Gh(Path(run.setup.root))
    return "\n".join(
        ask(requests.SendFeedback(url, feedback.gather(gh, url, *items)))
        for url, items in chosen.items()
        if any(items)
    )
