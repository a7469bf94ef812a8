"""Preparing worktrees for the tasks that will start next, so that they need not wait for their set-up.

Set-up writes its folder's path and its ports into what it makes. So such a worktree is made in the very
place, and under the very id, that the task's worker will have. The jobs run in that worker's lane.
"""

import re
from itertools import islice

from dagmux.locks.rules import rules
from dagmux.plan.model import LETS_DEPENDENTS_START, UNDER_WAY
from dagmux.run import jobs, lanes
from dagmux.run.draft import Draft
from dagmux.run.places import LOCAL
from dagmux.run.query.scheduling import is_selected, scheduler, why_halted
from dagmux.run.rules import workers
from dagmux.run.state import EarlyWorktree, Run


def update(draft: Draft) -> None:
    """Keep at most one early worktree for each slot, and none that no task will take."""
    run = draft.run
    for task in run.head.early:
        if task not in run.progress or run.progress[task].state != "pending":
            _remove(draft, task)
    if why_halted(run) or not (run.config.worktree.setup and run.config.worktree.setup_inputs):
        return
    if any(host != LOCAL for host in run.setup.hosts):
        return  # A task's host is chosen only when it starts.
    coming = (id for id in scheduler(run).order if _starts_next(run, id))
    wanted = list(islice(coming, run.head.slots))
    # A worktree that is there stays while its task is among the next at all, so that none is made twice.
    unwanted = [id for id in draft.run.head.early if not _starts_next(run, id)]
    while len(draft.run.head.early) > run.head.slots:
        _remove(draft, unwanted.pop() if unwanted else list(draft.run.head.early)[-1])
    for task in (id for id in wanted if id not in draft.run.head.early):
        if len(draft.run.head.early) == run.head.slots:
            if not unwanted:
                break
            _remove(draft, unwanted.pop())
        _prepare(draft, task)


def remove_all(draft: Draft) -> None:
    for task in draft.run.head.early:
        _remove(draft, task)


def _starts_next(run: Run, id: str) -> bool:
    """Whether the task needs a new worktree, and waits only for a slot or for tasks that are under way."""
    task = run.tasks[id]
    if run.progress[id].state != "pending" or task.lines or task.follows or run.current_worker(id):
        return False
    needs = (run.progress[need].state for need in task.needs)
    return is_selected(run, id) and all(state in UNDER_WAY | LETS_DEPENDENTS_START for state in needs)


def _prepare(draft: Draft, task: str) -> None:
    run = draft.run
    early = EarlyWorktree(workers.free_id(run, task), workers.free_port(draft))
    draft.set_head(early=run.head.early | {task: early}, untidy=True)
    # A lock is served in the order of arrival, and the tasks that have started should have it first.
    earlier = (job.id for job in run.jobs.values() if isinstance(job.work, jobs.Prepare | jobs.PrepareEarly))
    work = jobs.PrepareEarly(task, early.worker, early.port)
    draft.add_job(lanes.WorkerLane(early.worker), work, after=tuple(earlier) if _takes_lock(run) else ())


def _takes_lock(run: Run) -> bool:
    """Whether a set-up command names a program that has a lock, such as npm, or `dagmux lock`."""
    programs = {rule.split()[0] for commands in rules(run.config.locks).values() for rule in commands}
    words = re.findall(r"[\w.-]+", " ".join(run.config.worktree.setup))
    return not {*programs, "dagmux"}.isdisjoint(words)


def _remove(draft: Draft, task: str) -> None:
    early = draft.run.head.early[task]
    draft.set_head(early={id: other for id, other in draft.run.head.early.items() if id != task})
    draft.cancel(early.worker, jobs.PrepareEarly)
    draft.add_job(lanes.WorkerLane(early.worker), jobs.RemoveEarly(task, early.worker, early.port))
