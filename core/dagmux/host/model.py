"""What the engine and a host tell each other.

No value holds a path of either machine, so each can cross a pipe as it is. File names are relative
to the repository's root.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dagmux.agents.activity import Activity, Substate
from dagmux.config.model import Config
from dagmux.errors import Cancelled as Cancelled
from dagmux.errors import DagmuxError
from dagmux.run import places
from dagmux.run.reports import AnyReport

OBJECT_ID = r"\A[0-9a-f]{40}([0-9a-f]{24})?\Z"
ObjectId = Annotated[str, Meta(pattern=OBJECT_ID)]
"""A host's word for a commit or a tree goes into git's arguments, so it can be nothing else."""

Liveness = Literal["running", "gone", "unreachable"]
"""Only `gone` restarts a worker. It means that the program has ended, and that no report of it waits."""

Hooks = Literal["always", "never", "if whole"]
"""When a commit runs the repository's hooks. A commit is whole if it is the task's only one."""

INPUTS = "\0inputs"
RESULT = "\0result"
"""In a brief, these stand for the worker's folder of inputs and its result file. The host fills them in."""
PORTS = "\0ports"
"""In a brief, this stands for the worker's ports, which the host chooses."""
ENTRIES = "entries"
"""The folder among a judge's inputs that holds what it chooses from."""


class SetupFailed(DagmuxError):
    """A `[worktree] setup` command failed."""


class NoAnswer(Exception):
    """The place cannot be used now. This is no `DagmuxError`, since it is nobody's failure."""

    def __init__(self, why: places.Queued | places.Unreachable | places.Ended | None) -> None:
        """With no reason, the place has not been asked for, or has been given back."""
        super().__init__(why.reason if why else "it is not in use")
        self.why = why
        self.cut_a_call = False
        """Whether the place had answered, and its link broke during the call."""


class JobSpec(Struct, frozen=True, kw_only=True, tag=True):
    """On whose behalf a call is made. By itself it stands for the run, whose worktree is the gates'."""

    job: str
    """The id by which `Host.cancel` calls it off; empty for a call that belongs to no job."""
    config: Config
    tip: str
    """The integration branch's commit."""
    port: int


class WorkerSpec(JobSpec, frozen=True, kw_only=True):
    """A worker and its task, as they stood when the job began."""

    id: str
    task: str
    agent: str | None
    interactive: bool
    checker: bool
    pane: str | None
    conversation: str | None
    locks: tuple[str, ...]
    attempt: int
    round: int
    result_name: str
    """The name of the file that it hands in, if it hands one in."""
    has_checks: bool
    branch: str | None
    """None for a checker, whose worktree is detached."""
    base: str | None
    commit: str | None
    """The commit that was last checked."""
    merged: tuple[str, ...]
    """The checked commits of those of its tasks that have merged."""
    moved_from: str | None = None
    """The last snapshot of the task's earlier worker, whose place was lost. The worktree begins as that."""
    subfolder: str = ""
    """An agent starts in this folder of its worktree."""
    is_early: bool = False
    """The task has not started, so its worktree cannot hold work."""
    launches_next: bool = False
    """For `prepare`: the worker's first launch follows at once."""
    is_session: bool = False
    start: str | None = None
    """For `prepare` in a session: the commit of its branch, which may have existed before."""


class Prepared(Struct, frozen=True):
    base: ObjectId
    is_large: bool
    """Whether a checkout takes long enough for spare worktrees to pay."""
    note: str = ""
    """The operator is told this."""


class Brief(Struct, frozen=True):
    text: str
    entries: tuple[str, ...] | None = None
    """For a judge, the names of its entries. Any other file in their folder is removed."""
    title: str = ""
    """An agent that has lost its conversation is told this again. A session has none."""


class Program(Struct, frozen=True):
    """One launch of a worker's agent or command."""

    launch: int
    brief: Brief
    command: str
    """The shell command of a task that has no agent."""
    model: str | None
    prompt: str | None = None
    """A session's first words as they were typed. None points the agent at its brief."""
    undelivered: tuple[str, ...] = ()
    """The ids of the messages whose arrival the worker has not confirmed."""


class Launched(Struct, frozen=True):
    pane: str
    reports_start: bool


class Committed(Struct, frozen=True):
    commit: ObjectId
    tree: ObjectId
    parents: tuple[ObjectId, ...]
    message: str = ""
    is_accepted: bool = False
    """Whether the hooks have seen the task's whole change, with `message`."""
    mended: tuple[str, ...] = ()
    """The files that a hook changed before it let the commit pass."""
    left_out: tuple[str, ...] = ()
    """The files of set-up's that the worker had added to git."""


class CaughtUp(Struct, frozen=True):
    base: ObjectId
    """The commit that is being merged in, which has the content of the integration branch."""
    conflicted: tuple[str, ...] = ()
    tree: ObjectId | None = None
    """The worktree's content with its conflict markers, where there are any."""
    unmarked: tuple[str, ...] = ()
    """The paths in conflict that have no markers."""


class GateFailure(Struct, frozen=True):
    gate: str
    text: str
    """What failed and what it printed, for a worker or the operator."""
    has_output: bool = True
    """False where the command printed nothing by which to tell this failure from another."""


class Snapshot(Struct, frozen=True):
    commit: ObjectId
    content: str
    """A token that is the same for as long as the worktree is."""
    left_out: tuple[str, ...] = ()
    """The untracked files that are over `worktree.snapshot_megabytes`."""


class Swept(Struct, frozen=True):
    """The remains of removed worktrees: the bytes that went, those that stay, and why they do."""

    freed: int
    left: int
    problems: tuple[str, ...]


class Watched(Struct, frozen=True, kw_only=True):
    """What the engine believes of a live worker, which the host compares with its pane."""

    id: str
    launch: int
    agent: str | None
    interactive: bool
    activity: Activity
    detail: str
    substate: Substate | None
    since: float
    permission: str
    conversation: str | None
    task_since: float
    """When its task entered its present state."""
    has_mail: bool
    is_session: bool = False
    has_prompt: bool = True
    """Whether the agent starts with something to do."""
    holds_up_restack: bool = False
    """Its finished task is restacked as soon as the agent pauses."""


class Incoming(Struct, frozen=True):
    """One item of a host's stream of reports."""

    worker: str
    id: str
    """Empty for what the host saw by itself, which gets no answer."""
    report: AnyReport | None = None
    fault: str = ""
    """Why there is no `report`: the worker's file could not be read."""
