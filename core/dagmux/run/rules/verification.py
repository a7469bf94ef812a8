"""A task's way from "done" to approved, and the ways back: checks, the checker, rework, failure."""

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.plan.model import UNDER_WAY
from dagmux.run import jobs, lanes, lifecycle, log
from dagmux.run.draft import Draft
from dagmux.run.evidence import UNTIL_CHECK, CheckResult
from dagmux.run.kinds import ReworkCause
from dagmux.run.query import ahead, commit_messages, judges
from dagmux.run.rules import judging, slots, unrunnable, workers
from dagmux.run.stacks import Rework


def restart_clock(draft: Draft, task: str) -> None:
    minutes = draft.run.tasks[task].timeout
    draft.set_progress(task, deadline=minutes and draft.now + minutes * 60, overdue=False)


def finish(draft: Draft, task: str, summary: str = "", checkpoint: bool = False) -> None:
    """The worker says that it is done, which is only a claim until it has been checked."""
    take_summary(draft, task, summary)
    draft.set_progress(task, checkpoint=checkpoint or draft.run.progress[task].checkpoint)
    if draft.run.progress[task].started_ahead:
        draft.set_progress(task, reported=draft.now)
    check(draft, task)


def take_summary(draft: Draft, task: str, text: str) -> None:
    """The first text describes the whole change. A later one says what has changed since."""
    if not draft.run.progress[task].summary.strip():
        draft.set_progress(task, summary=text)
    elif text.strip() and text != draft.run.progress[task].summary:
        draft.set_progress(task, update=text)


def replace_message(draft: Draft, task: str, text: str, accepted: str = "") -> None:
    """Give the task a new commit message. `accepted` is what the `commit-msg` hook made of it, if asked."""
    if message := commit_messages.cleaned(text):
        draft.set_progress(task, given_message=message, commit_message=accepted)


def merge_begun(draft: Draft, task: str, begun: jobs.CaughtUp, *, was_approved: bool) -> str:
    """Record a merge that the worker is to finish, and return what it must know of that."""
    progress, lines = draft.run.progress[task], []
    if marked := [path for path in begun.conflicted if path not in begun.unmarked]:
        lines.append(f"Conflict markers stand in {listing(marked, 30)}.")
    if begun.unmarked:
        lines.append(
            f"In conflict without markers, as when one side deleted the file: {listing(begun.unmarked, 30)}. "
            "Edit or delete each one, or keep it as it is with `git add`."
        )
    draft.set_progress(
        task,
        base=begun.base,
        earlier_base=(progress.earlier_base or progress.base) if begun.conflicted else None,
        conflicted=begun.conflicted,
        interrupted_merge=None,
        unresolved=begun.tree if was_approved else None,
        feedback=(*progress.feedback, "\n".join(lines)) if lines else progress.feedback,
    )
    return "\n".join(lines)


def check(draft: Draft, task: str) -> None:
    worker = draft.run.progress[task].worker or ""
    if request := draft.run.progress[task].plan_request:
        workers.send_message(
            draft, worker, "notice", "Your work is being checked, so the plan is dropped.", request, False
        )
    draft.move(task, "check", plan_request="")
    workers.hold_locks(draft, worker)
    draft.add_job(lanes.WorkerLane(worker), jobs.Check())


def check_again(draft: Draft, task: str) -> None:
    """Start the checks anew. Any that are running are called off, and an approval is void."""
    _retire_checker(draft, task)
    worker = draft.move(task, "check again", parked="", approval=None).worker or ""
    workers.hold_locks(draft, worker)
    draft.add_job(lanes.WorkerLane(worker), jobs.Check())


def record_checks(draft: Draft, id: str, outcome: jobs.Checked) -> list[CheckResult]:
    """Store what the checks have found, and return those that failed."""
    before = draft.run.progress[id]
    kept = [change.path for change in outcome.changes if change.path in before.kept_lines]
    warnings = (f"may keep lines that were taken out beneath it: {listing(kept)}",) if kept else ()
    draft.set_progress(
        id,
        checks=outcome.checks,
        base=outcome.base or before.base,
        earlier_base=None if outcome.base else before.earlier_base,
        commit=outcome.commit or before.commit,
        commit_message=outcome.commit_message,
        checked=outcome.tree,
        changes=outcome.changes,
        flags=(*outcome.flags, *warnings),
        winners=outcome.winners,
        carry_on=False,
        interrupted_merge=None,
        approval=None,
    )
    draft.set_worker(before.worker or "", restarts=0, limit_tries=0)
    failures = [result for result in outcome.checks if not result.passed]
    names = ", ".join(one_line(result.name, 60) for result in failures)
    draft.log(log.ChecksEnded(passed=not failures), id, names)
    return failures


def checked(draft: Draft, id: str, outcome: jobs.Checked) -> None:
    run, task, before = draft.run, draft.run.tasks[id], draft.run.progress[id]
    failures = record_checks(draft, id, outcome)
    if task.plan_first and not before.plan_approved and not before.carry_on:
        text = "Your plan has not been approved. First hand it in with `dagmux worker plan --local FILE`."
        send_back(draft, id, "check", text)
    elif failures and not judges.has_no_verdict_twice(task, before, failures):
        if not unrunnable.investigate(draft, id, failures):
            _fail_checks(draft, id)
    else:
        draft.set_progress(id, checkpoint=before.checkpoint or outcome.needs_person)
        judging.take_verdict(draft, id)
        if before.approval and not outcome.is_as_approved:
            draft.log(log.Notice(), id, "its own change is no longer the one that was approved")
        if before.overruled:
            approve(draft, id)
        elif before.approval and outcome.is_as_approved and not before.questions:
            workers.hold_locks(draft, before.worker or "", release=True)
            draft.log(log.Notice(), id, "its own change is the same, so its approval holds")
            approve(draft, id)
        elif run.review_of(id) == "agent" and not (failures or judges.is_settled(run, id)):
            _create_checker(draft, id)
        else:
            conclude(draft, id)


def ran_without_task(draft: Draft, work: jobs.RunWithoutTask, result: CheckResult | None) -> None:
    """A check that could not run has been tried on the task's base."""
    if unrunnable.is_caused_by_task(work, result):
        _fail_checks(draft, work.task)
    else:
        fail(draft, work.task, unrunnable.reason(work))


def verdict(draft: Draft, task: str, passed: bool | None, text: str) -> None:
    """The checker's finding. None, where it ended without one, leaves the decision to a person."""
    _retire_checker(draft, task)
    progress = draft.run.progress[task]
    draft.set_progress(task, checks=(*progress.checks, CheckResult("checker", bool(passed), text)))
    if passed is False:
        send_back(draft, task, "checker", f"The checker did not pass your work:\n{text}")
        return
    if passed is None:
        draft.set_progress(task, checkpoint=True, flags=(*progress.flags, "the checker gave no verdict"))
    conclude(draft, task)


def conclude(draft: Draft, task: str) -> None:
    """The checks have passed: approve, or wait for a person."""
    run, progress = draft.run, draft.run.progress[task]
    workers.hold_locks(draft, progress.worker or "", release=True)
    person = run.review_of(task) == "human" or run.tasks[task].checkpoint or progress.checkpoint
    if not (person or progress.questions):
        approve(draft, task)
    elif progress.state != "review":
        draft.move(task, "review")


def approve(draft: Draft, id: str) -> None:
    draft.move(id, "approve", parked="", outage="", kept_lines=())
    if not judges.merges(draft.run.tasks[id]):
        draft.move(id, "merge", "handed in its result")
        judging.drop_losers(draft, id)


def send_back(draft: Draft, id: str, cause: ReworkCause, feedback: str, *, may_catch_up: bool = True) -> None:
    """Return the task to its worker, or fail it at the cap. The operator's rejections have no cap."""
    run, task, progress = draft.run, draft.run.tasks[id], draft.run.progress[id]
    reworks = progress.reworks + 1 if cause in ("check", "checker", "gate") else progress.reworks
    conflicts = progress.conflicts + 1 if cause == "conflict" else progress.conflicts
    cap = run.config.max_rework if task.max_rework is None else task.max_rework
    draft.set_progress(id, feedback=(*progress.feedback, feedback), approval=None)
    if task.run:
        fail(draft, id, feedback)
    elif reworks > cap:
        fail(draft, id, f"Still failing after {counted(cap, 'rework')} (max_rework). {feedback}")
    elif conflicts > run.config.max_conflicts:
        fail(draft, id, f"Still in conflict after {conflicts - 1} tries (max_conflicts). {feedback}")
    else:
        # The integration branch lacks the unmerged work beneath a task, which catching up would take out.
        catch_up = may_catch_up and cause in ("conflict", "gate") and not ahead.beneath(run, id)
        draft.set_progress(id, attempt=progress.attempt + 1, reworks=reworks, conflicts=conflicts)
        rework = Rework(feedback, catch_up, was_approved=progress.state != "review")
        _return_to_work(draft, id, rework, cause, feedback)


def _return_to_work(draft: Draft, id: str, rework: Rework, cause: ReworkCause, text: str) -> None:
    """The worker goes on at once if its task has a slot, and else with the next one that is free."""
    progress = draft.run.progress[id]
    draft.move(id, "queue again" if progress.gave_up_slot else "send back")
    draft.log(log.SentBack(cause), id, text)
    if progress.gave_up_slot:
        slots.await_slot(draft, id, rework)
    else:
        restart_clock(draft, id)
        slots.hand_over(draft, progress.worker or "", rework)


def fail(draft: Draft, task: str, reason: str, move: lifecycle.Move = "fail") -> None:
    """Leave the task to the operator. Its worker keeps its worktree, and its program if that still runs."""
    suspend_work(draft, task)
    draft.move(task, move, reason, carry_on=False, approval=None, stopped=move == "stop")


def suspend_work(draft: Draft, task: str) -> None:
    if draft.run.progress[task].state in UNDER_WAY and (worker := draft.run.current_worker(task)):
        _retire_checker(draft, task)
        draft.cancel(worker.id, jobs.Prepare)
        if draft.jobs_in(lanes.WorkerLane(worker.id), jobs.Launch):
            workers.halt(draft, worker.id)
        workers.hold_locks(draft, worker.id, release=True)


def _fail_checks(draft: Draft, id: str) -> None:
    failures = [result for result in draft.run.progress[id].checks if not result.passed]
    if [result.name for result in failures] == [UNTIL_CHECK]:
        _next_round(draft, id, failures[0].output)
    else:
        texts = (f"The check `{result.name}` failed:\n{result.output}" for result in failures)
        send_back(draft, id, "check", "\n\n".join(texts))


def _next_round(draft: Draft, id: str, output: str) -> None:
    task, progress = draft.run.tasks[id], draft.run.progress[id]
    text = f"After round {progress.round} of {task.max_rounds}, `{task.until}` still fails:\n{output}"
    if progress.round >= task.max_rounds:
        fail(draft, id, text, "give up on")
        return
    draft.set_progress(id, round=progress.round + 1, feedback=(*progress.feedback, text))
    which = f"{progress.round + 1} of {task.max_rounds}"
    _return_to_work(draft, id, Rework(is_new_round=True), "round", which)


def _create_checker(draft: Draft, task: str) -> None:
    """Dispatch starts it, once its agent's caps allow."""
    run = draft.run
    maker = run.workers[run.progress[task].worker or ""]
    workers.create(
        draft, task, run.config.checker or maker.agent or run.config.agent, maker.host, checker=True
    )
    draft.set_progress(task, deadline=None, overdue=False)
    draft.needs_dispatch = True


def _retire_checker(draft: Draft, task: str) -> None:
    if checker := draft.run.checker_of(task):
        workers.retire(draft, checker.id, remove=True)
