"""The commands that go through the queue: land, sync, revert and clean. Each is answered by its job."""

from dagmux.base.text import listing
from dagmux.plan.graph import descendants
from dagmux.plan.model import FINISHED_STATES, STUCK
from dagmux.run import jobs, lanes, requests
from dagmux.run.draft import Draft
from dagmux.run.rules import workers


def land(draft: Draft, request: str, wanted: requests.Land) -> None:
    _enqueue(draft, jobs.Land(wanted.commit or "", wanted.squash, wanted.pr, wanted.per_task), request)


def sync(draft: Draft, request: str) -> None:
    _enqueue(draft, jobs.Sync(), request)


def revert(draft: Draft, request: str, task: str) -> None:
    _enqueue(draft, jobs.Revert(task), request)


def reverted(draft: Draft, task: str) -> str:
    """Tasks that still wait for a reverted one go on waiting, until the operator retries or skips it."""
    run = draft.run
    below = [id for id in run.tasks if id in descendants(run.tasks, task)]
    unfinished = [id for id in below if run.progress[id].state not in FINISHED_STATES]
    if worker := run.current_worker(task):
        workers.retire(draft, worker.id, remove=True)
    draft.move(task, "take out", "reverted")
    draft.add_job(lanes.MEMORY, jobs.Remember((task,)))
    if unfinished:
        draft.move(task, "retry")
        draft.move(task, "fail", f"Reverted, and {listing(unfinished)} still depend on it.")
    states = [f"{id} ({run.progress[id].state})" for id in below]
    return f"Reverted `{task}`. " + (
        f"These depend on it: {listing(states, 50)}." if below else "Nothing depends on it."
    )


def clean(draft: Draft, request: str, force: bool) -> None:
    for worker in list(draft.run.workers.values()):
        if force and not worker.retired and draft.run.progress[worker.task].state in STUCK:
            workers.retire(draft, worker.id, remove=False)
    retiring = tuple(job.id for job in draft.run.jobs.values() if isinstance(job.work, jobs.Retire))
    draft.add_job(lanes.INTEGRATION, jobs.Clean(force), request, retiring)


def _enqueue(draft: Draft, work: jobs.AnyWork, request: str) -> None:
    draft.add_job(lanes.INTEGRATION, work, request)
    draft.set_head(untidy=True)
