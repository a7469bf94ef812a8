"""Working ahead: what lies beneath a task, what can be built on, and what a task should start from."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.plan.graph import descendants
from dagmux.plan.model import AWAITS_MERGE, FINISHED_STATES, LETS_DEPENDENTS_START, Task
from dagmux.run.stacks import Stack
from dagmux.run.state import Run
from dagmux.schedule import waits


def beneath(run: Run, task: str) -> list[str]:
    """The unmerged tasks that an unfinished task is built on, the lowest first."""
    progress = run.progress[task]
    if not progress.built_on or progress.state in FINISHED_STATES:
        return []
    return [id for id in progress.built_on if run.progress[id].state != "merged"]


def above(run: Run, task: str) -> list[str]:
    """The unfinished tasks that are built on `task`, in the plan's order."""
    return [id for id, p in run.progress.items() if task in p.built_on and p.state not in FINISHED_STATES]


def following(run: Run, task: str) -> list[str]:
    """The tasks above `task` that get its next version. Its orphans were built on work that is gone."""
    return [id for id in above(run, task) if task not in run.progress[id].orphaned_by]


def share_a_stack(run: Run, one: str, other: str) -> bool:
    """Whether one of the two tasks is built on the other."""
    return one in run.progress[other].built_on or other in run.progress[one].built_on


def changed_beneath(run: Run, task: str) -> list[str]:
    """The tasks beneath that have been checked at another commit than the one that this task has."""
    return [id for id, commit in run.progress[task].built_on.items() if run.progress[id].commit != commit]


def is_outdated(run: Run, task: str) -> bool:
    """Whether the task's base holds work that will not merge as it is there."""
    progress = run.progress[task]
    if not progress.started_ahead:
        return False
    return progress.must_restack or bool(progress.orphaned_by or changed_beneath(run, task))


def is_asked_as_orphan(run: Run, task: str) -> bool:
    """Whether the operator decides on this orphan. One that is built on another orphan follows that."""
    progress = run.progress[task]
    if not progress.orphaned_by or progress.state in FINISHED_STATES:
        return False
    lower = (id for id in beneath(run, task) if id not in progress.orphaned_by)
    return not any(run.progress[id].orphaned_by for id in lower)


def is_agent_busy(run: Run, task: str) -> bool:
    """Whether the agent has taken up something since it reported done, and so may be writing."""
    worker, reported = run.current_worker(task), run.progress[task].reported
    if not (worker and worker.alive and worker.agent):
        return False
    if any(message.worker == worker.id and message.kind == "message" for message in run.messages.values()):
        return True
    return worker.activity not in ("idle", "silent", "unknown") and (
        reported is None or worker.since > reported
    )


def awaits_pause(run: Run, task: str) -> bool:
    """Whether a finished task's restack has to wait for its agent."""
    return run.progress[task].state in AWAITS_MERGE and is_outdated(run, task) and is_agent_busy(run, task)


def stack_for(run: Run, task: str) -> Stack | None:
    """What the task should start from, or be moved onto; None while some of that cannot be built on.

    A stack that has neither a `commit` nor a `problem` has yet to be built.
    """
    progress = run.progress[task]
    parents = beneath(run, task) if progress.started_ahead else _unmet(run, run.tasks[task])
    layers = list(dict.fromkeys(id for parent in parents for id in (*beneath(run, parent), parent)))
    if run.head.tip is None or progress.orphaned_by or not all(_can_be_built_on(run, id) for id in layers):
        return None
    stack = Stack(run.head.tip, {id: run.progress[id].commit or "" for id in layers})
    if progress.stack and (progress.stack.tip, progress.stack.tasks) == (stack.tip, stack.tasks):
        return progress.stack
    # Where each task began at the one before, the last commit is the stack.
    top = stack.tip
    for id, commit in stack.tasks.items():
        if run.progress[id].base != top:
            return stack
        top = commit
    return replace(stack, commit=top)


def needs_new_stack(run: Run, task: str) -> bool:
    """Whether a pending task that may start is to get a new worktree on a stack, and not on the tip."""
    progress = run.progress[task]
    return progress.base is None and (progress.started_ahead or bool(_unmet(run, run.tasks[task])))


class Starters(NamedTuple):
    """What working ahead means for the pending tasks. The scheduler's `Board` explains each field."""

    early: frozenset[str]
    returning: frozenset[str]
    held: dict[str, waits.Wait]
    passes: dict[str, Container[str]]


def starters(run: Run) -> Starters:
    pending, stacked, returning = [], [], []
    for id, progress in run.progress.items():
        if progress.state == "pending":
            pending.append(id)
        if progress.rework:
            returning.append(id)
        if progress.started_ahead and progress.state not in FINISHED_STATES:
            stacked.append(id)
    early, held = set(returning), dict[str, waits.Wait]()
    passes: dict[str, Container[str]] = dict.fromkeys(returning, run.tasks)
    bases = {id for one in stacked for id in run.progress[one].built_on}
    for id in pending if run.ahead or stacked else ():
        progress, may_enter = run.progress[id], set(beneath(run, id))
        if id in bases:  # The tasks that cannot merge before this one must not keep it from starting.
            waiting = (one for one in stacked if run.progress[one].state in AWAITS_MERGE)
            may_enter |= {*waiting, *descendants(run.tasks, id).intersection(stacked)}
        if progress.started_ahead or _is_offered_work(run, run.tasks[id]):
            stack = stack_for(run, id)
            if stack or progress.started_ahead:
                early.add(id)
                may_enter.update(stack.tasks if stack else ())
                if wait := _hindrance(run, id, stack):
                    held[id] = wait
        if may_enter:
            passes.setdefault(id, may_enter)
    return Starters(frozenset(early), frozenset(returning), held, passes)


def wait_of(run: Run, task: str) -> waits.Wait | None:
    """What keeps an approved task out of the merge queue, where that is the work beneath it."""
    if is_outdated(run, task) and (stack := stack_for(run, task)) and not stack.problem:
        return waits.Restack(is_agent_busy(run, task))
    lower = [id for id in beneath(run, task) if id not in run.progress[task].orphaned_by]
    return waits.Beneath(tuple(lower)) if lower else None


def why_not_early(run: Run, task: str) -> str:
    """Why a task does not start ahead although all that it waits for is finished; else empty."""
    unmet = _unmet(run, run.tasks[task]) if run.ahead and run.tasks[task].may_start_ahead else []
    if not unmet or any(run.progress[id].state not in AWAITS_MERGE for id in unmet):
        return ""
    if obstacle := _first_obstacle(run, unmet):
        return obstacle
    is_full = sum(progress.counts_as_ahead for progress in run.progress.values()) >= run.ahead
    is_left_out = not all(run.progress[id].counts_as_ahead for id in unmet)
    return f"the run is at its limit of {run.ahead} ahead" if is_full and is_left_out else ""


def describe_beneath(run: Run, task: str) -> str:
    """What a reviewer should know of the work beneath the task; empty if there is none."""
    lower = beneath(run, task)
    if not lower:
        return ""
    text = f"Built on {listing(lower, 10)}, which must merge first. This is its own change alone."
    if changed := changed_beneath(run, task):
        then = "runs again" if run.tasks[task].run else "is restacked"
        text += f" It lacks the latest version of {listing(changed, 10)}, and {then} before it merges."
        if obstacle := _first_obstacle(run, changed):
            text += f" That waits, since {obstacle}."
    elif reworked := [id for id in lower if run.progress[id].state not in AWAITS_MERGE]:
        text += (
            f" {listing(reworked, 10)} may yet change; an approval holds if this change then stays the same."
        )
    return text


def describe_above(run: Run, task: str) -> str:
    """How much is built on the task, for whoever is about to reject or skip it; empty if nothing is."""
    built = following(run, task)
    if not built:
        return ""
    lines = sum(change.added + change.removed for id in built for change in run.progress[id].changes)
    size = f" ({lines} changed {'line' if lines == 1 else 'lines'})" if lines else ""
    return f"{listing(built, 10)}{size} {'is' if len(built) == 1 else 'are'} built on it."


def commands_at_risk(tasks: Iterable[Task]) -> list[str]:
    """The `run` tasks that working ahead could run on unreviewed work, and so a second time."""
    todo = {task.id: task for task in tasks if not (task.done or task.skip)}
    bases = {id for id, task in todo.items() if task.may_be_built_on}
    commands = (task for task in todo.values() if task.run and task.may_start_ahead)
    return [task.id for task in commands if not bases.isdisjoint(task.needs)]


def _unmet(run: Run, task: Task) -> list[str]:
    return [id for id in task.needs if run.progress[id].state not in LETS_DEPENDENTS_START]


def _is_offered_work(run: Run, task: Task) -> bool:
    """Whether all that the task still waits for is among the run's `ahead` finished tasks."""
    unmet = _unmet(run, task) if run.ahead and task.may_start_ahead else []
    has_worktree = run.progress[task.id].base is not None
    return bool(unmet) and not has_worktree and all(run.progress[id].counts_as_ahead for id in unmet)


def _hindrance(run: Run, task: str, stack: Stack | None) -> waits.Wait | None:
    progress = run.progress[task]
    if progress.orphaned_by:
        return waits.Operator(f"the work of {listing(progress.orphaned_by)} beneath it is gone")
    if progress.base is not None and not (run.tasks[task].run and is_outdated(run, task)):
        return None
    if stack is None:
        return waits.Dependencies(tuple(beneath(run, task)))
    return waits.Stacking(tuple(stack.tasks), stack.problem) if stack.problem else None


def _first_obstacle(run: Run, parents: Iterable[str]) -> str:
    """Why nothing may be built on the finished tasks `parents` with the work beneath them; else empty."""
    layers = (id for parent in parents for id in (*beneath(run, parent), parent))
    return next((f"{id} {why}" for id in layers if (why := _obstacle(run, id))), "")


def _can_be_built_on(run: Run, id: str) -> bool:
    return not _obstacle(run, id)


def _obstacle(run: Run, id: str) -> str:
    """Why nothing may be built on the task, in words that follow its id; else empty."""
    task, progress = run.tasks[id], run.progress[id]
    if progress.state not in AWAITS_MERGE:
        return "is not finished"
    if not (task.may_be_built_on and progress.commit) or progress.checkpoint:
        return "needs a ruling before anything is built on it"
    gated = progress.premerge
    status = gated.status if gated and gated.commit == progress.commit else None
    if status == "outage" or progress.outage:
        return "is on a branch that fails the gates"
    if status in ("red", "conflict") or progress.parked:
        return "cannot merge as it is"
    if progress.questions:
        return "has an open question"
    return "is on an old version" if is_outdated(run, id) else ""
