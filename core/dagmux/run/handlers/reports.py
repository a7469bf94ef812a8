"""What follows from a worker's report."""

import re
import signal

from dagmux.base.text import one_line, tail
from dagmux.errors import Refused
from dagmux.plan.model import STUCK, UNDER_WAY
from dagmux.run import jobs, lanes, log, reports
from dagmux.run.draft import Draft
from dagmux.run.events import Reported
from dagmux.run.query import commit_messages
from dagmux.run.query.checklist import checklist
from dagmux.run.rules import gsd_markers, rate_limits, sessions, splits, supervision, verification, workers
from dagmux.run.state import Question, Worker

MAX_OPEN_QUESTIONS = 10
MAX_NOTES = 100
CALLS_FOR_ACTION = ("rework", "assignment", "plan", "answer", "message")
"""An agent that exits with one of these unread is started again to read it."""


def handle(draft: Draft, event: Reported) -> str:
    """Act on a report, and return what the worker's command prints."""
    worker, report = draft.run.workers.get(event.worker), event.report
    if isinstance(report, reports.Received):
        return _received(draft, event.worker, report.message)
    if worker is None or worker.retired:
        raise Refused("This worker has been retired, so it has no task.")
    match report:
        case reports.Exited():
            _exited(draft, worker, report, event.facts.output)
        case reports.Observed():
            supervision.observed(draft, worker, event.id, report)
        case reports.Lock():
            supervision.locked(draft, worker, report)
        case reports.Check():
            return checklist(draft.run, worker.task, event.facts.findings, event.facts.flags)
        case reports.Verdict() if worker.checker:
            verification.verdict(draft, worker.task, report.passed, report.text)
            return "Your verdict is recorded."
        case reports.Blocked() if worker.checker:
            verification.verdict(draft, worker.task, None, report.text)
        case reports.Verdict():
            raise Refused("Only a checker gives a verdict.", "Report your work with `dagmux worker done`.")
        case _ if worker.checker:
            raise Refused("A checker only gives a verdict.", "Use `dagmux worker verdict pass|fail -m WHY`.")
        case _:
            return _about_task(draft, worker, event)
    return ""


def _about_task(draft: Draft, worker: Worker, event: Reported) -> str:
    task, progress = worker.task, draft.run.progress[worker.task]
    match event.report:
        case reports.Note(text):
            if len(progress.notes) >= MAX_NOTES:
                raise Refused(f"A task keeps at most {MAX_NOTES} notes.")
            draft.set_progress(task, notes=(*progress.notes, text))
            draft.log(log.Note(), task, one_line(text))
            return "Noted."
        case reports.Done() as done:
            return _done(draft, worker, done)
        case _ if progress.state not in UNDER_WAY or progress.state == "approved":
            raise Refused(f"`{task}` is {progress.state}, so it is too late for that.")
        case reports.Blocked(text):
            verification.fail(draft, task, text, "block")
            return "The operator has been told. Wait for a message."
        case reports.Ask(text):
            if len(progress.questions) >= MAX_OPEN_QUESTIONS:
                raise Refused(f"{MAX_OPEN_QUESTIONS} of your questions are open.", "Wait for their answers.")
            draft.set_progress(task, questions=(*progress.questions, Question(event.id, text)))
            return "Asked. The answer will reach you as a message."
        case reports.Plan(text):
            if progress.state == "plan_ready":
                workers.send_message(
                    draft, worker.id, "notice", "A newer plan replaces it.", progress.plan_request, False
                )
            else:
                draft.move(task, "plan")
                workers.hold_locks(draft, worker.id, release=True)
            draft.set_progress(task, plan=text, plan_request=event.id, plan_approved=False)
            return "Handed in. Do not implement it until the approval reaches you as a message."
        case reports.Split() as split:
            return splits.propose(draft, worker, event.id, split, event.facts.changed or ())
    raise AssertionError(event.report)


def _done(draft: Draft, worker: Worker, done: reports.Done) -> str:
    task, progress = worker.task, draft.run.progress[worker.task]
    unread = [m for m in draft.run.messages.values() if m.worker == worker.id and m.kind == "assignment"]
    merges = (jobs.CatchUp, jobs.Restack) if progress.state == "running" else (jobs.CatchUp,)
    if unread or draft.jobs_in(lanes.WorkerLane(worker.id), *merges):
        raise Refused("There is more for you to do first.", "`dagmux worker next` prints it.")
    if progress.state in ("running", "review"):
        verification.replace_message(draft, task, done.commit_message)
        verification.finish(draft, task, done.summary, done.checkpoint)
    elif progress.state in STUCK and worker.alive:
        verification.replace_message(draft, task, done.commit_message)
        verification.take_summary(draft, task, done.summary)
        draft.move(task, "retry", carry_on=True, checkpoint=True)
    elif progress.state == "checking":
        _done_again(draft, worker, done)
    elif progress.state == "plan_ready":
        raise Refused("Your plan has not been approved yet.", "Wait for the message that says so.")
    elif progress.state not in ("approved", "merged"):
        raise Refused(f"`{task}` is {progress.state}.")
    if said := one_line(done.summary, log.LONGEST_TURN):
        draft.log(log.Said(), task, said)
    if progress.state in ("approved", "merged"):
        return f"`{task}` is {progress.state} already. What you have changed since its checks does not land."
    return f"`{task}` is reported done. If it is sent back, or there is a next task, a message will say so."


def _done_again(draft: Draft, worker: Worker, done: reports.Done) -> None:
    """Take a report that comes during the checks. They begin anew if the hooks have a new message to see."""
    task = worker.task
    before = commit_messages.wanted(draft.run, task)
    verification.replace_message(draft, task, done.commit_message)
    verification.take_summary(draft, task, done.summary)
    draft.set_progress(task, checkpoint=done.checkpoint or draft.run.progress[task].checkpoint)
    if commit_messages.wanted(draft.run, task) != before:
        verification.check_again(draft, task)


def _received(draft: Draft, worker: str, id: str) -> str:
    message = draft.run.messages.get(id)
    if message and message.worker == worker:
        draft.put("messages", id, None)
        draft.touched[message.task] = None
        draft.log(log.MessageDelivered(id), message.task, message.kind)
    return ""


def _exited(draft: Draft, worker: Worker, exit: reports.Exited, output: str) -> None:
    if exit.launch != worker.launch or not worker.alive:
        return
    task, progress, how = worker.task, draft.run.progress[worker.task], _how(exit.code)
    if draft.run.is_session:
        sessions.exited(draft, worker, exit.code, how, _last_launch(output))
        return
    at_work = rate_limits.is_at_work(draft, worker)
    if at_work and worker.activity == "limited" and exit.code != 0:
        draft.log(log.Notice(), task, f"its program {how}, and starts again after the rate limit")
        rate_limits.wait_without_program(draft, worker)
        return
    workers.set_activity(draft, worker.id, "dead", how, resumes_at=None)
    resumable = worker.interactive and exit.code and (exit.code < 0 or worker.conversation)
    unread = any(m.worker == worker.id and m.kind in CALLS_FOR_ACTION for m in draft.run.messages.values())
    output = _last_launch(output)
    failure = f"Its program {how}.\n{tail(output, 3000)}".strip()

    if not at_work:
        if exit.code and not worker.interactive and progress.state in ("checking", "review"):
            verification.fail(draft, task, failure)
    elif draft.jobs_in(lanes.WorkerLane(worker.id), jobs.CatchUp):
        pass  # The program is started again with the feedback that follows.
    elif (exit.code is None or resumable) and worker.restarts < draft.run.config.max_restarts:
        cap = draft.run.config.max_restarts
        draft.log(
            log.Trouble(), task, f"its program {how}; starting it again ({worker.restarts + 1} of {cap})"
        )
        draft.set_worker(worker.id, restarts=worker.restarts + 1)
        workers.launch(draft, worker.id)
    elif worker.checker:
        verification.verdict(draft, task, None, f"No verdict. {failure}")
    elif exit.code == 0 and unread and worker.agent:
        workers.launch(draft, worker.id)
    elif exit.code != 0 or worker.interactive:
        verification.fail(draft, task, failure if exit.code != 0 else f"It never reported done. {failure}")
    elif worker.agent and (progress.questions or gsd_markers.apply(draft, worker, output)):
        pass  # The answer starts it again.
    else:
        verification.finish(draft, task)


def _last_launch(output: str) -> str:
    return re.split(r"(?m)^dagmux: launch \d+", output)[-1]


def _how(code: int | None) -> str:
    if code is None:
        return "was lost"
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code) if -code < signal.NSIG else '?'})"
    return f"exited with code {code}"
