"""One queue of decisions across several runs."""

from collections.abc import Iterable
from typing import NamedTuple

from dagmux.run.state import Decision
from dagmux_tui.live.run import LiveRun


class Waiting(NamedTuple):
    live: LiveRun
    decision: Decision

    @property
    def key(self) -> str:
        return f"{self.live.key} {self.decision.id}"


def queue_of(runs: Iterable[LiveRun]) -> list[Waiting]:
    """The open decisions, in the order of `Run.queue`, without those whose answer is on its way."""
    waiting = (Waiting(live, decision) for live in runs for decision in live.sender.queue(live.run))
    return sorted(waiting, key=lambda one: one.live.run.place_in_queue(one.decision))
