"""What can be done to a worker: create it, start its program, tell it something, end it."""

import zlib
from itertools import count
from typing import Unpack

from dagmux.agents.activity import Activity, Substate, describe
from dagmux.agents.registry import is_interactive
from dagmux.base.text import one_line, slug
from dagmux.run import jobs, lanes, log, places
from dagmux.run.changes import ActivityExtras
from dagmux.run.draft import Draft
from dagmux.run.kinds import MessageKind
from dagmux.run.query import placement
from dagmux.run.state import Message, Run, Usage, Worker

FIRST_PORT, PORT_BLOCKS = 20_000, 1_200
"""Blocks of ten ports, which end below the range that the kernel hands out."""


def create(draft: Draft, task: str, agent: str | None, host: str, *, checker: bool = False) -> Worker:
    """A new worker for the task, with its worktree on the way."""
    run = draft.run
    early = None if checker or host != places.LOCAL else run.head.early.get(task)
    if early:
        draft.set_head(early={id: other for id, other in run.head.early.items() if id != task})
    id = early.worker if early else free_id(run, task, checker=checker)
    port = early.port if early else free_port(draft)
    place, worktree = placement.place_on(run, host, id), f"{run.setup.trees}/{id}"
    if place != places.LOCAL:
        worktree = f"{host}:{placement.folder(run.setup, place)}/runs/{slug(run.name)}/trees/{id}"
    interactive = bool(agent and is_interactive(agent, run.config))
    worker = Worker(id, task, worktree, port, agent, interactive, checker, activity="dead", place=place)
    draft.put("workers", id, worker)
    draft.set_head(untidy=True)
    return worker


def launch(draft: Draft, worker: str, *, new_conversation: bool = False) -> None:
    """Start the worker's program; whatever still runs there is ended first."""
    if new_conversation:
        draft.set_worker(worker, conversation=None, usage=Usage())
    number = draft.set_worker(worker, postponed=None).launch + 1
    set_activity(draft, worker, "starting", launch=number, reminded=False, resumes_at=None)
    draft.add_job(lanes.WorkerLane(worker), jobs.Launch(number))


def set_activity(
    draft: Draft,
    worker: str,
    activity: Activity,
    detail: str = "",
    *,
    substate: Substate | None = None,
    permission: str = "",
    **changes: Unpack[ActivityExtras],
) -> None:
    """Record what the worker's program is doing now. What the operator had seen or been asked is past."""
    draft.set_worker(
        worker,
        activity=activity,
        detail=describe(substate) if substate else detail,
        substate=substate,
        since=draft.now,
        permission=permission,
        dismissed=None,
        ended=False,
        **changes,
    )


def send_message(
    draft: Draft,
    worker: str,
    kind: MessageKind,
    text: str,
    reply_to: str = "",
    ok: bool = True,
    question: str = "",
) -> None:
    """Put a message on its way."""
    task = draft.run.workers[worker].task
    id = f"{draft.next_serial():09}"
    title = one_line(draft.run.tasks[task].title or task, 100)
    needs_title = kind in ("rework", "assignment", "plan") and not draft.run.is_session
    message = Message(
        id,
        worker,
        task,
        kind,
        text,
        draft.now,
        reply_to,
        ok,
        title=title if needs_title else "",
        question=question,
    )
    draft.put("messages", id, message)
    draft.add_job(lanes.WorkerLane(worker), jobs.Deliver(id))
    draft.log(log.MessageSent(id, kind), task, one_line(text, log.LONGEST_TURN) or ("yes" if ok else "no"))


def send_work(
    draft: Draft,
    worker: str,
    kind: MessageKind,
    text: str,
    reply_to: str = "",
    ok: bool = True,
    question: str = "",
) -> None:
    """Give the worker something to act on, starting its program if that has ended."""
    hold_locks(draft, worker)
    send_message(draft, worker, kind, text, reply_to, ok, question)
    if not draft.set_worker(worker, reminded=False).alive:
        launch(draft, worker)


def hold_locks(draft: Draft, worker: str, *, release: bool = False) -> None:
    """Take the task's own locks before the worker's next job, or give them up."""
    holder = draft.run.workers[worker]
    wanted = () if release else draft.run.tasks[holder.task].locks
    if holder.locks != wanted:
        draft.cancel(worker, jobs.HoldLocks)
        draft.set_worker(worker, locks=wanted)
        draft.add_job(lanes.WorkerLane(worker), jobs.HoldLocks(wanted))


def halt(draft: Draft, worker: str, request: str = "") -> None:
    """End the worker's processes, and call off all that it was about to do."""
    draft.cancel(worker, jobs.PrepareEarly, jobs.Prepare, jobs.HoldLocks, jobs.Launch)
    set_activity(draft, worker, "dead", locks=(), resumes_at=None)
    draft.add_job(lanes.WorkerLane(worker), jobs.Halt(), request)


def retire(draft: Draft, worker: str, *, remove: bool, request: str = "") -> None:
    remove = remove or places.is_granted(draft.run.workers[worker].place)  # Its files go with the place.
    # A `clean` that is under way may be removing a worktree that was retired earlier.
    cleaning = draft.jobs_in(lanes.INTEGRATION, jobs.Clean) if draft.run.workers[worker].retired else []
    draft.cancel(worker, jobs.PrepareEarly, jobs.Prepare, jobs.HoldLocks, jobs.Launch)
    set_activity(draft, worker, "dead", locks=(), resumes_at=None, retired=True, reserved=False)
    draft.add_job(
        lanes.WorkerLane(worker), jobs.Retire(remove), request, after=tuple(job.id for job in cleaning)
    )
    draft.needs_dispatch = True


def drop_messages(draft: Draft, worker: str) -> None:
    for message in [message for message in draft.run.messages.values() if message.worker == worker]:
        draft.put("messages", message.id, None)
        if message.kind not in ("notice", "permission"):
            draft.log(
                log.Trouble(), message.task, f"its worker ended without reading: {one_line(message.text)}"
            )


def free_id(run: Run, task: str, *, checker: bool = False) -> str:
    stem = slug(task) + ("-checker" if checker else "")
    names = (stem if number == 1 else f"{stem}--{number}" for number in count(1))
    promised = {early.worker for early in run.head.early.values()}
    return next(name for name in names if not (name in run.workers or name in run.former or name in promised))


def free_port(draft: Draft) -> int:
    """The block of ports that the host tries first. It takes another where this one is in use."""
    # Each repository begins at a block of its own, so that two seldom meet.
    runs = (draft.run, *draft.others)
    taken = {worker.port for run in runs for worker in run.workers.values()} | {run.head.port for run in runs}
    taken |= {port for run in runs for port in run.head.trials.values()}
    taken |= {early.port for run in runs for early in run.head.early.values()}
    start = zlib.crc32(draft.run.setup.root.encode(errors="replace"))
    ports = (FIRST_PORT + (start + step) % PORT_BLOCKS * 10 for step in range(PORT_BLOCKS))
    return next((port for port in ports if port not in taken), FIRST_PORT)
