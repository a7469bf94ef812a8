"""All that is known of a run, as immutable data. These structs are also what the database holds."""

from typing import Any

from msgspec import Struct

from dagmux.agents.activity import Activity as Activity
from dagmux.agents.activity import Substate
from dagmux.base.known_base import KnownBase
from dagmux.base.text import nearest, slug
from dagmux.config.model import Config
from dagmux.contracts.model import Contract
from dagmux.errors import Invalid
from dagmux.plan.model import (
    FINISHED_STATES,
    HOLDS_SLOT,
    HOLDS_TERRITORY,
    Finding,
    Review,
    Task,
    TaskState,
)
from dagmux.run import causes, log, places
from dagmux.run.evidence import Change, CheckResult, Collision, ForeignCommit
from dagmux.run.followed import Followed
from dagmux.run.jobs import CatchUp, Halt, Job, MergeStatus, Restack, Retire
from dagmux.run.kinds import DecisionKind as DecisionKind
from dagmux.run.kinds import MessageKind
from dagmux.run.kinds import RunState as RunState
from dagmux.run.kinds import SplitMode as SplitMode
from dagmux.run.session import Session
from dagmux.run.stacks import Approval, Rework, Stack
from dagmux.schedule import held_up

FINISHED: frozenset[RunState] = frozenset({"complete", "landed", "aborted", "closed"})
"""The states in which a run needs no engine."""


class Record(Struct, frozen=True, omit_defaults=True):
    """A stored value. Defaults are left out, so a new field needs one and an old default never changes."""


class Usage(Record, frozen=True):
    tokens: int = 0
    cost: float | None = None
    """In US dollars, where the agent reports it."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(self.tokens + other.tokens, sum(costs) if costs else None)


class Question(Record, frozen=True):
    request: str
    text: str


class Premerge(Record, frozen=True):
    """What came of merging a task's `commit` on `tip`, and gating it, before its review."""

    commit: str
    tip: str
    status: MergeStatus
    tree: str | None = None
    """The content that passed the gates."""
    detail: str = ""
    was_flaky: bool = False


class Progress(Record, frozen=True):
    """How far one task has come."""

    state: TaskState = "pending"
    since: float = 0
    reason: str = ""
    """Why it failed or was held up. `status.reason` works out why a pending task waits."""
    started: float | None = None
    worked: float = 0
    """Seconds spent running and being checked, which leaves out the wait for review."""
    attempt: int = 1
    reworks: int = 0
    conflicts: int = 0
    round: int = 1
    rev: int = 0
    """The `rev` of its latest decision."""
    worker: str | None = None
    branch: str | None = None
    base: str | None = None
    """The commit that its diff starts from, which holds all that is not the task's own work."""
    commit: str | None = None
    """The commit that was checked, which is the one reviewed and merged."""
    checked: str | None = None
    """The worktree's content after the checks, as a git tree."""
    reviewed: str | None = None
    """The commit that the operator last decided on, for "changes since my last review"."""
    unresolved: str | None = None
    """The tree with conflict markers that the worker was given; the review shows what became of it."""
    conflicted: tuple[str, ...] = ()
    summary: str = ""
    """The worker's first description of its work."""
    checkpoint: bool = False
    """The worker, or something in its change, calls for a person's review."""
    plan: str = ""
    plan_request: str = ""
    plan_approved: bool = False
    questions: tuple[Question, ...] = ()
    feedback: tuple[str, ...] = ()
    """Everything that the task was sent back with, and the operator's answers."""
    rulings: tuple[str, ...] = ()
    """The parts of `feedback` that the operator wrote, which are worth remembering."""
    notes: tuple[str, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    changes: tuple[Change, ...] = ()
    flags: tuple[str, ...] = ()
    """Warnings for the reviewer: changes out of scope, deletions, no change at all."""
    carry_on: bool = False
    """The task was mended by hand, so it goes straight to its checks when a slot is free."""
    parked: str = ""
    """Why the merge queue has set the task aside, through no fault of its own."""
    deadline: float | None = None
    """When the task's `timeout` runs out."""
    overdue: bool = False
    merge: str | None = None
    """The commit that took the task into the integration branch."""
    rung: str = ""
    """The step that resolved the task's merge: git, mergiraf, structural, regenerate, agent or operator."""
    winners: tuple[str, ...] = ()
    """The tasks that this judge picked."""
    overruled: tuple[str, ...] = ()
    """The winners that the operator has named, until its check has recorded them."""
    usage: dict[str, Usage] = {}
    """The tokens and cost that each agent spent on the task."""
    earlier_base: str | None = None
    """Its base before a merge that the worker has been given to finish, until the next check."""
    update: str = ""
    """What the worker says that it has changed since, for the reviewer."""
    given_message: str = ""
    """A commit message that the worker or the operator gave in place of the summary."""
    commit_message: str = ""
    """The message as the repository's hooks accepted it for the checked commit."""
    lost_to: str | None = None
    """The judge that did not pick this task, which is skipped for that reason."""
    outage: str = ""
    """How the tip failed the gates when the task was to merge."""
    premerge: Premerge | None = None
    moved_from: str | None = None
    """The fenced worker from whose last snapshot the task's next worktree is made."""
    interrupted_merge: CatchUp | Restack | None = None
    """The move has cut this job short. The snapshot may hold its merge, so the next worker repeats it."""
    moves: int = 0
    """How often the task has been moved from a place that was lost."""
    gave_up_slot: bool = False
    """The task is finished and waits without a slot, so it needs another if it is sent back."""
    counts_as_ahead: bool = False
    """The task is one of the run's `ahead` finished tasks, on whose work dependents may start."""
    rework: Rework | None = None
    """The task is pending because it was sent back. It keeps its territory, and takes the next free slot."""
    started_ahead: bool = False
    """The task's worktree began on work that had not merged."""
    built_on: dict[str, str] = {}
    """The checked commit of each task whose work was put into `base` before it merged, the lowest first."""
    orphaned_by: tuple[str, ...] = ()
    """The tasks in `built_on` that were skipped, retried afresh or reverted, until the operator decides."""
    must_restack: bool = False
    """`base` does not yet hold what `built_on` says."""
    stack: Stack | None = None
    """The base that was last worked out for the task to start from, or to be restacked on."""
    approval: Approval | None = None
    """This holds again if the next check passes and finds the same change."""
    reported: float | None = None
    """When the worker last reported done or paused, unless the operator has written to it since."""
    stopped: bool = False
    """The task is failed because the operator stopped it."""
    kept_lines: tuple[str, ...] = ()
    """The paths in which a restack may have kept lines that a person turned down, until it is approved."""

    @property
    def waits_out_outage(self) -> bool:
        """Whether the task cannot merge until the tip passes again. It holds no slot meanwhile."""
        return self.state == "approved" and bool(self.outage)

    @property
    def holds_territory(self) -> bool:
        return self.state in HOLDS_TERRITORY or self.rework is not None

    @property
    def spent(self) -> Usage:
        return sum(self.usage.values(), Usage())


class Worker(Record, frozen=True):
    """A mailbox, a worktree and a pane. It outlives the programs in it, and may take several tasks."""

    id: str
    task: str
    worktree: str
    port: int
    agent: str | None = None
    """None for a `run` command."""
    interactive: bool = False
    checker: bool = False
    pane: str | None = None
    launch: int = 0
    """Counts the programs started in it; reports from an earlier one are ignored."""
    activity: Activity = "starting"
    detail: str = ""
    """The command that it asks permission for, the dialog's words, or how it ended."""
    since: float = 0
    permission: str = ""
    """The request on which a hook awaits the operator's yes or no, if one does."""
    dismissed: float | None = None
    """When the operator saw the present activity, and left it so. They are asked again after a while."""
    conversation: str | None = None
    usage: Usage = Usage()
    """The conversation's total so far."""
    restarts: int = 0
    reminded: bool = False
    limit_tries: int = 0
    resumes_at: float | None = None
    ended: bool = False
    """The worker's program exited at a rate limit, and starts again when the limit is over."""
    locks: tuple[str, ...] = ()
    """The task's own locks, which this worker holds."""
    reserved: bool = False
    """The task has merged, and the worker keeps its slot for a piece or an open proposal."""
    retired: bool = False
    removed: bool = False
    """The worker's worktree is gone."""
    substate: Substate | None = None
    """The finer state of the activity. Where there is a sub-state, `detail` is its wording."""
    place: str = places.LOCAL
    ended_by: str = ""
    """Why the cluster has ended the worker's place."""
    postponed: Halt | Retire | None = None
    """The job that waits for the worker's place to answer again."""
    kept: str = ""
    """Why the worker's work could not be saved, so that its job or pod has not been given back."""

    @property
    def host(self) -> str:
        return places.host_of(self.place)

    @property
    def alive(self) -> bool:
        return self.activity != "dead" and not (self.retired or self.ended)


class Message(Record, frozen=True):
    """Text on its way to a worker. It stays in the run until the worker has it."""

    id: str
    worker: str
    task: str
    kind: MessageKind
    text: str
    sent: float
    reply_to: str = ""
    ok: bool = True
    """Whether a reply is a yes."""
    late: bool = False
    """The message has waited long enough to count as undelivered."""
    title: str = ""
    """The task's title, for a message that gives work and so must stand by itself."""
    question: str = ""
    """What an answer answers."""


class Proposal(Record, frozen=True):
    """A piece that a worker wants split off its task."""

    piece: Task
    parent: str
    worker: str
    request: str
    handover: bool = False
    changed: tuple[str, ...] = ()
    """The paths that the parent had changed when it was last looked at."""


class Overlap(Record, frozen=True):
    path: str
    task: str


class Decision(Record, frozen=True):
    id: str
    kind: DecisionKind
    task: str | None
    summary: str
    """One line, for the queue."""
    detail: str = ""
    """All that there is to read: the plan, the question, the command, the failure's output."""
    cause: str = ""
    """The name of `why`. For `attention`: permission, dialog, idle, silent, unknown, limited, undelivered,
    timeout or parked. For `start`: budget or fault, where the run has stopped at one."""
    subject: str = ""
    """The thing that an approval binds to, such as a commit. A new subject is a new `rev`."""
    mode: SplitMode | None = None
    overlap: tuple[Overlap, ...] = ()
    rev: int = 1
    opened: float = 0
    why: causes.Cause | None = None

    @classmethod
    def caused_by(cls, id: str, kind: DecisionKind, task: str | None, why: causes.Cause) -> "Decision":
        """A decision whose `summary`, `detail` and `cause` are derived from `why`."""
        summary, detail = causes.describe(why)
        return cls(id, kind, task, summary, detail, causes.name(why), why=why)


class Setup(Record, frozen=True):
    """What a run was given by its plan, its configuration and its caller."""

    name: str
    source: str
    root: str
    base: str
    socket: str
    session: str
    trees: str = ""
    """The folder of its worktrees."""
    config: Config = Config()
    format: str = "toml"
    goal: str = ""
    protected: tuple[str, ...] = ()
    contracts: tuple[Contract, ...] = ()
    findings: tuple[Finding, ...] = ()
    planned: tuple[str, ...] = ()
    """The tasks that the plan's file holds, as opposed to those added since."""
    unfolded: dict[str, tuple[str, ...]] = {}
    """For each template that has been replaced by tasks, the items of its list."""
    slots_reason: str = ""
    consent: str = ""
    """The digest of the commands in the repository's configuration."""
    plan_config: dict[str, Any] = {}
    flags: dict[str, str] = {}
    """The two layers of `config` that `resume` cannot read anew."""
    pinned: tuple[str, ...] = ()
    """The dotted names of the settings that keep their value when `config` is read anew."""
    subfolder: str = ""
    """The run was started in this folder, which is relative to `root`."""
    defaults: Task | None = None
    """The plan's `[defaults]`, for split pieces and added tasks."""
    hosts: tuple[str, ...] = ()
    """The hosts that were chosen for its workers. With none, all work is local."""
    host_folder: str = ""
    """This repository's folder on other hosts, relative to the user's home there."""


class EarlyWorktree(Record, frozen=True):
    """A worktree that is set up before its task starts, with the id and the ports of the worker to come."""

    worker: str
    port: int


class Head(Record, frozen=True):
    """The part of a run's own state that changes as it goes."""

    created: float
    slots: int
    state: RunState = "proposed"
    reason: str = ""
    """Why it is paused or deadlocked."""
    started: float | None = None
    ended: float | None = None
    paused: bool = False
    aborted: bool = False
    selection: tuple[str, ...] | None = None
    """The tasks chosen by `--only` or `--wave`."""
    tip: str | None = None
    """The integration branch's commit."""
    green: str | None = None
    """The latest commit that the gates passed."""
    landed: str | None = None
    """The integration commit that was last landed."""
    landed_at: float = 0
    pull_requests: tuple[str, ...] = ()
    undelivered: tuple[str, ...] = ()
    """The deliverables that the contracts require and the integration branch still lacks."""
    port: int = 0
    """The first of the gates' ten ports."""
    budgets: int = 1
    """How many times over the operator has allowed the budget to be spent."""
    limits: dict[str, float] = {}
    """For each rate-limited agent, when the limit resets."""
    starts: dict[str, tuple[float, ...]] = {}
    """For each agent with a daily cap, when it was started in any run of the repository."""
    collisions: tuple[Collision, ...] = ()
    untidy: bool = False
    """A tmux session or the gates' worktree may be left to remove once the run is over."""
    serial: int = 0
    """The last number given to a job, a message or a gate's decision."""
    followed: dict[str, Followed] = {}
    """This holds the last known state of each pull request, by its address."""
    allowed: tuple[str, ...] = ()
    """The commands that `approve --always` has allowed."""
    revoked: tuple[str, ...] = ()
    """The checks and the configured rules that no longer allow a command in this run."""
    pushed: dict[str, str] = {}
    """The commit that was last pushed to each remote branch, the latest push last."""
    foreign: tuple[ForeignCommit, ...] = ()
    """The commits on the integration branch that still need the operator's yes to land."""
    trials: dict[str, int] = {}
    """For each worktree of a `dagmux try`, the first of its ten ports."""
    early: dict[str, EarlyWorktree] = {}
    """The worktrees that are prepared for pending tasks, by task."""
    low_disk: causes.LowDisk | None = None
    low_disk_accepted: bool = False
    """The operator lets tasks start although the disk is low. This ends once it no longer is."""
    no_branch: causes.NoBranch | None = None
    """Why the run has paused without its integration branch."""
    fault: str = ""
    """The exception that a rule raised. While there is one, no rule is applied to the run."""
    absent: dict[str, places.Absence] = {}
    """The places that cannot be used now."""
    unclosed: tuple[str, ...] = ()
    """The places that did not answer when the finished run was tidied."""
    cleaned: bool = False
    """`clean` was asked for, so those places are to keep nothing of the repository."""
    ahead: int | None = None
    """The operator's choice for this run, which takes the place of the setting `ahead`."""
    session: Session | None = None
    """Makes the run a session: one open-ended task, which has the run's name."""


class Run(Record, frozen=True):
    setup: Setup
    head: Head
    tasks: dict[str, Task] = {}
    progress: dict[str, Progress] = {}
    workers: dict[str, Worker] = {}
    """The workers that still have a worktree."""
    former: dict[str, Worker] = {}
    """The workers that are gone, kept for their logs and conversation ids."""
    decisions: dict[str, Decision] = {}
    proposals: dict[str, Proposal] = {}
    messages: dict[str, Message] = {}
    jobs: dict[str, Job] = {}

    @property
    def name(self) -> str:
        return self.setup.name

    @property
    def state(self) -> RunState:
        return self.head.state

    @property
    def config(self) -> Config:
        return self.setup.config

    @property
    def ahead(self) -> int:
        """How many finished tasks may wait without a slot, while their dependents start on their work."""
        return self.config.ahead if self.head.ahead is None else self.head.ahead

    @property
    def socket(self) -> str:
        return self.setup.socket

    @property
    def session(self) -> str:
        return self.setup.session

    @property
    def lands_diffs(self) -> bool:
        """Whether no commit of a worker's own lands. A session's do in a pull request."""
        session = self.head.session
        is_pushed = session and (self.head.pull_requests or (session.landing and session.landing.pr))
        return self.config.merge.history == "linear" and not is_pushed

    def known_base(self, task: str) -> KnownBase:
        progress = self.progress[task]
        landed = progress.merge if self.is_session else None
        pushed = self._last_push()
        return KnownBase(
            progress.base, progress.earlier_base, progress.branch, self.lands_diffs, landed, pushed
        )

    def _last_push(self) -> str:
        """While a session pushes to its pull request or takes that in, return its last commit there."""
        if not (session := self.head.session):
            return ""
        takes_in = any(isinstance(job.work, CatchUp) and job.work.is_pr for job in self.jobs.values())
        if takes_in or (session.landing and session.landing.pr):
            return session.pushed_own or (session.start if session.pull_request else "")
        return ""

    @property
    def is_session(self) -> bool:
        return self.head.session is not None

    @property
    def integration(self) -> str:
        return f"dagmux/{slug(self.name)}/integration"

    @property
    def agents_folder(self) -> str:
        """The folder of its worktree in which an agent starts; empty for the root."""
        return self.setup.subfolder if self.config.worktree.subfolder else ""

    @property
    def is_set_aside(self) -> bool:
        """Whether the run stands still after a fault. The engine then leaves its jobs and reports waiting."""
        return bool(self.head.fault) and not self.head.aborted

    def known(self, task: str) -> str:
        """`task`, if the run has it."""
        if task not in self.tasks:
            raise Invalid(f"The run `{self.name}` has no task `{task}`.", nearest(task, self.tasks))
        return task

    def worker_of(self, task: str) -> Worker | None:
        """The worker that has, or last had, the task."""
        worker = self.progress[task].worker or ""
        return self.workers.get(worker) or self.former.get(worker)

    def current_worker(self, task: str) -> Worker | None:
        """The worker that has the task now."""
        worker = self.workers.get(self.progress[task].worker or "")
        return worker if worker and worker.task == task and not worker.retired else None

    def checker_of(self, task: str) -> Worker | None:
        """The agent that is reviewing the task now."""
        return next(
            (w for w in self.workers.values() if w.checker and w.task == task and not w.retired), None
        )

    def review_of(self, task: str) -> Review:
        """Who decides on the task. A checkpoint always ends with a person, whoever looks first."""
        return self.tasks[task].review or self.config.review

    def open_resolver(self) -> str | None:
        """The unfinished task that resolves a conflict with the base. No sync gets past it."""
        resolvers = (id for id, task in self.tasks.items() if task.resolves)
        return next((id for id in resolvers if self.progress[id].state not in FINISHED_STATES), None)

    def slot_holders(self) -> list[Worker]:
        return [
            worker
            for worker in self.workers.values()
            if not (worker.checker or worker.retired)
            and (worker.reserved or self.progress[worker.task].state in HOLDS_SLOT)
            and not self.progress[worker.task].gave_up_slot
        ]

    def queue(self) -> list[Decision]:
        """The open decisions. The one that frees the most work comes first, and among equals the oldest."""
        if len(self.decisions) < 2:
            return [*self.decisions.values()]
        return sorted(self.decisions.values(), key=self.place_in_queue)

    def place_in_queue(self, decision: Decision) -> tuple[float, float]:
        """The key by which decisions are sorted, also among those of other runs."""
        if self.config.ui.queue == "oldest" or decision.kind == "land":
            return 0, decision.opened
        others = decision.why.others if isinstance(decision.why, causes.Permission) else ()
        tasks = (decision.task, *others) if decision.task else None
        return -held_up.minutes(self.tasks, self.progress, tasks), decision.opened


class Entry(Record, frozen=True):
    """One line of a run's event log. `docs/commands.md` lists the kinds and their data."""

    time: float
    kind: str
    text: str
    task: str | None = None
    data: dict[str, Any] = {}
    seq: int = 0

    @property
    def event(self) -> log.LogEvent:
        """The typed value that `kind` and `data` store."""
        return log.decode(self.kind, self.data)
