"""An agent's own caps: how many of it may be at work, and how often it may start in a day."""

from collections import Counter
from collections.abc import Iterable

from dagmux.run.state import Run, Worker

DAY = 24 * 3600


def room(run: Run, holders: list[Worker], now: float) -> dict[str, int]:
    """How many more tasks each agent may start; one with no cap is left out."""
    found = dict.fromkeys(run.head.limits, 0)
    for name, agent in run.config.agents.items():
        left = []
        if agent.max_slots:
            tasks = {worker.task for worker in (*holders, *_checkers(run)) if worker.agent == name}
            left.append(agent.max_slots - len(tasks))
        if agent.starts_per_day:
            left.append(agent.starts_per_day - len(in_last_day(run.head.starts.get(name, ()), now)))
        if left:
            found.setdefault(name, max(0, min(left)))
    return found


def next_start(run: Run, agent: str | None, now: float) -> float | None:
    """When an agent that has had its starts for the day gets another; None while it has one left."""
    cap = run.config.agent_config(agent or "").starts_per_day
    starts = in_last_day(run.head.starts.get(agent or "", ()), now)
    return starts[-cap] + DAY if cap and len(starts) >= cap else None


def shared_starts(runs: Iterable[Run], now: float) -> dict[str, tuple[float, ...]]:
    """The last day's starts in all these runs. Each run has copied some from the others."""
    counts: dict[str, Counter[float]] = {}
    for run in runs:
        for agent, times in run.head.starts.items():
            counts[agent] = counts.get(agent, Counter()) | Counter(times)
    return {
        agent: recent for agent, times in counts.items() if (recent := in_last_day(times.elements(), now))
    }


def waiting_checkers(run: Run) -> list[Worker]:
    return [checker for checker in _checkers(run) if not checker.launch]


def lacks_slot(run: Run, checker: Worker) -> bool:
    """Whether the checker's agent is at its `max_slots`. A maker that awaits a ruling is not at work."""
    cap = run.config.agent_config(checker.agent or "").max_slots
    makers = (worker for worker in run.slot_holders() if run.progress[worker.task].state == "running")
    seated = (other for other in _checkers(run) if other.launch)
    return cap is not None and sum(worker.agent == checker.agent for worker in (*makers, *seated)) >= cap


def _checkers(run: Run) -> list[Worker]:
    return [worker for worker in run.workers.values() if worker.checker and not worker.retired]


def in_last_day(times: Iterable[float], now: float) -> tuple[float, ...]:
    """The times that count against a daily cap now, oldest first."""
    return tuple(sorted(at for at in times if at > now - DAY))
