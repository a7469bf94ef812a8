"""Polling the pull requests of all runs. One thread does it, since GitHub asks for one request at a time."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.errors import DagmuxError
from dagmux.github import feedback, pulls
from dagmux.github.gh import Gh, RateLimited
from dagmux.github.model import PullRequest
from dagmux.repo import Repo
from dagmux.run import events
from dagmux.run.query import pull_requests
from dagmux.run.state import Run
from dagmux.storage import environment

MOST_WHILE_CHECKS_RUN, MOST = 3, 15
"""The longest pauses between two looks, as multiples of `pull_requests.poll_seconds`."""


class Turn(NamedTuple):
    due: float = 0
    multiple: int = 1
    prompted_by: object = None
    """A push, or a question of the operator's, changes this. The back-off then begins anew."""


def next_multiple(last: int, before: PullRequest | None, now: PullRequest | None) -> int:
    """The pause doubles with each look that fails or shows nothing new."""
    if now and now != before:
        return 1
    return min(last * 2, MOST_WHILE_CHECKS_RUN if now and now.pending else MOST)


class Poller:
    def __init__(
        self, repo: Repo, emit: Callable[[str, events.Event], None], clock: Callable[[], float] = time.time
    ) -> None:
        self._repo, self._emit, self._clock = repo, emit, clock
        self._turns: dict[tuple[str, str], Turn] = {}
        self._not_before = 0.0

    def poll(self, runs: Sequence[Run]) -> None:
        """Look at the one pull request that has been due for the longest, if any is."""
        now = self._clock()
        limits = (record.not_before for run in runs for record in run.head.followed.values())
        waiting = [(self._turn(run, url), run, url) for run in runs for url in pull_requests.followed(run)]
        if not waiting or now < max([self._not_before, *limits]):
            return
        turn, run, url = min(waiting, key=lambda one: one[0].due)
        if turn.due > now:
            return
        seen = None
        try:
            seen = self._look(run, url)
        finally:
            multiple = next_multiple(turn.multiple, pull_requests.record(run, url).seen, seen)
            due = self._clock() + multiple * run.config.pull_requests.poll_seconds
            self._turns[run.name, url] = Turn(due, multiple, turn.prompted_by)

    def _turn(self, run: Run, url: str) -> Turn:
        prompted_by = run.head.pushed, pull_requests.record(run, url).wanted_at
        turn = self._turns.get((run.name, url), Turn())
        return turn if turn.prompted_by == prompted_by else Turn(prompted_by=prompted_by)

    def _look(self, run: Run, url: str) -> PullRequest | None:
        record, seen = pull_requests.record(run, url), None
        gh = Gh(Path(run.setup.root), environment.load(self._repo.run(run.name).env))
        try:
            pull, self._not_before = pulls.look(gh, url)
            seen = pull.shortened()
            if (seen, "", self._not_before) != (record.seen, record.trouble, record.not_before):
                self._emit(run.name, events.PullRequestSeen(url, seen, self._not_before))
            if any(due := pull_requests.due(run, url, pull)):
                self._emit(run.name, events.FeedbackDue(url, feedback.gather(gh, url, *due)))
        except RateLimited as limit:
            self._not_before = limit.until
            self._emit(run.name, events.PullRequestNotSeen(url, limit.message, limit.until))
        except (DagmuxError, OSError) as error:
            if (trouble := one_line(str(error), 300)) != record.trouble:
                self._emit(run.name, events.PullRequestNotSeen(url, trouble))
        if seen in (None, record.seen) and pull_requests.has_gone_quiet(run, url, self._clock()):
            self._emit(run.name, events.PullRequestQuiet(url))
        return seen
