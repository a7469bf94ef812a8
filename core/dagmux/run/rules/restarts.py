"""Starting a task again from a clean base."""

from dagmux.run.draft import Draft
from dagmux.run.query.availability import reusable_worker
from dagmux.run.rules import merge_queue, verification, workers
from dagmux.run.state import Progress


def start_afresh(draft: Draft, task: str, feedback: tuple[str, ...] = ()) -> None:
    """Make an unfinished task pending with no work. What its worktree holds is saved under a rescue ref."""
    merge_queue.withdraw(draft, task)
    verification.suspend_work(draft, task)
    progress = draft.run.progress[task]
    if progress.state != "pending":
        draft.move(task, "restart", attempt=progress.attempt + 1)
    forget_work(draft, task, feedback)


def forget_work(draft: Draft, task: str, feedback: tuple[str, ...], request: str = "") -> None:
    """Retire a pending task's worker, and keep only its record. `request` is answered once that is done."""
    progress = draft.run.progress[task]
    if kept := reusable_worker(draft.run, task):
        workers.retire(draft, kept.id, remove=True, request=request)
    fresh = Progress(
        state=progress.state,
        since=progress.since,
        started=progress.started,
        attempt=progress.attempt,
        rev=progress.rev,
        rulings=progress.rulings,
        notes=progress.notes,
        usage=progress.usage,
        feedback=feedback,
    )
    draft.put("progress", task, fresh)
    draft.touched[task] = None
    draft.needs_dispatch = True
