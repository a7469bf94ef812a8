"""A session's life: it starts, its agent takes turns with the operator, and it is closed and resumed.

Its one task stays `running` throughout, but for the length of a landing (`session_landing.py`).
"""

from typing import TypedDict, Unpack

from msgspec.structs import replace

from dagmux.agents.activity import Interrupted
from dagmux.base.landed import Landed
from dagmux.base.text import one_line
from dagmux.plan.model import STUCK
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.places import LOCAL
from dagmux.run.query import sessions
from dagmux.run.query.scheduling import agent_for
from dagmux.run.requests import Reply
from dagmux.run.rules import hosts, workers
from dagmux.run.session import Landing, Session
from dagmux.run.state import RunState, Worker


class SessionChanges(TypedDict, total=False):
    dirty: tuple[str, ...]
    pushed: str
    pushed_own: str
    turns: int
    landings: int
    landed: tuple[Landed, ...]
    landing: Landing | None
    stopped: bool
    closed: bool


def update(draft: Draft, **changes: Unpack[SessionChanges]) -> None:
    draft.set_head(session=replace(sessions.of(draft.run), **changes))
    draft.touched[draft.run.name] = None


def begin(draft: Draft, session: Session) -> str:
    """A session has no integration branch to open, so its worktree is the first thing that is made."""
    draft.set_head(session=session, started=draft.now, tip=session.start, port=workers.free_port(draft))
    draft.set_progress(draft.run.name, branch=session.branch)
    if session.pull_request:
        draft.set_head(pull_requests=(session.pull_request.url,))
    return (
        f"Started `{draft.run.name}` on the branch {session.branch}, with {draft.run.setup.base} as its base."
    )


def settle(draft: Draft) -> None:
    """Start the task whenever it is pending: at first, after a retry, and after its host was lost."""
    hosts.replace_ended(draft)
    run, name = draft.run, draft.run.name
    session, progress = sessions.of(run), run.progress[name]
    if session.landing and progress.state not in ("checking", "review", "approved"):
        call_off_landing(draft, Reply(f"The landing of `{name}` is called off. {progress.reason}".strip(), 3))
    if progress.state == "pending" and not (session.closed or run.head.aborted):
        agent, host = agent_for(run, run.tasks[name]), (*run.setup.hosts, LOCAL)[0]
        worker = run.current_worker(name) or workers.create(draft, name, agent, host)
        if session.worktree:
            draft.set_worker(worker.id, worktree=session.worktree)
        draft.move(name, "start", worker=worker.id, started=progress.started or draft.now, carry_on=False)
        draft.add_job(lanes.WorkerLane(worker.id), jobs.Prepare())
        if not worker.alive:
            workers.launch(draft, worker.id)


def state(draft: Draft) -> RunState:
    run = draft.run
    turn = sessions.turn(run)
    if turn == "closed":
        return "running" if run.jobs and run.state != "closed" else "closed"
    if run.decisions and not run.jobs:
        return "waiting"
    if turn == "working" or sessions.of(run).landing:
        return "running"
    return "stopped" if turn == "stopped" else "waiting"


def call_off_landing(draft: Draft, reply: Reply, *, is_trouble: bool = True) -> None:
    """End the landing that is under way, if one is. Whoever waits for it gets `reply`."""
    name, landing = draft.run.name, sessions.of(draft.run).landing
    if landing is None:
        return
    for job in draft.jobs_in(lanes.INTEGRATION, jobs.FindTarget, jobs.LandSession):
        draft.put("jobs", job.id, None)
    if draft.run.progress[name].state in ("checking", "review", "approved"):
        draft.move(name, "send back")
    update(draft, landing=None)
    if landing.request:
        draft.replies[landing.request] = reply
    if reply.code and is_trouble:
        draft.log(log.Trouble(), name, one_line(reply.text, 400))


def activity_changed(draft: Draft, before: Worker) -> None:
    """Raise the one alert of a turn, and withdraw a review that the agent's new turn makes stale."""
    name, worker = draft.run.name, draft.run.workers[before.id]
    if worker.activity == before.activity:
        return
    is_over = sessions.turn(draft.run) == "your turn" and worker.substate != Interrupted()
    if is_over and before.activity in ("working", "permission", "limited"):
        end_turn(draft)
    is_new_turn = (before.activity, worker.activity) == ("idle", "working")
    if is_new_turn and draft.run.progress[name].state == "review":
        call_off_landing(draft, Reply())


def end_turn(draft: Draft, text: str = "") -> None:
    update(draft, turns=sessions.of(draft.run).turns + 1)
    draft.log(log.TurnEnded(), draft.run.name, one_line(text, 400))


def exited(draft: Draft, worker: Worker, code: int | None, how: str, output: str = "") -> None:
    """Nothing restarts a session's agent but the operator, who may have sent it a message meanwhile."""
    is_turn_over = code == 0 and not worker.interactive
    workers.set_activity(draft, worker.id, "dead", how, resumes_at=None)
    update(draft, stopped=not is_turn_over)
    if is_turn_over and any(message.kind != "permission" for message in draft.run.messages.values()):
        workers.launch(draft, worker.id)
    elif is_turn_over:
        end_turn(draft)
    elif code:
        end_turn(draft, f"its program {how}. {output[-300:]}")
    else:
        draft.log(log.Notice(), worker.task, f"its program {how}")


def tell(draft: Draft, text: str) -> None:
    """Give the agent work. One that is stopped stays so, and reads this when it is resumed."""
    worker = draft.run.progress[draft.run.name].worker or ""
    send = workers.send_message if sessions.turn(draft.run) == "stopped" else workers.send_work
    send(draft, worker, "message", text)


def plan_opened(draft: Draft, report: str, outcome: jobs.Outcome) -> None:
    """Answer the agent that has handed in a plan. The new run's own Gate 1 alerts the operator."""
    name, text = draft.run.name, outcome.note
    if isinstance(outcome, jobs.Failed):
        text = f"The plan is refused. {outcome.note}\n{outcome.hint}".strip()
    draft.log(log.Notice(), name, one_line(text, 400))
    if worker := draft.run.current_worker(name):
        workers.send_message(draft, worker.id, "plan", text, report, not isinstance(outcome, jobs.Failed))


def stop(draft: Draft, request: str) -> str | None:
    name = draft.run.name
    call_off_landing(draft, Reply(f"`{name}` was stopped, so nothing has landed.", 3))
    update(draft, stopped=True)
    if worker := draft.run.current_worker(name):
        workers.halt(draft, worker.id, request)
        return None
    return f"Stopped `{name}`."


def close(draft: Draft, request: str) -> str | None:
    name = draft.run.name
    reply = Reply(f"`{name}` was closed, so nothing has landed.", 3)
    if draft.run.progress[name].state == "approved":
        text = f"`{name}` was closed in the last step of its landing, which may have gone through."
        reply = Reply(text, 3, f"After `dagmux resume --run {name}`, `land` leaves out what has landed.")
    call_off_landing(draft, reply)
    if draft.run.progress[name].state != "skipped":
        draft.move(name, "skip", "closed", questions=())
    update(draft, closed=True)
    draft.set_head(untidy=True)
    if worker := draft.run.current_worker(name):
        workers.retire(draft, worker.id, remove=True, request=request)
        return None
    return closed_reply(draft, "")


def closed_reply(draft: Draft, note: str) -> str:
    name = draft.run.name
    kept = f"Its work is on the branch {draft.run.progress[name].branch}."
    if worktree := sessions.of(draft.run).worktree:
        kept = f"Your worktree {worktree} stays as it is."
    return " ".join(filter(None, [f"Closed `{name}`.", kept, note]))


def resume(draft: Draft) -> str:
    """The worker keeps its id and so its folder, by which an agent finds its conversation."""
    run, name = draft.run, draft.run.name
    worker = run.worker_of(name)
    if sessions.of(run).closed:
        update(draft, closed=False)
        draft.set_head(untidy=True)
        if worker and worker.id in run.former:
            draft.put("former", worker.id, None)
            draft.put("workers", worker.id, replace(worker, removed=False, ended_by=""))
        if worker:
            draft.set_worker(worker.id, retired=False, postponed=None)
        draft.move(name, "retry")
    elif run.progress[name].state in STUCK:
        draft.move(name, "retry")
    elif worker and not worker.alive:
        workers.launch(draft, worker.id)
    elif worker and worker.pane is None:
        return f"`{name}` is being set up, and its agent starts after that."
    else:
        return f"`{name}` is running already. Its settings are read anew."
    return f"`{name}` comes back" + (" in its conversation." if worker and worker.conversation else ".")
