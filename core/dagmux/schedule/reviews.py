"""How long a plan takes when its reviews wait for an operator who looks in now and then.

The operator reads all that waits at each sitting. Rejections are drawn from a fixed seed, so a plan
always gets the same forecast.
"""

import math
import random
from bisect import insort
from collections.abc import Callable, Container, Sequence
from functools import partial
from heapq import heappop, heappush
from itertools import count
from statistics import fmean

from msgspec import Struct

from dagmux.base.text import duration
from dagmux.config.model import Config
from dagmux.plan.graph import dependents
from dagmux.plan.model import Task
from dagmux.schedule.claims import Claims
from dagmux.schedule.simulate import TOLERANCE, Simulator

REVIEW_MINUTES, REJECTED, REWORK = 2, 0.2, 0.4
"""The time for one review, the share of tasks that is rejected once, and the share of each that is redone."""
HOURLY = 60
PROPOSED_AHEAD = (1, 2, 4, 8, 16)
MOST_TRIALS, TASKS_IN_ALL_TRIALS = 20, 200
"""A forecast is the mean of several draws of the rejections. A large plan averages them out by itself."""


class Forecast(Struct, frozen=True):
    ahead: int
    minutes: float
    sittings: float
    """How often the operator finds something to review."""


class Gain(Struct, frozen=True):
    """A plan with and without working ahead, for an operator who looks in every `every` minutes."""

    every: float
    without: Forecast
    with_ahead: Forecast

    @property
    def ratio(self) -> float:
        return self.without.minutes / self.with_ahead.minutes if self.with_ahead.minutes else 1

    @property
    def is_worthwhile(self) -> bool:
        return self.ratio > 1 + TOLERANCE

    @property
    def how_often(self) -> str:
        if self.every == HOURLY:
            return "hourly"
        return f"every {duration(self.every * 60)}" if self.every else "all the time"

    def describe(self) -> str:
        before, after = (duration(round(one.minutes) * 60) for one in (self.without, self.with_ahead))
        if not self.is_worthwhile:
            return f"about {before} either way, if you look in {self.how_often}"
        return f"about {after} instead of {before}, if you look in {self.how_often}"


def gain(
    tasks: Sequence[Task], config: Config, slots: int, ahead: int | None = None, every: float = HOURLY
) -> Gain:
    """What `ahead` gains. With none given, this takes the least that gains about as much as more would."""
    simulator = Simulator(tasks, config)
    queue = simulator.queue(slots)
    trials = range(max(1, min(MOST_TRIALS, TASKS_IN_ALL_TRIALS // (len(queue) or 1))))

    def forecast(ahead: int) -> Forecast:
        played = [_Trial(simulator, config, queue, slots, ahead, every, seed).play() for seed in trials]
        minutes, sittings = (round(fmean(column), 1) for column in zip(*played, strict=True))
        return Forecast(ahead, minutes, sittings)

    if ahead is not None:
        return Gain(every, forecast(0), forecast(ahead))
    best = forecast(PROPOSED_AHEAD[-1])
    enough = (
        one for one in map(forecast, PROPOSED_AHEAD[:-1]) if one.minutes <= best.minutes * (1 + TOLERANCE)
    )
    return Gain(every, forecast(0), next(enough, best))


class _Trial:
    """One run of the plan by the engine's rules, in which checks, merges and restacks take no time."""

    def __init__(
        self,
        simulator: Simulator,
        config: Config,
        queue: Sequence[Task],
        slots: int,
        ahead: int,
        every: float,
        seed: int,
    ) -> None:
        self.forecaster, self.config = simulator.forecaster, config
        self.slots, self.ahead, self.every = slots, ahead, every
        self.tasks = {task.id: task for task in queue}
        self.rank = {id: position for position, id in enumerate(self.tasks)}
        self.dependents = dependents(queue)
        self.followed = {task.follows for task in queue}
        draw = random.Random(seed)
        self.to_reject = {id for id in sorted(self.tasks) if draw.random() < REJECTED}
        self.unmerged_needs = {id: self.tasks.keys() & task.needs for id, task in self.tasks.items()}
        self.unfinished_needs = {id: set(needs) for id, needs in self.unmerged_needs.items()}
        self.candidates = [id for id in self.tasks if not self.unmerged_needs[id]]
        """The pending tasks whose dependencies have all finished once, the most urgent first."""
        self.passes: dict[str, Container[str]] = {}
        self.claims = Claims(self.forecaster.territories, self.passes)
        self.room = dict(self.forecaster.caps)
        self.beneath: dict[str, set[str]] = {}
        """For each task that has started and not merged, the unmerged tasks that it is built on."""
        self.holders: set[str] = set()
        self.slotless: set[str] = set()
        self.finished: list[str] = []
        self.approved: set[str] = set()
        self.sent_back: list[str] = []
        self.to_review: list[str] = []
        self.is_operator_due = False
        self.now, self.sittings = 0.0, 0
        self.events: list[tuple[float, int, Callable[[], None]]] = []
        self.serial = count()

    def play(self) -> tuple[float, int]:
        """The minutes until the last task has merged, and the number of sittings."""
        self._dispatch()
        while self.events:
            self.now, _, happen = heappop(self.events)
            happen()
            self._dispatch()
        return self.now, self.sittings

    def _at(self, time: float, happen: Callable[[], None]) -> None:
        heappush(self.events, (time, next(self.serial), happen))

    def _dispatch(self) -> None:
        for id in sorted(self.holders.intersection(self.finished), key=self._place_in_stack):
            if len(self.slotless) < self.ahead and id not in self.followed:
                self.slotless.add(id)
                self._free_slot(id)
        while self.sent_back and len(self.holders) < self.slots:
            self._change_room(self.sent_back[0], -1)
            self._work(self.sent_back.pop(0), REWORK)
        able = (self.tasks[id] for id in self.candidates if self._can_start(id))
        for task in self.claims.admit(
            able, self.slots - len(self.holders), self.forecaster.agent_of, self.room
        ):
            self.candidates.remove(task.id)
            self.beneath[task.id] = self._stack(task.id)
            self._work(task.id, 1)

    def _place_in_stack(self, id: str) -> tuple[int, int]:
        return len(self.beneath[id]), self.finished.index(id)

    def _stack(self, id: str) -> set[str]:
        return {lower for need in self.unmerged_needs[id] for lower in (need, *self.beneath[need])}

    def _can_start(self, id: str) -> bool:
        if not (needs := self.unmerged_needs[id]):
            return True
        if not (self.tasks[id].may_start_ahead and needs <= self.slotless):
            return False
        self.passes[id] = stack = self._stack(id)
        return all(lower in self.finished and self.tasks[lower].may_be_built_on for lower in stack)

    def _work(self, id: str, share: float) -> None:
        self.holders.add(id)
        self._at(self.now + self.forecaster.minutes[id] * share, partial(self._finish, id))

    def _free_slot(self, id: str) -> None:
        if id in self.holders:
            self.holders.remove(id)
            self._change_room(id, +1)

    def _change_room(self, id: str, change: int) -> None:
        self.forecaster.change_room(self.tasks[id], self.room, change)

    def _finish(self, id: str) -> None:
        task = self.tasks[id]
        self.finished.append(id)
        self.claims.release(task)
        self.claims.take(task, locks=False)
        for later in self.dependents[id]:
            if id in self.unfinished_needs[later]:
                self.unfinished_needs[later].remove(id)
                if not self.unfinished_needs[later]:
                    insort(self.candidates, later, key=self.rank.__getitem__)
        if not (task.checkpoint or (task.review or self.config.review) == "human"):
            self._approve(id)
            return
        self.to_review.append(id)
        if not self.is_operator_due:
            self.is_operator_due = True
            self.sittings += 1
            arrival = math.ceil(self.now / self.every) * self.every if self.every else self.now
            self._at(arrival + REVIEW_MINUTES, self._decide)

    def _decide(self) -> None:
        id = min(self.to_review, key=self._place_in_stack)
        self.to_review.remove(id)
        if id not in self.to_reject:
            self._approve(id)
        else:
            self.to_reject.remove(id)
            self.finished.remove(id)
            if id in self.holders:
                self._work(id, REWORK)
            else:
                self.slotless.remove(id)
                self.sent_back.append(id)
        self.is_operator_due = bool(self.to_review)
        if self.to_review:
            self._at(self.now + REVIEW_MINUTES, self._decide)

    def _approve(self, id: str) -> None:
        self.approved.add(id)
        while ready := [one for one in self.approved if not self.beneath[one]]:
            for one in ready:
                self._merge(one)

    def _merge(self, id: str) -> None:
        self.approved.remove(id)
        self.finished.remove(id)
        self.slotless.discard(id)
        self._free_slot(id)
        self.claims.release(self.tasks[id])
        del self.beneath[id]
        for lower in self.beneath.values():
            lower.discard(id)
        for later in self.dependents[id]:
            self.unmerged_needs[later].discard(id)
