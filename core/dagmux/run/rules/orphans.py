"""Tasks that were built on work which is gone: its task was skipped, retried afresh or reverted."""

from typing import Literal

from dagmux.base.text import listing
from dagmux.plan.model import FINISHED_STATES
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.query import ahead
from dagmux.run.rules import merge_queue, restarts
from dagmux.run.stacks import NOT_YET_BENEATH
from dagmux.run.state import Decision, Run


def mark(draft: Draft, parent: str, how: Literal["skipped", "retried afresh", "reverted"]) -> None:
    """Hold all that is built on `parent` until the operator has decided."""
    for id, progress in list(draft.run.progress.items()):
        if parent not in progress.built_on or parent in progress.orphaned_by or progress.state == "merged":
            continue
        if progress.built_on[parent] == NOT_YET_BENEATH:  # It holds none of that work, and only waits for it.
            if how == "skipped":
                others = {one: commit for one, commit in progress.built_on.items() if one != parent}
                draft.set_progress(id, built_on=others)
            continue
        if progress.base is None:  # It was about to run again, so it has no work to decide on.
            draft.set_progress(id, started_ahead=False, built_on={}, rework=None, approval=None)
            continue
        merge_queue.withdraw(draft, id)
        draft.set_progress(id, orphaned_by=(*progress.orphaned_by, parent))
        if progress.state not in FINISHED_STATES:
            draft.log(log.Orphaned(parent), id, how)


def describe(run: Run, parent: str) -> str:
    """What the operator has to decide now that the work of `parent` is gone; empty if nothing."""
    held = ahead.above(run, parent)
    asked = [id for id in held if ahead.is_asked_as_orphan(run, id)]
    return f"Built on it: {listing(held, 20)}. Decide what becomes of {listing(asked, 20)}." if asked else ""


def unmark(draft: Draft, parent: str) -> None:
    """A skipped task is tried again in its worktree, so the work that was built on it has a base again."""
    for id, progress in list(draft.run.progress.items()):
        if parent in progress.orphaned_by:
            draft.set_progress(id, orphaned_by=tuple(one for one in progress.orphaned_by if one != parent))


def decision(run: Run, task: str) -> Decision:
    gone = listing(run.progress[task].orphaned_by)
    move = "run it again on" if run.tasks[task].run else "move its own change onto"
    rest = [id for id in ahead.beneath(run, task) if id not in run.progress[task].orphaned_by]
    place = f"the work of {listing(rest, 10)} alone" if rest else "the integration branch"
    parts = [
        f"`{task}` was built on the work of {gone}, which is gone. None of that work lands through it.",
        f"Approve to {move} {place}, where it is checked and reviewed. "
        "Reject to start it afresh; its work so far is saved under a rescue ref.",
    ]
    if followers := ahead.above(run, task):
        parts.append(f"What is built on it goes the same way: {listing(followers, 30)}.")
    if coming := [id for id in run.progress[task].orphaned_by if run.progress[id].state != "skipped"]:
        parts.append(f"To keep it on a new version of {listing(coming)}, approve once that has merged.")
    summary = f"was built on {gone}, whose work is gone"
    return Decision(task, "orphaned", task, summary, "\n\n".join(parts), subject=gone)


def move_to_tip(draft: Draft, task: str) -> str:
    """Take the lost work out from beneath the task and all that is built on it. `restack` does the rest."""
    gone, followers = draft.run.progress[task].orphaned_by, ahead.above(draft.run, task)
    for id in (task, *followers):
        progress = draft.run.progress[id]
        draft.set_progress(
            id,
            built_on={one: commit for one, commit in progress.built_on.items() if one not in gone},
            orphaned_by=tuple(one for one in progress.orphaned_by if one not in gone),
            must_restack=True,
        )
    if draft.set_progress(task, approval=None).state == "approved":
        draft.move(task, "reopen", parked="", outage="")
    draft.needs_dispatch = True
    then = f" Then {listing(followers, 20)} will follow." if followers else ""
    return f"`{task}` moves off the work of {listing(gone)}, and is checked and reviewed again.{then}"


def start_afresh(draft: Draft, task: str, text: str) -> str:
    tasks = [task, *ahead.above(draft.run, task)]
    for id in tasks:
        draft.log(log.Restacked((), reruns=True), id, "the work beneath it is gone")
        restarts.start_afresh(draft, id, (f"The operator says:\n{text}",) if text and id == task else ())
    for id in tasks:
        mark(draft, id, "retried afresh")  # A skipped task may still be built on it.
    return f"Starting afresh: {listing(tasks, 20)}. The work so far is saved under refs/dagmux/rescue/."
