"""Finished tasks that wait without a slot, and their way back to work.

A task gives up its slot when it is one of the run's `ahead` finished tasks, or when it waits out an outage.
"""

from dagmux.plan.model import AWAITS_MERGE
from dagmux.run import jobs, lanes
from dagmux.run.draft import Draft
from dagmux.run.query import ahead
from dagmux.run.query.scheduling import scheduler
from dagmux.run.rules import workers
from dagmux.run.stacks import Rework


def give_up(draft: Draft, task: str) -> None:
    draft.set_progress(task, gave_up_slot=True)
    draft.needs_dispatch = True


def free_finished(draft: Draft) -> None:
    """Take the slots from as many finished tasks as `ahead` allows, those lowest in a stack first."""
    run = draft.run
    tasks = [worker.task for worker in run.workers.values() if not (worker.checker or worker.retired)]
    finished = [id for id in tasks if run.progress[id].state in AWAITS_MERGE]
    room = run.ahead - sum(run.progress[id].counts_as_ahead for id in tasks)
    if room > 0:
        # A worker that has a next task keeps its slot for that.
        followed = {task.follows for task in scheduler(run).followers}
        due = [id for id in finished if not (run.progress[id].counts_as_ahead or id in followed)]
        due.sort(key=lambda id: (len(ahead.beneath(run, id)), run.progress[id].since))
        for id in due[:room]:
            draft.set_progress(id, counts_as_ahead=True)
            give_up(draft, id)
    for id in finished:
        # It cannot merge before the task beneath it, which may need this very slot.
        is_in_the_way = any(run.progress[lower].state == "pending" for lower in ahead.beneath(run, id))
        if is_in_the_way and not run.progress[id].gave_up_slot:
            give_up(draft, id)


def await_slot(draft: Draft, task: str, rework: Rework) -> None:
    """Have dispatch give a task that was sent back the next free slot."""
    progress = draft.set_progress(task, rework=rework)
    workers.hold_locks(draft, progress.worker or "", release=True)


def hand_over(draft: Draft, worker: str, rework: Rework) -> None:
    """Set the worker to its rework, now that it has a slot."""
    if rework.is_new_round:
        workers.launch(draft, worker, new_conversation=True)
    elif rework.catch_up:
        draft.add_job(lanes.WorkerLane(worker), jobs.CatchUp(rework.feedback, rework.was_approved))
    else:
        workers.send_work(draft, worker, "rework", rework.feedback)
