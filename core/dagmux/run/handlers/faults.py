"""A run in which a rule has raised an exception: setting it aside, trying again, and aborting it.

Any rule may be the faulty one, so this module calls none. It writes to the draft directly.
"""

from msgspec.structs import replace

from dagmux.errors import DagmuxError
from dagmux.plan.model import UNDER_WAY
from dagmux.run import causes, jobs, lanes, log, places
from dagmux.run.draft import Draft
from dagmux.run.requests import Reply
from dagmux.run.rules import early_worktrees
from dagmux.run.state import FINISHED, Decision

ABORTED = "The run was aborted."


def set_aside(draft: Draft, error: str) -> None:
    """Stop the run where it stands. Its jobs stay in it, and are repeated once it goes on."""
    draft.set_head(fault=error)
    draft.log(log.Trouble(), text=f"dagmux has a fault: {error}")
    if draft.run.head.aborted:
        return
    for job in [job for job in draft.run.jobs.values() if job.request]:
        draft.put("jobs", job.id, replace(job, request=""))
        hint = "After `dagmux approve start` the request is still carried out."
        draft.replies[job.request] = Reply(
            f"The run is set aside, since dagmux has a fault: {error}", DagmuxError.exit_code, hint
        )
    if draft.run.state not in FINISHED:
        reason = "set aside after a fault in dagmux"
        draft.set_head(state="paused", reason=reason)
        draft.log(log.RunChanged("paused"), text=reason)
    decision = Decision.caused_by("start", "start", None, causes.Fault(error))
    draft.put("decisions", "start", replace(decision, rev=draft.next_serial(), opened=draft.now))
    draft.log(log.DecisionOpened("start", "start"), text=decision.summary)


def take_up(draft: Draft) -> None:
    """Let the rules have the run again, and have all that follows from its state worked out anew."""
    if draft.run.is_set_aside:
        draft.put("decisions", "start", None)
        draft.log(log.DecisionClosed("start", "start", "yes"))
    draft.set_head(fault="")
    draft.touched |= dict.fromkeys(draft.run.tasks)


def abort(draft: Draft, request: str) -> None:
    """End every worker. A `Publish` job stays, since it may have moved the integration branch already."""
    run = draft.run
    publishing: set[str] = set()
    for job in run.jobs.values():
        if not isinstance(job.work, jobs.Publish | jobs.Retire | jobs.RemoveEarly):
            draft.put("jobs", job.id, None)
        elif isinstance(job.work, jobs.Publish):
            publishing.update(result.task for result in job.work.built.results)
    for id, progress in run.progress.items():
        if progress.state in UNDER_WAY and id not in publishing:
            draft.move(id, "fail", ABORTED, carry_on=False)
    for worker in run.workers.values():
        if not worker.retired:
            draft.set_worker(
                worker.id,
                activity="dead",
                substate=None,
                locks=(),
                resumes_at=None,
                retired=True,
                reserved=False,
            )
            draft.add_job(lanes.WorkerLane(worker.id), jobs.Retire(places.is_granted(worker.place)))
    for decision in run.decisions.values():
        draft.put("decisions", decision.id, None)
        draft.log(log.DecisionClosed(decision.id, decision.kind, "gone"), decision.task)
    for id in run.proposals:
        draft.put("proposals", id, None)
    for id in run.messages:
        draft.put("messages", id, None)
    early_worktrees.remove_all(draft)
    draft.set_head(aborted=True, state="aborted", reason="", ended=draft.now, untidy=False, collisions=())
    draft.log(log.RunChanged("aborted"))
    draft.add_job(lanes.INTEGRATION, jobs.Tidy(), request, after=tuple(draft.run.jobs))


def end_job(draft: Draft, job: jobs.Job, outcome: jobs.Outcome) -> None:
    """Record the end of a job in a run that is aborted and has a fault, and answer the job's request."""
    draft.put("jobs", job.id, None)
    if isinstance(job.work, jobs.Publish):
        _end_publish(draft, job.work, succeeded=not isinstance(outcome, jobs.Failed))
    match outcome:
        case jobs.Failed(note, code, hint):
            reply = Reply(note, code, hint)
        case jobs.Landed():
            draft.set_head(tip=outcome.tip, landed=outcome.commit, landed_at=draft.now)
            reply = Reply(outcome.note)
        case _ if isinstance(job.work, jobs.Tidy):
            reply = Reply("Aborted. What was merged stays merged, and the worktrees stay.")
        case _:
            hint = f"What was merged is on {draft.run.integration}."
            reply = Reply(f"dagmux has a fault: {draft.run.head.fault}", DagmuxError.exit_code, hint)
    if job.request:
        draft.replies[job.request] = reply
    elif isinstance(outcome, jobs.Failed):
        draft.log(log.Trouble(), text=outcome.note)


def _end_publish(draft: Draft, work: jobs.Publish, *, succeeded: bool) -> None:
    if succeeded:
        draft.set_head(tip=work.built.new)
        if isinstance(work.origin, jobs.Revert):
            draft.move(work.origin.task, "take out", "reverted")
    for result in work.built.results:
        if succeeded and result.status == "merged":
            draft.move(result.task, "merge", merge=result.commit, rung=result.rung)
        else:
            draft.move(result.task, "fail", ABORTED)
