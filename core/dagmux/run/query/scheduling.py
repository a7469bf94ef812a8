"""A run as the scheduler sees it."""

from functools import partial

from dagmux.base.text import listing
from dagmux.config.model import Config
from dagmux.plan.graph import ancestors
from dagmux.plan.model import (
    FINISHED_STATES,
    LETS_DEPENDENTS_START,
    UNDER_WAY,
    Task,
)
from dagmux.run.causes import LowDisk
from dagmux.run.query import ahead, placement, quotas
from dagmux.run.state import Run, Usage, Worker
from dagmux.schedule import waits
from dagmux.schedule.ready import Board, Scheduler

_built: dict[str, tuple[dict[str, Task], Config, int, Scheduler]] = {}


def scheduler(run: Run) -> Scheduler:
    """The run's scheduler, which is built again only when its graph or settings have changed."""
    config, slots = run.config, run.head.slots
    known = _built.get(run.name)
    if known is None or known[0] is not run.tasks or known[1:3] != (config, slots):
        exclusive = config.overlap == "exclusive"
        built = Scheduler(
            [*run.tasks.values()],
            shared=config.merge.shared,
            exclusive=exclusive,
            ignore_case=config.ignore_case,
            slots=slots,
        )
        known = _built[run.name] = (run.tasks, config, slots, built)
    return known[3]


def board(run: Run, now: float) -> Board:
    holders, starters = run.slot_holders(), ahead.starters(run)
    return Board(
        states={id: progress.state for id, progress in run.progress.items()},
        free=max(0, run.head.slots - len(holders)),
        reserved=frozenset(id for worker in holders if worker.reserved and (id := next_task_of(run, worker))),
        held=starters.held | _held(run),
        agent_of=partial(agent_for, run),
        room=quotas.room(run, holders, now),
        early=starters.early,
        returning=starters.returning,
        passes=starters.passes,
    )


def agent_for(run: Run, task: Task) -> str | None:
    """The agent that would take the task now: its own, or the fallback while that is rate-limited."""
    if task.run:
        return None
    worker, name = run.worker_of(task.id), task.agent or run.config.agent
    fallback = run.config.agent_config(name).fallback if name else None
    waits = run.progress[task.id].state == "pending"
    if worker and worker.agent and not worker.retired and (not waits or worker.agent in (name, fallback)):
        return worker.agent
    return fallback if fallback and name in run.head.limits and fallback not in run.head.limits else name


def next_task_of(run: Run, worker: Worker) -> str | None:
    """The task that a worker takes next, now that its own has merged."""
    for task in scheduler(run).followers:
        if (
            _inherited_worker(run, task) == worker
            and is_selected(run, task.id)
            and all(run.progress[need].state in LETS_DEPENDENTS_START for need in task.needs)
        ):
            return task.id
    return None


def is_selected(run: Run, task: str) -> bool:
    selection = run.head.selection
    return selection is None or task in selection or run.tasks[task].split_of in selection


def selection_is_finished(run: Run) -> bool:
    """A task that was added or edited since, and waits for one that is not selected, does not count."""
    left = {id: task for id, task in run.tasks.items() if run.progress[id].state not in FINISHED_STATES}
    chosen = (id for id in left if is_selected(run, id))
    return all(any(not is_selected(run, need) for need in ancestors(left, id)) for id in chosen)


def spent(run: Run) -> Usage:
    return sum((progress.spent for progress in run.progress.values() if progress.usage), Usage())


def budgets_spent(run: Run) -> int:
    """How many times over the budget has been spent."""
    budget, used = run.config.budget, spent(run)
    by_tokens = used.tokens // budget.tokens if budget.tokens else 0
    return max(by_tokens, int((used.cost or 0) / budget.cost) if budget.cost else 0, run.head.budgets)


def over_budget(run: Run) -> str:
    """How the run has reached its budget; empty while it has not."""
    budget, times = run.config.budget, run.head.budgets
    if budget.tokens is None and budget.cost is None:
        return ""
    used = spent(run)
    if budget.tokens and used.tokens >= budget.tokens * times:
        return f"{used.tokens:,} tokens are spent, of a budget of {budget.tokens * times:,}"
    if budget.cost and used.cost and used.cost >= budget.cost * times:
        return f"${used.cost:.2f} is spent, of a budget of ${budget.cost * times:.2f}"
    return ""


def low_disk(run: Run) -> LowDisk | None:
    """The lack of disk space that keeps tasks from starting, if there is one."""
    return None if run.head.low_disk_accepted else run.head.low_disk


def why_halted(run: Run) -> waits.Wait | None:
    """Why nothing at all may start; None if something may."""
    if run.head.aborted:
        return waits.Aborted()
    if run.is_set_aside:
        return waits.SetAside()
    if run.head.started is None:
        return waits.NotStarted()
    if run.head.paused:
        return waits.Paused()
    if run.head.tip is None:
        return waits.IntegrationBranch()
    if low_disk(run):
        return waits.DiskSpace()
    return waits.Budget(used) if (used := over_budget(run)) else None


def _inherited_worker(run: Run, task: Task) -> Worker | None:
    """The worker that a task which has yet to start is attached to."""
    progress, parent = run.progress[task.id], run.progress.get(task.follows or "")
    if progress.state != "pending" or progress.worker or parent is None or parent.state != "merged":
        return None
    worker = run.workers.get(parent.worker or "")
    return worker if worker and not worker.retired else None


def _held(run: Run) -> dict[str, waits.Wait]:
    if reason := why_halted(run):
        return dict.fromkeys(run.tasks, reason)
    held: dict[str, waits.Wait] = {task.id: waits.ItemList() for task in scheduler(run).templates}
    for task in scheduler(run).followers:
        worker = _inherited_worker(run, task)
        if worker and (next_task_of(run, worker) != task.id if worker.reserved else _is_busy(run, worker)):
            held[task.id] = waits.NextInWorker(worker.task)
    for proposal in run.proposals.values():
        waiting = (task.id for task in run.tasks.values() if proposal.parent in task.needs)
        held |= dict.fromkeys(waiting, waits.SplitRuling(proposal.piece.id))
    if run.setup.hosts:
        held = _lacking_a_host(run) | held
    if run.head.selection is not None:
        held |= {id: waits.NotSelected() for id in run.tasks if not is_selected(run, id)}
    return held


def _lacking_a_host(run: Run) -> dict[str, waits.Wait]:
    """The pending tasks for which no host has room. A task that follows another takes over its slot."""
    room, lacking = placement.room(run), dict[str, waits.Wait]()
    for id, progress in run.progress.items():
        if progress.state != "pending" or _inherited_worker(run, run.tasks[id]):
            continue
        required = placement.required_host(run, id)
        hosts = (required,) if required else run.setup.hosts
        if not any(room.get(host) for host in hosts):
            reachable = [host for host in hosts if host not in run.head.absent]
            lacking[id] = waits.HostSlot(listing(reachable or hosts), bool(reachable))
    return lacking


def _is_busy(run: Run, worker: Worker) -> bool:
    return run.progress[worker.task].state in UNDER_WAY
