"""Keeping each task that works ahead on the latest version of the work beneath it."""

from dagmux.base.text import listing, one_line
from dagmux.plan.model import AWAITS_MERGE, FINISHED_STATES
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.evidence import RUNG_AGENT
from dagmux.run.query import ahead
from dagmux.run.rules import merge_queue, restarts, verification, workers
from dagmux.run.stacks import NOT_YET_BENEATH, Approval, Rework, Stack
from dagmux.run.state import Run, Worker


def built_stack(draft: Draft, task: str) -> Stack | None:
    """The stack for the task, if it has a commit. One that has yet to be built is asked for."""
    stack = ahead.stack_for(draft.run, task)
    if stack and not (stack.commit or stack.problem):
        asked = (job.work for job in draft.jobs_in(lanes.STACKS))
        if not any(isinstance(work, jobs.BuildStack) and work.task == task for work in asked):
            draft.add_job(lanes.STACKS, jobs.BuildStack(task, stack))
    return stack if stack and stack.commit else None


def stack_ended(draft: Draft, work: jobs.BuildStack, commit: str | None, problem: str = "") -> None:
    if work.task in draft.run.progress:
        draft.set_progress(work.task, stack=Stack(work.stack.tip, work.stack.tasks, commit, problem))
    draft.needs_dispatch = True


def start_on(draft: Draft, task: str, stack: Stack) -> None:
    """Have the task's new worktree made at the stack."""
    draft.set_progress(task, started_ahead=True, base=stack.commit, built_on=stack.tasks, must_restack=False)
    if stack.tasks:
        draft.log(log.StartedAhead(tuple(stack.tasks)), task)


def move_outdated(draft: Draft) -> None:
    """Restack each finished task whose base is outdated. One that is at work follows when it is checked."""
    if draft.run.head.aborted:
        return
    for worker in list(draft.run.workers.values()):
        run, id = draft.run, worker.task
        progress = run.progress[id]
        if worker.checker or worker.retired or progress.state in FINISHED_STATES:
            continue
        if not (ahead.is_outdated(run, id) and (stack := built_stack(draft, id))):
            continue
        has_failed = progress.state == "failed" and not (progress.stopped or progress.merge)
        is_due = progress.state in AWAITS_MERGE or (
            run.tasks[id].run and (progress.state == "pending" or has_failed)
        )
        if is_due and not ahead.is_agent_busy(run, id):
            _move_and_check(draft, id, stack)


def move_before_verdict(draft: Draft, task: str, outcome: jobs.Checked) -> bool:
    """Restack a task that has just been checked on an outdated base, and say whether that happens.

    Those checks then count for nothing, whether they passed or failed.
    """
    if not (outcome.base and ahead.is_outdated(draft.run, task)) or ahead.is_agent_busy(draft.run, task):
        return False
    if not (stack := built_stack(draft, task)):
        return False
    draft.set_progress(task, base=outcome.base, earlier_base=None, commit=outcome.commit, conflicted=())
    _move_and_check(draft, task, stack)
    return True


def move_before_work(draft: Draft, task: str, worker: str) -> None:
    """Restack a task that is about to go back to its agent, which should not work on an outdated base."""
    run = draft.run
    if not ahead.is_outdated(run, task) or run.tasks[task].run or ahead.is_agent_busy(run, task):
        return
    is_merging = run.progress[task].earlier_base or draft.jobs_in(lanes.WorkerLane(worker), jobs.Restack)
    if not is_merging and (stack := built_stack(draft, task)):
        _begin(draft, task, stack)


def ended(draft: Draft, worker: Worker, work: jobs.Restack, outcome: jobs.Restacked) -> None:
    task, before = worker.task, draft.run.progress[worker.task]
    if before.worker != worker.id:
        return  # The task has started afresh since.
    news = _for_worker(draft.run, task, work, outcome)
    draft.set_progress(
        task,
        must_restack=work.built_on != before.built_on,
        reviewed=outcome.reviewed,
        feedback=(*before.feedback, news),
    )
    # The review shows the whole change, since a resolution alone would hide the lines that it keeps.
    conflicts = verification.merge_begun(draft, task, outcome.merge, was_approved=False)
    if work.follows_ruling and (paths := (*outcome.merge.conflicted, *outcome.grown)):
        _call_for_person(draft, task, paths)
    if conflicts:
        draft.log(log.Conflicted(outcome.merge.conflicted), task)
        draft.set_progress(task, rung=RUNG_AGENT)
        news = f"{news}\n\n{_RESOLVE}\n{conflicts}"
    if conflicts and before.state == "checking":
        draft.set_progress(task, feedback=before.feedback)  # All of it is in the text that it is sent.
        verification.send_back(draft, task, "conflict", news, may_catch_up=False)
    elif worker.alive and worker.activity != "starting":
        if before.state == "checking":
            news += "\n\nYour checks run again. There is nothing for you to do unless they fail."
        workers.send_message(draft, worker.id, "notice", news)


def _call_for_person(draft: Draft, task: str, paths: tuple[str, ...]) -> None:
    """Lines that the operator turned down may have become the task's own, so no automatic review will do."""
    draft.set_progress(task, kept_lines=(*draft.run.progress[task].kept_lines, *paths))
    if draft.run.review_of(task) != "human":
        draft.set_progress(task, checkpoint=True)


_RESOLVE = (
    "Your change conflicts with it, and the merge has been started in your worktree. Resolve the conflict "
    "so that your task holds on the new version, bring back nothing that was taken out, and report done."
)


def _move_and_check(draft: Draft, task: str, stack: Stack) -> None:
    progress = draft.run.progress[task]
    if progress.state == "approved":
        merge_queue.withdraw(draft, task)
        approval = Approval(progress.base or "", progress.commit or "", progress.changes)
        draft.set_progress(task, approval=approval)
    if draft.run.tasks[task].run:
        _run_again(draft, task, stack)
        return
    if progress.state != "checking":
        draft.move(task, "check again", parked="", outage="")
    _begin(draft, task, stack)
    workers.hold_locks(draft, progress.worker or "")
    draft.add_job(lanes.WorkerLane(progress.worker or ""), jobs.Check())


def _begin(draft: Draft, task: str, stack: Stack) -> None:
    run, progress = draft.run, draft.run.progress[task]
    # Merged tasks stay on the list, since one of them may yet be reverted.
    merged = (id for id in progress.built_on if run.progress[id].state == "merged")
    built_on = {id: run.progress[id].commit or "" for id in merged} | stack.tasks
    draft.log(log.Restacked(tuple(stack.tasks)), task, _cause(run, task))
    work = jobs.Restack(
        stack.commit or "", built_on, _news(run, task), int(draft.now), _follows_ruling(run, task)
    )
    # The caps count its failures on one version of the work beneath, whose own caps bound the versions.
    draft.set_progress(task, built_on=built_on, must_restack=True, reworks=0, conflicts=0)
    draft.add_job(lanes.WorkerLane(progress.worker or ""), work)


def _follows_ruling(run: Run, task: str) -> bool:
    """Whether work beneath the task is gone, or has changed under a person's review."""
    changed = ahead.changed_beneath(run, task)
    is_reviewed = any(run.review_of(id) == "human" or run.progress[id].checkpoint for id in changed)
    return is_reviewed or run.progress[task].must_restack


def _run_again(draft: Draft, task: str, stack: Stack) -> None:
    """A command's output was made from the old input, so it starts anew in a clean worktree."""
    before = draft.run.progress[task]
    draft.log(log.Restacked(tuple(stack.tasks), reruns=True), task, _cause(draft.run, task))
    restarts.start_afresh(draft, task)
    draft.set_progress(
        task,
        started_ahead=True,
        built_on=stack.tasks,
        rework=Rework(),
        approval=before.approval,
        given_message=before.given_message,
    )


def _cause(run: Run, task: str) -> str:
    changed = ahead.changed_beneath(run, task)
    return f"{listing(changed)} changed beneath it" if changed else "work beneath it was taken out"


def _news(run: Run, task: str) -> str:
    """Say what has become of each task beneath, in the words of its worker and of the operator."""
    built_on, lines = run.progress[task].built_on, []
    for id in ahead.changed_beneath(run, task):
        lower = run.progress[id]
        asked = f" The operator had asked: {one_line(lower.rulings[-1], 500)}" if lower.rulings else ""
        said = f" Its worker says: {one_line(lower.update, 500)}" if lower.update else ""
        what = "was split off, and is new" if built_on[id] == NOT_YET_BENEATH else "has a new version"
        lines.append(f"- `{id}` {what}.{asked}{said}")
    gone = (id for id in run.tasks[task].needs if id not in built_on and run.progress[id].state != "merged")
    return "\n".join([*lines, *(f"- The work of `{id}` is no longer there." for id in gone)])


def _for_worker(run: Run, task: str, work: jobs.Restack, outcome: jobs.Restacked) -> str:
    old, new = run.progress[task].base or "", outcome.merge.base
    lines = ["The work beneath yours has changed, and your own change has been moved onto it.", work.news]
    if outcome.changed:
        lines.append(f"It differs in {listing(outcome.changed, 30)}: see `git diff {old[:12]} {new[:12]}`.")
    return "\n".join(filter(None, lines))
