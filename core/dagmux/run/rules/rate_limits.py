"""A rate limit: a visible wait that ends by itself, a capped number of times, and spends no rework round."""

from dagmux.agents.resets import reset_time
from dagmux.base.text import duration
from dagmux.run.draft import Draft
from dagmux.run.rules import workers
from dagmux.run.state import Worker
from dagmux.worker.hookmail import AT_DIALOG, RETRYING

RETRY_SECONDS = 60
"""How long new tasks keep away from an agent that is retrying by itself, before that is looked at again."""


def begin(draft: Draft, worker: Worker, resets_at: float | None) -> None:
    """The worker has hit a limit, which holds for every worker of its agent."""
    config, now = draft.run.config.agent_config(worker.agent or ""), draft.now
    named = resets_at or reset_time(worker.detail, now) or 0
    if worker.detail.startswith(RETRYING):
        _wait(draft, worker, max(named, now + RETRY_SECONDS), resume=True)
        return
    until = named if named > now else now + config.limit_minutes * 60
    _wait(draft, worker, until, resume=worker.limit_tries < config.limit_tries)
    draft.log("notice", f"{worker.agent} is rate-limited for {duration(until - now)}", worker.task)


def end(draft: Draft, worker: Worker) -> None:
    """The worker goes on before its time, so new tasks need not keep away either."""
    draft.set_worker(worker.id, resumes_at=None)
    _lift(draft, worker.agent)


def outlast(draft: Draft, worker: Worker) -> None:
    """The program has given up at its limit. The wait goes on without it."""
    detail = worker.detail.removeprefix(f"{RETRYING}: ").removeprefix(f"{AT_DIALOG}: ")
    ended = draft.set_worker(worker.id, ended=True, detail=detail)
    if worker.detail.startswith(RETRYING):
        begin(draft, ended, None)


def fall_due(draft: Draft, worker: Worker) -> None:
    if worker.detail.startswith(RETRYING):
        begin(draft, worker, None)
    elif is_at_work(draft, worker):
        try_again(draft, worker)
    elif worker.detail.startswith(AT_DIALOG):
        workers.halt(draft, worker.id)  # the next message starts it again
    else:
        workers.set_activity(draft, worker.id, "dead" if worker.ended else "idle", resumes_at=None)


def try_again(draft: Draft, worker: Worker) -> None:
    cap, tries = draft.run.config.agent_config(worker.agent or "").limit_tries, worker.limit_tries + 1
    count = f"{tries} of {cap}" if tries <= cap else "on your word"
    draft.log("notice", f"trying again after the rate limit ({count})", worker.task)
    workers.set_activity(
        draft, worker.id, "dead" if worker.ended else "idle", resumes_at=None, limit_tries=tries
    )
    workers.put_to_work(draft, worker.id, "notice", "The rate limit should be over. Carry on with your task.")
    if worker.detail.startswith(AT_DIALOG):
        workers.launch(draft, worker.id)


def is_at_work(draft: Draft, worker: Worker) -> bool:
    return draft.run.progress[worker.task].state == ("checking" if worker.checker else "running")


def _wait(draft: Draft, worker: Worker, until: float, *, resume: bool) -> None:
    others = (w.resumes_at or 0 for w in _limited(draft, worker.agent) if w.id != worker.id)
    draft.set_head(limits=draft.run.head.limits | {worker.agent or "": max([until, *others])})
    draft.set_worker(worker.id, resumes_at=until if resume else None)


def _lift(draft: Draft, agent: str | None) -> None:
    if not _limited(draft, agent):
        draft.set_head(limits={name: until for name, until in draft.run.head.limits.items() if name != agent})


def _limited(draft: Draft, agent: str | None) -> list[Worker]:
    return [w for w in draft.run.workers.values() if w.agent == agent and w.activity == "limited"]
