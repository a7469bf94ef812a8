"""The fields that a draft may change in each record, so that mypy checks the name and type of every write.

Each class repeats the fields of its record in `state.py`, and a test holds the two together.
"""

from typing import Any, TypedDict

from dagmux.agents.activity import Activity, Substate
from dagmux.config.model import Config
from dagmux.contracts.model import Contract
from dagmux.plan.model import Finding, Task
from dagmux.run.causes import LowDisk, NoBranch
from dagmux.run.evidence import Change, CheckResult, Collision, ForeignCommit
from dagmux.run.followed import Followed
from dagmux.run.jobs import CatchUp, Halt, Restack, Retire
from dagmux.run.kinds import RunState
from dagmux.run.places import Absence
from dagmux.run.session import Session
from dagmux.run.stacks import Approval, Rework, Stack
from dagmux.run.state import EarlyWorktree, Premerge, Question, Usage


class SetupChanges(TypedDict, total=False):
    name: str
    source: str
    root: str
    base: str
    socket: str
    session: str
    trees: str
    config: Config
    format: str
    goal: str
    protected: tuple[str, ...]
    contracts: tuple[Contract, ...]
    findings: tuple[Finding, ...]
    planned: tuple[str, ...]
    unfolded: dict[str, tuple[str, ...]]
    slots_reason: str
    consent: str
    plan_config: dict[str, Any]
    flags: dict[str, str]
    pinned: tuple[str, ...]
    defaults: Task | None
    hosts: tuple[str, ...]
    host_folder: str
    subfolder: str


class HeadChanges(TypedDict, total=False):
    created: float
    slots: int
    state: RunState
    reason: str
    started: float | None
    ended: float | None
    paused: bool
    aborted: bool
    selection: tuple[str, ...] | None
    tip: str | None
    green: str | None
    landed: str | None
    landed_at: float
    pull_requests: tuple[str, ...]
    followed: dict[str, Followed]
    allowed: tuple[str, ...]
    revoked: tuple[str, ...]
    pushed: dict[str, str]
    foreign: tuple[ForeignCommit, ...]
    undelivered: tuple[str, ...]
    port: int
    budgets: int
    limits: dict[str, float]
    starts: dict[str, tuple[float, ...]]
    collisions: tuple[Collision, ...]
    trials: dict[str, int]
    early: dict[str, EarlyWorktree]
    low_disk: LowDisk | None
    low_disk_accepted: bool
    no_branch: NoBranch | None
    untidy: bool
    serial: int
    fault: str
    absent: dict[str, Absence]
    unclosed: tuple[str, ...]
    cleaned: bool
    ahead: int | None
    session: Session | None


class ProgressChanges(TypedDict, total=False):
    """The fields of `Progress`, but for those that only `Draft.move` sets."""

    started: float | None
    attempt: int
    reworks: int
    conflicts: int
    round: int
    rev: int
    worker: str | None
    branch: str | None
    base: str | None
    earlier_base: str | None
    commit: str | None
    checked: str | None
    reviewed: str | None
    unresolved: str | None
    conflicted: tuple[str, ...]
    summary: str
    update: str
    given_message: str
    commit_message: str
    checkpoint: bool
    plan: str
    plan_request: str
    plan_approved: bool
    questions: tuple[Question, ...]
    feedback: tuple[str, ...]
    rulings: tuple[str, ...]
    notes: tuple[str, ...]
    checks: tuple[CheckResult, ...]
    changes: tuple[Change, ...]
    flags: tuple[str, ...]
    carry_on: bool
    parked: str
    outage: str
    premerge: Premerge | None
    deadline: float | None
    overdue: bool
    merge: str | None
    rung: str
    winners: tuple[str, ...]
    overruled: tuple[str, ...]
    usage: dict[str, Usage]
    moved_from: str | None
    interrupted_merge: CatchUp | Restack | None
    moves: int
    gave_up_slot: bool
    counts_as_ahead: bool
    rework: Rework | None
    started_ahead: bool
    built_on: dict[str, str]
    orphaned_by: tuple[str, ...]
    must_restack: bool
    stack: Stack | None
    approval: Approval | None
    reported: float | None
    stopped: bool
    kept_lines: tuple[str, ...]


class ActivityExtras(TypedDict, total=False):
    """The fields of `Worker` that may be changed together with its activity."""

    task: str
    worktree: str
    port: int
    agent: str | None
    interactive: bool
    checker: bool
    pane: str | None
    launch: int
    conversation: str | None
    usage: Usage
    restarts: int
    reminded: bool
    limit_tries: int
    resumes_at: float | None
    locks: tuple[str, ...]
    reserved: bool
    retired: bool
    removed: bool


class WorkerChanges(ActivityExtras, total=False):
    """The fields of `Worker`, but for its id."""

    activity: Activity
    detail: str
    since: float
    permission: str
    dismissed: float | None
    ended: bool
    substate: Substate | None
    place: str
    ended_by: str
    postponed: Halt | Retire | None
    kept: str
