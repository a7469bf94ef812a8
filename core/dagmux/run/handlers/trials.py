"""Trials: the worktrees in which the operator tries a result. Each lasts for one `dagmux try`."""

from dagmux.errors import Refused
from dagmux.run import jobs, lanes
from dagmux.run.draft import Draft
from dagmux.run.query.availability import trial_commit
from dagmux.run.requests import Reply, Try
from dagmux.run.rules import workers


def begin(draft: Draft, request_id: str, request: Try) -> None:
    commit = trial_commit(draft.run, request.task)
    trials = draft.run.head.trials | {request.id: workers.free_port(draft)}
    draft.set_head(trials=trials, untidy=True)
    draft.add_job(lanes.TRIALS, jobs.PrepareTrial(request.id, commit), request_id)


def end(draft: Draft, request_id: str, trial: str) -> None:
    """A trial that is given up during its set-up does not wait for that."""
    for job in draft.jobs_in(lanes.TRIALS):
        if isinstance(job.work, jobs.PrepareTrial) and job.work.id == trial:
            draft.put("jobs", job.id, None)
            draft.replies[job.request] = Reply("The trial was given up.", Refused.exit_code)
    draft.add_job(lanes.TRIALS, jobs.RemoveTrials(), request_id)


def sweep(draft: Draft) -> None:
    """Remove the worktrees of trials whose command was killed before it could end them."""
    if draft.run.head.trials:
        draft.add_job(lanes.TRIALS, jobs.RemoveTrials())


def removed(draft: Draft, ids: tuple[str, ...]) -> None:
    draft.set_head(trials={id: port for id, port in draft.run.head.trials.items() if id not in ids})
