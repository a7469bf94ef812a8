"""A plan as every reader delivers it, whatever the format that it was written in."""

from typing import Any, Literal

from msgspec import Struct

Review = Literal["human", "auto", "agent"]
TaskState = Literal[
    "pending",
    "running",
    "plan_ready",
    "checking",
    "review",
    "approved",
    "merged",
    "skipped",
    "failed",
    "blocked",
    "partial",
]

# Each set of states answers one question. Several have the same members today, and need not keep them.
UNDER_WAY: frozenset[TaskState] = frozenset({"running", "plan_ready", "checking", "review", "approved"})
"""The states of a task that has started, and is neither finished nor stuck."""
HOLDS_SLOT: frozenset[TaskState] = UNDER_WAY
"""The states in which a task takes up one of the run's slots, unless it has given that up."""
HOLDS_TERRITORY: frozenset[TaskState] = UNDER_WAY
"""The states in which a task keeps others out of its `files`."""
AWAITS_MERGE: frozenset[TaskState] = frozenset({"review", "approved"})
"""The states of a task whose checks have passed, and which has not merged."""
LOCKING: frozenset[TaskState] = frozenset({"running", "checking"})
"""The states that hold the task's own `locks`."""
FINISHED_STATES: frozenset[TaskState] = frozenset({"merged", "skipped"})
"""The states of a task that has no work left."""
LETS_DEPENDENTS_START: frozenset[TaskState] = FINISHED_STATES
"""The states in which a task no longer holds up the tasks that depend on it."""
STUCK: frozenset[TaskState] = frozenset({"failed", "blocked", "partial"})
"""The states that only the operator can move."""

IN_FLIGHT: frozenset[TaskState] = UNDER_WAY
SATISFIED: frozenset[TaskState] = FINISHED_STATES
"""`IN_FLIGHT` and `SATISFIED` are released names, kept for scripts. dagmux itself uses the sets above."""

RESERVED_IDS = ("start", "land")
"""The ids of the two gates' decisions, which no task may have."""


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where a task was read from, so that it can be marked done there."""

    format: str
    path: str
    """The source file, absolute; empty for a live `github:` query."""
    key: str = ""
    """What finds the task in that source: its id there, or an issue's number."""
    repo: str = ""
    """A GitHub issue's repository as `owner/name`, where known."""


class Lines(Struct, frozen=True, omit_defaults=True):
    """A `for_each` whose items are the lines of a file that an earlier task writes."""

    task: str
    file: str = ""
    """A path in the repository; empty for the result that the task hands in."""
    max_items: int = 50


class Pick(Struct, frozen=True, omit_defaults=True):
    """Makes a task a judge, whose result names the few of several tasks that go on."""

    among: tuple[str, ...]
    """Tasks that hand in a result, candidates, or other judges, which stand for their winners."""
    keep: int = 1
    merge: bool = False
    """Whether the winning candidate's work merges as this task's own."""
    at_least: int = 1
    """The fewest winners. With no more contenders than this, all win and no agent is asked."""


class BaseConflict(Struct, frozen=True, omit_defaults=True):
    """A change of the run that does not apply to the base as it is now."""

    onto: str
    """The base, with the run's earlier commits replayed on it."""
    start: str
    commit: str
    """The change is the difference from `start` to `commit`."""
    paths: tuple[str, ...] = ()
    """Every path that the change touches."""
    is_merge: bool = False
    """The change is all of the run, which has been pushed and so takes the base in by a merge."""


class Task(Struct, frozen=True, omit_defaults=True):
    """One node of the graph. `None` leaves a setting to the run's configuration."""

    id: str
    title: str = ""
    prompt: str = ""
    run: str = ""
    """A shell command, in place of an agent."""
    deps: tuple[str, ...] = ()
    """As declared, resolved to ids in this plan."""
    implied: tuple[str, ...] = ()
    """Dependencies that were worked out: from waves, phases, `consumes` or a split."""
    external: tuple[str, ...] = ()
    """References to work outside this plan, as written. They count as met."""
    files: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    consumes: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    must_contain: dict[str, tuple[str, ...]] = {}
    """For each path, the texts that it must hold; with none, it only has to exist."""
    review: Review | None = None
    checkpoint: bool = False
    plan_first: bool = False
    locks: tuple[str, ...] = ()
    minutes: float | None = None
    wave: int | None = None
    agent: str | None = None
    model: str | None = None
    timeout: float | None = None
    allow_empty: bool = False
    max_rework: int | None = None
    max_lines: int | None = None
    """A larger change is flagged at review."""
    min_lines: dict[str, int] = {}
    """For each path, the lines expected of it. A shorter file is flagged at review, as a possible stub."""
    done: bool = False
    """Finished before this run, so it counts as merged."""
    skip: str = ""
    """Why its source sets it aside. It begins as skipped, and `retry` runs it after all."""
    origin: Origin | None = None
    follows: str | None = None
    """The task whose worker takes this one next, in the same pane and worktree."""
    split_of: str | None = None
    group: str = ""
    """The pattern or `for_each` that this task was expanded from."""
    until: str = ""
    max_rounds: int = 5
    result: str = ""
    """The name of the file that it hands in. Such a task merges nothing."""
    candidate: bool = False
    """Its work is kept under a ref, with the diff as its result, and merges only if a judge picks it."""
    pick: Pick | None = None
    isolated: bool = False
    """Its worker is told nothing of other tasks, not even of those that it waits for."""
    lines: Lines | None = None
    """Makes this a template, which is replaced by one task for each line once those are known."""
    commit_message: str = ""
    """The message of its commit, where the worker gives no summary."""
    resolves: BaseConflict | None = None
    """Makes this a task that `sync` added. Its result takes the place of the change that conflicts."""
    amends: str | None = None
    """The merged task that this one follows up."""
    host: str | None = None
    """The one among the run's chosen hosts on which it must run."""
    ahead: bool = True
    """False makes it wait until its dependencies have merged, though the run works ahead."""

    @property
    def needs(self) -> tuple[str, ...]:
        """Every task that this one waits for."""
        return self.deps + self.implied

    @property
    def merges_own_change(self) -> bool:
        """Whether the task's own diff is what goes through the merge queue."""
        return not (self.result or self.candidate or self.pick or self.resolves)

    @property
    def may_start_ahead(self) -> bool:
        """Whether the task may start before its dependencies have merged, in a run that works ahead."""
        return self.ahead and self.merges_own_change and not (self.follows or self.lines)

    @property
    def may_be_built_on(self) -> bool:
        """Whether others may start on the task's work before it has merged."""
        return self.merges_own_change and not self.checkpoint


class Finding(Struct, frozen=True):
    """Something that the plan's author should know. An error stops the plan from running."""

    level: Literal["error", "warning", "info"]
    kind: str
    tasks: tuple[str, ...]
    message: str


class Plan(Struct, frozen=True, omit_defaults=True):
    """A graph of tasks, with what its reader found on the way."""

    name: str
    source: str
    """What identifies its run: the resolved path, or a `github:` query."""
    format: str
    tasks: tuple[Task, ...]
    goal: str = ""
    base: str | None = None
    slots: int | None = None
    protected: tuple[str, ...] = ()
    """Files that the format shares between all tasks, which a task may change only by naming them."""
    config: dict[str, Any] = {}
    """The plan's own layer of configuration, with the `agent` and `review` of its `[defaults]`."""
    findings: tuple[Finding, ...] = ()
    defaults: Task | None = None
    """The plan's `[defaults]`, as a task without an id, for the tasks that are made during its run."""
