"""The commands that go through the queue: land, sync, revert and clean. Each is answered by its job."""

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.errors import Refused
from dagmux.plan.graph import descendants
from dagmux.plan.model import FINISHED_STATES, STUCK
from dagmux.run import jobs, lanes, log, requests
from dagmux.run.draft import Draft
from dagmux.run.query import pull_requests
from dagmux.run.rules import following, merge_queue, orphans, workers


def land(draft: Draft, request: str, wanted: requests.Land) -> None:
    work = jobs.Land(
        wanted.commit or "",
        wanted.squash,
        wanted.pr,
        wanted.per_task,
        message=wanted.message,
        branch=wanted.branch,
        accept_commits=wanted.accept_commits,
        force_push=wanted.force_push,
    )
    _enqueue(draft, work, request)


def sync(draft: Draft, request: str, wanted: requests.Sync) -> None:
    _enqueue(draft, jobs.Sync(wanted.replay, wanted.force_push, wanted.drop_commits), request)


def withdraw(draft: Draft, request: str) -> str:
    """Call off the job of a request that nobody waits for any more, unless it has begun to move a branch."""
    queued = draft.jobs_in(lanes.INTEGRATION)
    job = next((job for job in queued if job.request == request), None)
    if job is None:
        return ""
    has_begun = job is queued[0]
    match job.work:
        case jobs.Land() if has_begun:
            draft.put("jobs", job.id, replace(job, work=replace(job.work, withdrawn=True)))
            return "The landing stops after the gates. If it was past them already, `dagmux status` says so."
        case jobs.Publish(built, jobs.Land() as origin) if not built.landed:
            draft.put("jobs", job.id, replace(job, work=jobs.Publish(built, replace(origin, withdrawn=True))))
            return "Nothing was landed."
        case jobs.Land() | jobs.Sync() | jobs.Revert() | jobs.Clean() if not (
            has_begun and isinstance(job.work, jobs.Clean)
        ):
            draft.put("jobs", job.id, None)
            draft.replies[request] = requests.Reply("It was called off.", Refused.exit_code)
            return "It was called off, and nothing was changed."
    return "It is too late to call that off. `dagmux status` shows how it ended."


def published(draft: Draft, built: jobs.Built, outcome: jobs.Outcome) -> None:
    """The integration branch has moved. Where commits were made anew, the run takes their new ids."""
    merge_queue.advance(draft, built.new)
    if built.new != built.old:
        draft.set_head(green=built.new)
    if isinstance(outcome, jobs.Published):
        gone = set(built.left_out)
        held = [] if built.landed == built.new else [one for one in outcome.foreign if one.commit not in gone]
        draft.set_head(
            foreign=tuple(replace(one, commit=built.replayed.get(one.commit, one.commit)) for one in held)
        )
        _note_pushes(draft, outcome.pushed)
        if draft.run.head.landed == built.old and built.new in outcome.pushed.values():
            draft.set_head(landed=built.new)  # The pull request still proposes all that there is.
    for id, progress in list(draft.run.progress.items()) if built.replayed else ():
        if progress.merge in built.replayed:
            draft.set_progress(id, merge=built.replayed[progress.merge])
    if built.landed:
        draft.set_head(landed=built.landed, landed_at=draft.now)
        draft.log(log.Notice(), text=one_line(built.note, 400))


def landed(draft: Draft, outcome: jobs.Landed) -> None:
    head = draft.run.head
    merge_queue.advance(draft, outcome.tip)
    draft.set_head(
        landed=outcome.commit,
        landed_at=draft.now,
        pull_requests=tuple(dict.fromkeys((*head.pull_requests, *outcome.pull_requests))),
        foreign=tuple(one for one in head.foreign if one.commit not in outcome.accepted),
    )
    _note_pushes(draft, outcome.pushed)
    following.proposed(draft, outcome.proposed)
    draft.log(log.Notice(), text=one_line(outcome.note, 400))


def _note_pushes(draft: Draft, pushed: dict[str, str]) -> None:
    earlier = {name: commit for name, commit in draft.run.head.pushed.items() if name not in pushed}
    draft.set_head(pushed=earlier | pushed)


def revert(draft: Draft, request: str, task: str) -> None:
    _enqueue(draft, jobs.Revert(task), request)


def reverted(draft: Draft, task: str) -> str:
    """Tasks that still wait for a reverted one go on waiting, until the operator retries or skips it."""
    run = draft.run
    below = [id for id in run.tasks if id in descendants(run.tasks, task)]
    unfinished = [id for id in below if run.progress[id].state not in FINISHED_STATES]
    if worker := run.current_worker(task):
        workers.retire(draft, worker.id, remove=True)
    draft.move(task, "take out", "reverted")
    draft.add_job(lanes.MEMORY, jobs.Remember((task,)))
    orphans.mark(draft, task, "reverted")
    if unfinished:
        draft.move(task, "retry")
        draft.move(task, "fail", f"Reverted, and {listing(unfinished)} still depend on it.")
    states = [f"{id} ({run.progress[id].state})" for id in below]
    needed = f"These depend on it: {listing(states, 50)}." if below else "Nothing depends on it."
    return f"Reverted `{task}`. {needed} {orphans.describe(draft.run, task)}".strip()


def clean(draft: Draft, request: str, force: bool) -> None:
    for worker in list(draft.run.workers.values()):
        if force and not worker.retired and draft.run.progress[worker.task].state in STUCK:
            workers.retire(draft, worker.id, remove=False)
    for url in pull_requests.followed(draft.run) if draft.run.head.ended else ():
        following.stop(draft, url)  # The environment that `gh` needs goes with the rest.
    ending = (job.id for job in draft.run.jobs.values() if isinstance(job.work, jobs.Retire | jobs.Remember))
    draft.add_job(lanes.INTEGRATION, jobs.Clean(force), request, tuple(ending))


def _enqueue(draft: Draft, work: jobs.AnyWork, request: str) -> None:
    draft.add_job(lanes.INTEGRATION, work, request)
    draft.set_head(untidy=True)
