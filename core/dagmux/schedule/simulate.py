"""Predictions from the engine's own scheduler: a schedule, a slot count, and the time that is left.

Only the tasks' own minutes count. Checks, merges and the wait for a person come on top.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.text import duration
from dagmux.config.model import Config
from dagmux.plan.graph import waves
from dagmux.plan.model import (
    FINISHED_STATES,
    UNDER_WAY,
    Plan,
    Task,
    TaskState,
)
from dagmux.schedule.forecast import Forecaster, Span, makespan
from dagmux.schedule.priority import estimates
from dagmux.schedule.ready import Scheduler, first_state

MOST_PROPOSED = 8
"""More workers than this are hard for one person to follow. `--slots` can ask for any number."""
TOLERANCE = 0.05
"""A further slot has to save more than this share of the time."""


class Simulation(Struct, frozen=True):
    """A predicted schedule and what it is compared with, all in minutes."""

    slots: int
    serial: float
    waves: float
    """With the same slots and overlap rule, and a barrier after each computed wave."""
    makespan: float
    lower_bound: float
    schedule: list[Span]


class Proposal(Struct, frozen=True):
    """A slot count for Gate 1."""

    slots: int
    minutes: float
    reason: str


class Simulator:
    """One graph, simulated at any number of slots."""

    def __init__(self, tasks: Sequence[Task], config: Config) -> None:
        tasks = [replace(task, done=True) if task.skip else task for task in tasks]
        self.scheduler = Scheduler(
            tasks,
            shared=config.merge.shared,
            exclusive=config.overlap == "exclusive",
            ignore_case=config.ignore_case,
        )
        self.serial = round(sum(self.scheduler.minutes.values()), 9)
        self.forecaster = Forecaster(
            self.scheduler.minutes,
            self.scheduler.territories,
            lambda task: None if task.run else task.agent or config.agent,
            {name: agent.max_slots for name, agent in config.agents.items() if agent.max_slots},
        )
        self._schedules: dict[int, list[Span]] = {}

    def queue(self, slots: int) -> list[Task]:
        """The unfinished tasks, most urgent first. One that follows another has its slot already."""
        tasks = (self.scheduler.tasks[id] for id in self.scheduler.order_for(slots))
        return sorted((task for task in tasks if not task.done), key=lambda task: not task.follows)

    def schedule(self, slots: int) -> list[Span]:
        if slots not in self._schedules:
            self._schedules[slots] = self.forecaster.schedule(self.queue(slots), slots)
        return self._schedules[slots]

    def minutes(self, slots: int) -> float:
        return makespan(self.schedule(slots)) if slots > 1 else self.serial

    def width(self, slots: int) -> int:
        """How many of `slots` are ever in use at once."""
        spans = self.schedule(slots)
        steps = sorted([(span.start, 1) for span in spans] + [(span.end, -1) for span in spans])
        return max([1, *accumulate(step for _, step in steps)])

    def speedups(self, up_to: int) -> dict[int, float]:
        """The speed-up over one slot, for each count that the plan can fill. Past 8, the counts double."""
        width = self.width(up_to)
        counts = [n for n in range(1, width + 1) if n <= MOST_PROPOSED or n == width or n.bit_count() == 1]
        return {n: self.serial / self.minutes(n) if self.serial else 1.0 for n in counts}

    def simulation(self, slots: int) -> Simulation:
        queue, batches = self.queue(slots), dict[int, list[Task]]()
        depth = waves(queue)
        for task in queue:
            batches.setdefault(depth[task.id], []).append(task)
        barriers = round(
            sum(makespan(self.forecaster.schedule(batch, slots)) for batch in batches.values()), 9
        )
        bound = round(self.scheduler.lower_bound(slots), 9)
        return Simulation(slots, self.serial, barriers, self.minutes(slots), bound, self.schedule(slots))


def simulate(tasks: Sequence[Task], config: Config, slots: int) -> Simulation:
    """The schedule of the unfinished `tasks` on `slots` slots."""
    return Simulator(tasks, config).simulation(slots)


def propose_slots(tasks: Sequence[Task], config: Config) -> Proposal:
    """The fewest slots that finish about as soon as more would, and never more than `max_slots`."""
    simulator = Simulator(tasks, config)
    ceiling = min(config.max_slots or MOST_PROPOSED, MOST_PROPOSED)
    enough = simulator.minutes(ceiling) * (1 + TOLERANCE)
    slots = next(
        (
            n
            for n in range(1, ceiling)
            if simulator.scheduler.lower_bound(n) <= enough and simulator.minutes(n) <= enough
        ),
        ceiling,
    )
    minutes = simulator.minutes(slots)
    if slots == config.max_slots:
        limit = "`max_slots` allows no more"
    elif slots == MOST_PROPOSED:
        limit = "More are hard to follow"
    elif slots == simulator.width(ceiling):
        limit = "More would stand idle"
    else:
        limit = f"Even {ceiling} would save under {TOLERANCE:.0%}"
    forecast = f"{slots} slots take" if slots > 1 else "1 slot takes"
    against = f", against {duration(simulator.serial * 60)} on one" if slots > 1 else ""
    reason = (
        f"{forecast} about {duration(minutes * 60)}{against}. {limit};"
        " the limit protects your attention and the agents' usage budget."
    )
    return Proposal(slots, minutes, reason)


def slots_for(plan: Plan, config: Config, asked: int | None = None) -> int:
    """The slots that a run starts with: those asked for, the plan's, or the proposal; at most `max_slots`."""
    slots = asked or plan.slots or propose_slots(plan.tasks, config).slots
    return min(slots, config.max_slots or slots)


def remaining_minutes(
    tasks: Sequence[Task],
    states: Mapping[str, TaskState],
    slots: int,
    config: Config,
    elapsed: Mapping[str, float] = {},
) -> float:
    """The minutes of work left. `elapsed` holds the minutes that running tasks have had so far.

    A stuck task counts as if it were retried now, and one that is overdue as nearly finished.
    """
    minutes, left = estimates(tasks), []
    for task in tasks:
        state, whole = states.get(task.id) or first_state(task), minutes[task.id]
        task = replace(task, skip="") if task.skip else task
        if state in ("checking", "review", "approved"):
            left.append(replace(task, minutes=0))
        elif state in UNDER_WAY:
            left.append(replace(task, minutes=max(whole - elapsed.get(task.id, 0), whole / 10)))
        else:
            left.append(replace(task, minutes=whole, done=state in FINISHED_STATES))
    simulator = Simulator(left, config)
    # The header asks often, so the order is not refined.
    queue = [task for id in simulator.scheduler.order if not (task := simulator.scheduler.tasks[id]).done]
    running = [task for task in queue if states.get(task.id) in UNDER_WAY]
    waiting = [task for task in queue if states.get(task.id) not in UNDER_WAY]
    return makespan(simulator.forecaster.schedule(waiting, max(slots, 1), running))
