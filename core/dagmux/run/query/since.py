"""This module sums up a run's events since the operator last looked at it."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.plan.model import STUCK
from dagmux.run.query import pull_requests
from dagmux.run.query.scheduling import spent
from dagmux.run.state import Run, Usage


class Look(Struct, frozen=True):
    time: float
    spent: Usage = Usage()


class News(NamedTuple):
    merged: list[str]
    waiting: list[str]
    failed: list[str]
    pull_requests: list[str]
    spent: Usage

    def facts(self, named: int) -> list[str]:
        """The news as phrases, each with this many names at most. It is empty where nothing has happened."""
        lists = {"merged": self.merged, "waiting for you": self.waiting, "failed": self.failed}
        facts = [
            f"{len(ids)} {what} ({listing(ids, named)})" if named else f"{len(ids)} {what}"
            for what, ids in lists.items()
            if ids
        ]
        if self.spent.cost and not named:
            facts.append(f"spent ${self.spent.cost:.2f}")
        elif self.spent.tokens or self.spent.cost:
            tokens = counted(self.spent.tokens, "token")
            facts.append(f"spent {tokens} (${self.spent.cost:.2f})" if self.spent.cost else f"spent {tokens}")
        return facts + self.pull_requests


def look_at(run: Run, now: float) -> Look:
    return Look(now, spent(run))


def news(looks: Iterable[tuple[Run, Look]]) -> News:
    """The news of these runs together, each since its own look."""
    found, usage = News([], [], [], [], Usage()), Usage()
    for run, look in looks:
        moved = [(id, one) for id, one in run.progress.items() if one.since > look.time]
        found.merged.extend(id for id, one in moved if one.state == "merged" and not run.tasks[id].done)
        found.failed.extend(id for id, one in moved if one.state in STUCK)
        found.waiting.extend(
            one.id for one in run.queue() if one.opened > look.time and one.kind != "failure"
        )
        found.pull_requests.extend(
            f"pull request {pull_requests.number(url)}: {pull_requests.describe(record.seen)}"
            for url, record in run.head.followed.items()
            if record.seen and record.changed > look.time
        )
        total = spent(run)
        cost = max(0.0, (total.cost or 0) - (look.spent.cost or 0))
        usage += Usage(max(0, total.tokens - look.spent.tokens), cost)
    return found._replace(spent=usage)
