"""A rate limit: a visible wait that ends by itself, a capped number of times, and spends no rework round."""

from dagmux.agents.activity import AtQuotaDialog, Retrying
from dagmux.agents.resets import reset_time
from dagmux.base.text import duration
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.rules import workers
from dagmux.run.state import Worker

RETRY_SECONDS = 60
"""How long new tasks keep away from an agent that is retrying by itself, before that is looked at again."""


def begin(draft: Draft, worker: Worker, resets_at: float | None) -> None:
    """The worker has hit a limit, which holds for every worker of its agent."""
    config, now = draft.run.config.agent_config(worker.agent or ""), draft.now
    named = resets_at or reset_time(worker.detail, now) or 0
    if isinstance(worker.substate, Retrying):
        _wait(draft, worker, max(named, now + RETRY_SECONDS), resume=True)
        return
    until = named if named > now else now + config.limit_minutes * 60
    _wait(draft, worker, until, resume=worker.limit_tries < config.limit_tries)
    draft.log(log.Notice(), worker.task, f"{worker.agent} is rate-limited for {duration(until - now)}")


def end(draft: Draft, worker: Worker) -> None:
    """The worker goes on before its time, so new tasks need not keep away either."""
    draft.set_worker(worker.id, resumes_at=None)
    _lift(draft, worker.agent)


def wait_without_program(draft: Draft, worker: Worker) -> None:
    """The program has given up at its limit. The wait goes on without it."""
    detail = worker.substate.words if isinstance(worker.substate, Retrying | AtQuotaDialog) else worker.detail
    ended = draft.set_worker(worker.id, ended=True, detail=detail, substate=None)
    if isinstance(worker.substate, Retrying):
        begin(draft, ended, None)


def expire(draft: Draft, worker: Worker) -> None:
    """The time at which the worker's limit should reset has come."""
    if isinstance(worker.substate, Retrying):
        begin(draft, worker, None)
    elif is_at_work(draft, worker):
        try_again(draft, worker)
    elif isinstance(worker.substate, AtQuotaDialog):
        workers.halt(draft, worker.id)  # The next message starts the program again.
    else:
        _stop_waiting(draft, worker)


def try_again(draft: Draft, worker: Worker) -> None:
    cap, tries = draft.run.config.agent_config(worker.agent or "").limit_tries, worker.limit_tries + 1
    count = f"{tries} of {cap}" if tries <= cap else "on your word"
    draft.log(log.Notice(), worker.task, f"trying again after the rate limit ({count})")
    _stop_waiting(draft, worker)
    draft.set_worker(worker.id, limit_tries=tries)
    workers.send_work(draft, worker.id, "notice", "The rate limit should be over. Carry on with your task.")
    if isinstance(worker.substate, AtQuotaDialog):
        workers.launch(draft, worker.id)


def is_at_work(draft: Draft, worker: Worker) -> bool:
    return draft.run.progress[worker.task].state == ("checking" if worker.checker else "running")


def _stop_waiting(draft: Draft, worker: Worker) -> None:
    workers.set_activity(draft, worker.id, "dead" if worker.ended else "idle", resumes_at=None)


def _wait(draft: Draft, worker: Worker, until: float, *, resume: bool) -> None:
    others = (w.resumes_at or 0 for w in _limited(draft, worker.agent) if w.id != worker.id)
    draft.set_head(limits=draft.run.head.limits | {worker.agent or "": max([until, *others])})
    draft.set_worker(worker.id, resumes_at=until if resume else None)


def _lift(draft: Draft, agent: str | None) -> None:
    if not _limited(draft, agent):
        draft.set_head(limits={name: until for name, until in draft.run.head.limits.items() if name != agent})


def _limited(draft: Draft, agent: str | None) -> list[Worker]:
    return [w for w in draft.run.workers.values() if w.agent == agent and w.activity == "limited"]
