"""The glyph and the colour of each state. Either is enough to tell the states apart."""

from typing import NamedTuple

from dagmux.agents.activity import InBackground
from dagmux.base.text import duration, gist
from dagmux.github.model import PullRequest
from dagmux.plan.model import TaskState
from dagmux.run import causes
from dagmux.run.query import sessions
from dagmux.run.query.status import Status
from dagmux.run.state import Activity, DecisionKind, RunState
from dagmux_tui.text.plain_words import in_plain_words


class Mark(NamedTuple):
    glyph: str
    meaning: str
    """The name of its colour."""


STATES: dict[TaskState, Mark] = {
    "pending": Mark("○", "muted"),
    "running": Mark("●", "running"),
    "plan_ready": Mark("≡", "attention"),
    "checking": Mark("◐", "running"),
    "review": Mark("◆", "attention"),
    "approved": Mark("▲", "merged"),
    "merged": Mark("✓", "merged"),
    "skipped": Mark("⊘", "muted"),
    "failed": Mark("✗", "failed"),
    "blocked": Mark("■", "failed"),
    "partial": Mark("◔", "failed"),
}
ACTIVITIES: dict[Activity, Mark] = {
    "starting": Mark("◌", "running"),
    "working": STATES["running"],
    "permission": Mark("!", "attention"),
    "dialog": Mark("▣", "attention"),
    "idle": Mark("◇", "attention"),
    "silent": Mark("≈", "attention"),
    "limited": Mark("◷", "waiting"),
    "dead": Mark("†", "failed"),
    "unknown": Mark("≈", "attention"),
}
LOCK = Mark("⊠", "waiting")
DECISIONS: dict[DecisionKind, Mark] = {
    "start": Mark("►", "attention"),
    "plan": STATES["plan_ready"],
    "review": STATES["review"],
    "question": Mark("?", "attention"),
    "split": Mark("↳", "attention"),
    "attention": ACTIVITIES["permission"],
    "failure": STATES["failed"],
    "orphaned": Mark("⊘", "attention"),
    "land": Mark("⇣", "attention"),
}
RUNS: dict[RunState, Mark] = {
    "proposed": DECISIONS["start"],
    "running": STATES["running"],
    "paused": Mark("‖", "waiting"),
    "waiting": STATES["review"],
    "deadlocked": STATES["blocked"],
    "complete": STATES["merged"],
    "landed": Mark("⇣", "merged"),
    "aborted": STATES["skipped"],
    "stopped": Mark("‖", "muted"),
    "closed": STATES["skipped"],
}
LEGEND: list[tuple[Mark, str]] = [
    *((mark, state.replace("_", " ")) for state, mark in STATES.items()),
    (ACTIVITIES["starting"], "starting"),
    (ACTIVITIES["permission"], "asks permission"),
    (ACTIVITIES["dialog"], "at a dialog"),
    (ACTIVITIES["idle"], "idle, or your turn"),
    (ACTIVITIES["silent"], "silent"),
    (ACTIVITIES["limited"], "rate-limited"),
    (ACTIVITIES["dead"], "not running"),
    (DECISIONS["question"], "has a question"),
    (DECISIONS["split"], "proposes a split"),
    (LOCK, "waits for a lock"),
    (Mark("━", "muted"), "critical path"),
]


def task_mark(status: Status, task: str) -> Mark:
    """The one mark that says most about a task: its state or, while it runs, what its worker is doing."""
    progress = status.run.progress[task]
    if progress.state in ("running", "checking") and status.lock_wait(task):
        return LOCK
    if progress.state != "running":
        return DECISIONS["attention"] if held_up(status, task) else STATES[progress.state]
    if progress.questions:
        return DECISIONS["question"]
    if status.run.is_session and (turn := sessions.turn(status.run)) != "working":
        return ACTIVITIES["idle"] if turn == "your turn" else RUNS[turn]
    worker = status.run.worker_of(task)
    is_there = worker and worker.place not in status.run.head.absent
    mark = ACTIVITIES[worker.activity if worker and is_there else "starting"]
    if worker and is_there and isinstance(worker.substate, InBackground):
        mark = ACTIVITIES["working"]
    if task in status.run.decisions and mark.meaning != "attention":
        return DECISIONS["attention"]
    return DECISIONS["split"] if mark.meaning != "attention" and proposed_by(status, task) else mark


def pull_request_mark(pull: PullRequest) -> Mark:
    if pull.state != "open":
        return STATES["merged" if pull.state == "merged" else "skipped"]
    if pull.failed or pull.conflicts:
        return STATES["failed"]
    if pull.comments:
        return STATES["review"]
    return STATES["checking"] if pull.pending else RUNS["landed"]


def held_up(status: Status, task: str) -> str:
    """Why a task's checks or merge wait for the operator, in a word; empty where they simply go on."""
    decision = status.run.decisions.get(task)
    on_its_way = status.run.progress[task].state in ("checking", "approved")
    return cause_name(decision.why) if on_its_way and decision and decision.why else ""


def state_note(status: Status, task: str) -> str:
    """The state of a task, or else what keeps it in that state."""
    state, worker = status.run.progress[task].state, status.run.worker_of(task)
    lacks_host = state == "checking" and worker and worker.place in status.run.head.absent
    return held_up(status, task) or (status.activity(task) if lacks_host else "") or state.replace("_", " ")


def cause_name(why: causes.Cause) -> str:
    """A decision's cause in a plain word or two."""
    return "cannot merge" if isinstance(why, causes.Parked) else causes.name(why)


def proposed_by(status: Status, task: str) -> str:
    """The piece that a task wants split off, while the operator has yet to rule on it."""
    run = status.run
    return next((id for id, one in run.proposals.items() if one.parent == task and id in run.decisions), "")


def task_note(status: Status, task: str) -> str:
    """The words that go with `task_mark`."""
    progress = status.run.progress[task]
    if status.run.is_session and progress.state in ("skipped", "approved"):
        return "closed" if progress.state == "skipped" else "landing"
    if progress.state != "running":
        return state_note(status, task)
    if lock := status.lock_wait(task):
        return f"lock {lock.name}"
    if progress.questions or proposed_by(status, task):
        return "question" if progress.questions else "split?"
    activity = status.activity(task) or "starting"
    worker = status.run.worker_of(task)
    since = worker.since if worker and status.run.is_session else progress.since
    return f"working {duration(status.now - since)}" if activity == "working" else activity


def task_reason(status: Status, task: str) -> str:
    """Why a task waits or failed, or what it wants of the operator; empty while it simply works."""
    piece = proposed_by(status, task)
    return in_plain_words(gist(status.reason(task))) or (piece and f"needs you: wants to split off {piece}")
