"""When each task would run on its estimate, by the same rule that admits real tasks."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from dagmux.plan.graph import dependents
from dagmux.plan.model import Task
from dagmux.schedule.claims import AgentOf, Claims, Territories


class Span(NamedTuple):
    """When a task runs, in minutes from now."""

    id: str
    start: float
    end: float


class Forecaster(NamedTuple):
    """The inputs that all simulations of one graph share."""

    minutes: Mapping[str, float]
    territories: Territories
    agent_of: AgentOf | None = None
    caps: Mapping[str, int] = {}

    def schedule(self, queue: Sequence[Task], slots: int, running: Sequence[Task] = ()) -> list[Span]:
        """The schedule of `queue`, most urgent first, beside the tasks that are `running` already.

        A dependency on a task in neither counts as met.
        """
        tasks = [*running, *queue]
        rank = {task.id: position for position, task in enumerate(tasks)}
        waiting = dependents(tasks)
        unmet = [len(rank.keys() & task.needs) for task in tasks]
        able = [position for position in range(len(running), len(tasks)) if not unmet[position]]
        claims, room = Claims(self.territories), dict(self.caps)
        for task in running:
            claims.take(task)
            self.change_room(task, room, -1)

        spans: list[Span] = []
        ends: list[tuple[float, int]] = []
        now, started = 0.0, list(running)
        while True:
            for task in started:
                # Rounded, so that tasks which end together are seen to.
                spans.append(Span(task.id, now, round(now + self.minutes[task.id], 9)))
                heappush(ends, (spans[-1].end, rank[task.id]))
            started = claims.admit(map(tasks.__getitem__, able), slots - len(ends), self.agent_of, room)
            for task in started:
                del able[bisect_left(able, rank[task.id])]
            if started:
                continue
            if not ends:
                return spans
            now = ends[0][0]
            while ends and ends[0][0] == now:
                task = tasks[heappop(ends)[1]]
                claims.release(task)
                self.change_room(task, room, +1)
                for later in map(rank.__getitem__, waiting[task.id]):
                    unmet[later] -= 1
                    if not unmet[later] and later >= len(running):
                        insort(able, later)

    def change_room(self, task: Task, room: dict[str, int], change: int) -> None:
        if self.agent_of and (agent := self.agent_of(task)) is not None and agent in room:
            room[agent] += change


def makespan(spans: Sequence[Span]) -> float:
    """When the last task ends."""
    return max((span.end for span in spans), default=0.0)
