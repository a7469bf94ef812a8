"""What follows when a place is queued, stops answering, comes back or is ended by its cluster.

A host cannot tell a sleeping laptop from a broken network, so no worker stops itself. When a task moves,
its old worker is fenced instead: it is retired, which refuses its reports, and as soon as its place answers
again it is ended and its work is saved under a rescue ref.
"""

from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.run import jobs, lanes, log, places
from dagmux.run.draft import Draft
from dagmux.run.places import Absence
from dagmux.run.query import placement
from dagmux.run.query.placement import NEEDS_ITS_PLACE
from dagmux.run.rules import premerge, verification, workers
from dagmux.run.state import FINISHED, Worker

MOVED = (
    "You were started again on another machine, since {why}. Your worktree holds your work as of its last "
    "snapshot, so look at `git status` and `git log` first, and redo what is missing."
)


def changed(draft: Draft, place: str, why: places.Queued | places.Unreachable | places.Ended | None) -> None:
    before = draft.run.head.absent.get(place)
    if why is None:
        _set_absence(draft, place, None)
        if before and isinstance(before.why, places.Unreachable):
            draft.log(log.Notice(), text=f"{place} answers again")
        if before and place == placement.gates_place(draft.run):
            premerge.retry_unfinished(draft)
        _take_up_postponed(draft, place)
    elif isinstance(why, places.Ended):
        _set_absence(draft, place, None)
        _ended(draft, place, why)
    elif before and type(before.why) is type(why):
        _set_absence(draft, place, replace(before, why=why))
    else:
        _set_absence(draft, place, Absence(why, draft.now))
        if isinstance(why, places.Unreachable):
            draft.log(log.Trouble(), text=one_line(f"{place} is unreachable: {why.reason}", 400))


def answered(draft: Draft, place: str) -> None:
    """A place that has carried out a job is there, which its monitor would see only at its next look."""
    if place in draft.run.head.absent:
        changed(draft, place, None)


def woke(draft: Draft) -> None:
    """A place's silence counts only while the engine is awake to hear it."""
    for place, absence in draft.run.head.absent.items():
        if not absence.overdue:
            _set_absence(draft, place, replace(absence, since=draft.now))


def tick(draft: Draft) -> None:
    for place, absence in draft.run.head.absent.items():
        settings = placement.settings(draft.run, place)
        if not absence.overdue and draft.now < absence.since + settings.lost_minutes * 60:
            continue
        if not absence.overdue:
            _set_absence(draft, place, replace(absence, overdue=True))
        if settings.on_lost == "move" and isinstance(absence.why, places.Unreachable):
            for worker in _stranded(draft, place):
                may_move = _has_moves(draft, draft.run.progress[worker.task].moves)
                if (
                    may_move
                    and placement.can_move(draft.run, worker)
                    and not draft.run.workers[worker.id].retired
                ):
                    move(draft, worker, f"{worker.host} was unreachable")


def keep_waiting(draft: Draft, place: str) -> None:
    _set_absence(draft, place, Absence(draft.run.head.absent[place].why, draft.now))


def move(draft: Draft, worker: Worker, why: str) -> None:
    """Fence the worker, and have its task start again from the last snapshot, wherever there is room."""
    task, progress = worker.task, draft.run.progress[worker.task]
    if worker.checker:
        draft.cancel(worker.id)
        verification.verdict(draft, task, None, f"The checker gave no verdict, since {why}.")
        return
    for job in draft.jobs_in(lanes.WorkerLane(worker.id)):
        if isinstance(job.work, jobs.CatchUp | jobs.Restack) and not draft.run.is_session:
            draft.set_progress(task, interrupted_merge=job.work)
            break
    unread = [
        one.text for one in draft.run.messages.values() if (one.worker, one.kind) == (worker.id, "message")
    ]
    news = [MOVED.format(why=why)] if worker.launch else []
    verification.suspend_work(draft, task)
    _fence(draft, worker)
    if progress.state != "pending":
        draft.move(task, "restart", f"moves, since {why}", moves=progress.moves + 1)
    draft.set_progress(
        task,
        worker=None,
        moved_from=progress.moved_from or worker.id,
        feedback=(*progress.feedback, *news, *(f"The operator says:\n{text}" for text in unread)),
        plan_request="",
        carry_on=False,
    )


def postponed(draft: Draft, worker: Worker, work: jobs.Halt | jobs.Retire) -> str:
    """Keep a job for when the worker's place answers again, and say so."""
    if not isinstance(worker.postponed, jobs.Retire) or work == jobs.Retire(remove=True):
        draft.set_worker(worker.id, postponed=work)
    if isinstance(work, jobs.Retire):
        workers.drop_messages(draft, worker.id)
    return f"{worker.host} is unreachable. The worker of `{worker.task}` is ended as soon as it answers."


def _take_up_postponed(draft: Draft, place: str) -> None:
    for worker in [one for one in draft.run.workers.values() if one.place == place]:
        if worker.postponed:
            draft.set_worker(worker.id, postponed=None)
            draft.add_job(lanes.WorkerLane(worker.id), worker.postponed)
    is_tidying = draft.jobs_in(lanes.INTEGRATION, jobs.Tidy)
    if place in draft.run.head.unclosed and draft.run.state in FINISHED and not is_tidying:
        draft.add_job(lanes.INTEGRATION, jobs.Tidy(), after=tuple(draft.run.jobs))


def _ended(draft: Draft, place: str, why: places.Ended) -> None:
    _take_up_postponed(draft, place)
    for worker in [one for one in draft.run.workers.values() if one.place == place]:
        if not (worker.retired or worker.ended_by):
            reason = one_line(f"{place} has ended: {why.reason}", 400)
            draft.log(log.Trouble(), worker.task, reason)
            draft.set_worker(worker.id, ended_by=reason)
            workers.set_activity(draft, worker.id, "dead", reason)
            draft.needs_dispatch = True


def replace_ended(draft: Draft) -> None:
    """Move each task that needs a worker whose place has ended, up to `max_restarts` times."""
    for worker in [one for one in draft.run.workers.values() if one.ended_by and not one.retired]:
        progress = draft.run.progress[worker.task]
        if draft.run.workers[worker.id].retired:
            continue
        if worker.reserved:
            _fence(draft, worker)
        elif progress.state in (*NEEDS_ITS_PLACE, "pending"):
            move(draft, worker, worker.ended_by)
            if not worker.checker and progress.state != "pending" and not _has_moves(draft, progress.moves):
                cap = f"It has already moved {progress.moves} times (max_restarts)."
                draft.move(worker.task, "fail", f"{worker.ended_by}\n{cap}")


def _has_moves(draft: Draft, made: int) -> bool:
    return made < draft.run.config.max_restarts


def _fence(draft: Draft, worker: Worker) -> None:
    draft.cancel(worker.id)
    workers.drop_messages(draft, worker.id)
    for piece in [id for id, proposal in draft.run.proposals.items() if proposal.worker == worker.id]:
        draft.put("proposals", piece, None)
    workers.retire(draft, worker.id, remove=True)


def _stranded(draft: Draft, place: str) -> list[Worker]:
    run = draft.run
    return [
        worker
        for worker in run.workers.values()
        if worker.place == place and not worker.retired and run.progress[worker.task].state in NEEDS_ITS_PLACE
    ]


def _set_absence(draft: Draft, place: str, absence: Absence | None) -> None:
    others = {name: one for name, one in draft.run.head.absent.items() if name != place}
    draft.set_head(absent=others | {place: absence} if absence else others)
    draft.touched |= {worker.task: None for worker in draft.run.workers.values() if worker.place == place}
