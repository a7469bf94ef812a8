"""The ready set: which tasks start now, and why the others do not. It only decides."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from dagmux.base.text import listing
from dagmux.plan.graph import cycle_text, cycles, descendants
from dagmux.plan.model import (
    HOLDS_TERRITORY,
    LETS_DEPENDENTS_START,
    LOCKING,
    STUCK,
    UNDER_WAY,
    Task,
    TaskState,
)
from dagmux.schedule import waits
from dagmux.schedule.claims import Claims, Territories
from dagmux.schedule.forecast import Forecaster
from dagmux.schedule.priority import MOST_REFINED, chains, critical_path, estimates, refined


class Board(Struct, frozen=True):
    """One moment of a run. Make a new board for each moment; do not change the mappings of an old one."""

    states: Mapping[str, TaskState]
    """A task that is missing here is in its `first_state`."""
    free: int
    """The slots that are free now."""
    reserved: frozenset[str] = frozenset()
    """Pending tasks that already own a slot and an agent's seat. They go first."""
    held: Mapping[str, waits.Wait] = {}
    """Tasks that may not start, each with the reason."""
    agent_of: Callable[[Task], str | None] | None = None
    room: Mapping[str, int] = {}
    """How many more tasks each agent may start; an agent that is missing here has no cap."""
    early: frozenset[str] = frozenset()
    """Pending tasks that need not wait for their dependencies to merge."""
    returning: frozenset[str] = frozenset()
    """Pending tasks that were sent back. They have kept their territories, and take the next free slots."""
    passes: Mapping[str, Container[str]] = {}
    """For some pending tasks, the tasks whose territories they may enter."""


def first_state(task: Task) -> TaskState:
    """The state in which the plan hands `task` over."""
    return "merged" if task.done else "skipped" if task.skip else "pending"


class _Decision(Struct):
    board: Board
    states: Mapping[str, TaskState]
    claims: Claims
    room: dict[str, int]
    start: list[str]


class Scheduler:
    """The decisions for one graph. Build it again when the graph changes."""

    def __init__(
        self,
        tasks: Sequence[Task],
        *,
        shared: Sequence[str] = (),
        exclusive: bool = True,
        ignore_case: bool = False,
        slots: int | None = None,
    ) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.minutes = estimates(tasks)
        self.territories = Territories(tasks if exclusive else (), shared, ignore_case)
        self.slots = slots
        self._chains = chains(tasks, self.minutes)
        self._needs = {task.id: frozenset(task.needs) for task in tasks}
        self._initial = {task.id: first_state(task) for task in tasks}
        self._last: _Decision | None = None

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The ids by priority."""
        return self.order_for(self.slots)

    def order_for(self, slots: int | None) -> tuple[str, ...]:
        """The longest remaining chain first, and the plan's order among equals.

        Given `slots`, a small plan with estimates departs from that where it then ends sooner.
        """
        queue = sorted(self.tasks.values(), key=lambda task: -self._chains[task.id])
        todo = [task for task in queue if not task.done]
        if slots and len(todo) <= MOST_REFINED and any(task.minutes for task in todo):
            forecaster = Forecaster(self.minutes, self.territories)
            todo = refined(todo, forecaster, slots, self.lower_bound(slots))
        return tuple(task.id for task in [*todo, *(task for task in queue if task.done)])

    def lower_bound(self, slots: int) -> float:
        """The minutes that no schedule can beat: the longest chain, or all the work spread over `slots`."""
        return max(max(self._chains.values(), default=0), sum(self.minutes.values()) / slots)

    @cached_property
    def critical_path(self) -> tuple[str, ...]:
        """The longest chain, which no number of slots can shorten."""
        return critical_path(list(self.tasks.values()), self._chains)

    @cached_property
    def followers(self) -> tuple[Task, ...]:
        """The tasks that another task's worker takes next."""
        return tuple(task for task in self.tasks.values() if task.follows)

    @cached_property
    def templates(self) -> tuple[Task, ...]:
        """The tasks that have yet to be expanded over an earlier task's lines."""
        return tuple(task for task in self.tasks.values() if task.lines)

    def ready(self, board: Board) -> list[str]:
        """The tasks to start now, most urgent first."""
        self._last = self._decide(board)
        return list(self._last.start)

    def why(self, task_id: str, board: Board) -> waits.Wait | None:
        """What a pending task waits for; None for a task in any other state."""
        if self._last is None or self._last.board is not board:
            self._last = self._decide(board)
        decision, task = self._last, self.tasks[task_id]
        if decision.states[task_id] != "pending":
            return None
        needs = () if task_id in board.early else dict.fromkeys(task.needs)
        if unmet := [id for id in needs if decision.states.get(id) not in LETS_DEPENDENTS_START]:
            return waits.Dependencies(tuple(unmet))
        if task_id in board.held:
            return board.held[task_id]
        if task_id in decision.start:
            return waits.Dispatch()
        if obstacle := decision.claims.obstacle(task):
            return obstacle
        agent = board.agent_of(task) if board.agent_of else None
        if agent is not None and decision.room.get(agent, 1) <= 0:
            return waits.AgentCap(agent)
        return waits.Slot()

    def deadlock(self, board: Board) -> str:
        """Why the run can never move by itself; empty if it can, or if nothing is left to do."""
        states = self._states(board)
        if not UNDER_WAY.isdisjoint(states.values()) or self.ready(board):
            return ""
        pending = {id: task for id, task in self.tasks.items() if states[id] == "pending"}
        stuck = [id for id in self.tasks if states[id] in STUCK]
        causes = []
        for id in stuck[:5]:
            behind = descendants({**pending, id: self.tasks[id]}, id)
            holds = f" and holds up {listing([one for one in pending if one in behind])}" if behind else ""
            causes.append(f"{id} {'failed' if states[id] == 'failed' else f'is {states[id]}'}{holds}")
        if stuck[5:]:
            causes.append(f"also stuck: {listing(stuck[5:])}")
        causes += [f"cycle: {cycle_text(path)}" for path in cycles(list(pending.values()))][:3]
        unfinished = {*pending, *stuck}
        idle = [id for id in pending if unfinished.isdisjoint(self._needs[id])]
        causes += [f"{id}: {waits.describe(self.why(id, board))}" for id in idle[:3]]
        return "; ".join(causes)

    def _states(self, board: Board) -> dict[str, TaskState]:
        return {**self._initial, **board.states}

    def _decide(self, board: Board) -> _Decision:
        states, claims = self._states(board), Claims(self.territories, board.passes)
        returning, reserved = board.returning, board.reserved
        for id, task in self.tasks.items():
            if states[id] in HOLDS_TERRITORY or id in returning:
                claims.take(task, locks=states[id] in LOCKING)
        met = {id for id, state in states.items() if state in LETS_DEPENDENTS_START}
        order = sorted(self.order, key=lambda id: id not in returning) if returning else self.order

        def able() -> Iterator[Task]:
            """This is lazy, since the search ends as soon as the free slots are filled."""
            return (
                self.tasks[id]
                for id in order
                if states[id] == "pending"
                and (self._needs[id] <= met or id in board.early)
                and id not in board.held
            )

        room = dict(board.room)
        first = [task for task in able() if task.id in reserved] if reserved else []
        start = claims.admit(first, len(first), None, room)
        others = (task for task in able() if task.id not in reserved)
        start += claims.admit(others, board.free, board.agent_of, room)
        return _Decision(board, states, claims, room, [task.id for task in start])
