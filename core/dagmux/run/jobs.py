"""The effects that a run can ask for, and what each ends in.

A job stays in the stored run until its outcome has been stored, so a new engine simply starts
every job that it finds. Each is therefore safe to repeat. The jobs of one lane run in order.
"""

from typing import Literal

from msgspec import Struct

from dagmux.plan.model import BaseConflict
from dagmux.run import lanes
from dagmux.run.causes import LowDisk
from dagmux.run.evidence import Change, CheckResult, ForeignCommit
from dagmux.run.stacks import Stack

QUEUE, MEMORY, SPARES = lanes.name(lanes.INTEGRATION), lanes.name(lanes.MEMORY), lanes.name(lanes.SPARES)
"""The values that `Job.lane` has for the lanes of the whole run."""


class Work(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Prepare(Work, frozen=True):
    """Give the worker a worktree on its task's branch, set up and ready."""


class Stock(Work, frozen=True):
    """Make a worktree ahead, for a task that is still to start."""


class PrepareEarly(Work, frozen=True):
    """Make and set up the worktree that the task's worker will have, before the task starts."""

    task: str
    worker: str
    port: int


class RemoveEarly(Work, frozen=True):
    """Remove such a worktree, which no task has taken."""

    task: str
    worker: str
    port: int


class CheckDisk(Work, frozen=True):
    """Look at the free disk space before the first task starts. Later, a monitor does that."""


class HoldLocks(Work, frozen=True):
    """Make the locks held for the worker be exactly these."""

    names: tuple[str, ...]


class Launch(Work, frozen=True):
    """Write the brief, with the waiting messages in it, and start the worker's program."""

    launch: int


class Deliver(Work, frozen=True):
    message: str


class Check(Work, frozen=True):
    pass


class CatchUp(Work, frozen=True):
    """Merge the integration branch into the worktree, leaving any conflict for the worker."""

    feedback: str
    was_approved: bool = True
    """Whether the work so far has passed review, so that only a conflict's resolution needs reading."""
    is_pr: bool = False
    """The tip is a session's pull request, which may lack commits of the base branch that the session has."""


class BuildStack(Work, frozen=True):
    """Work out the `commit` of a stack for a task. This changes no ref and no worktree."""

    task: str
    stack: Stack


class Restack(Work, frozen=True):
    """Move the task's own change onto the commit `onto`, leaving any conflict for the worker.

    This is never called off, since the task's base must follow whatever happens to its worktree.
    """

    onto: str
    built_on: dict[str, str]
    news: str
    """This text tells the worker what has changed beneath its task."""
    time: int
    """The date of the new base, which makes a repeat of the job arrive at the same commit."""
    follows_ruling: bool = False
    """The old base may hold lines that a person has turned down."""


class Drop(Work, frozen=True):
    """Save the worktree under a ref, and make these paths as they were before the task."""

    paths: tuple[str, ...]


class PrepareTrial(Work, frozen=True):
    """Make a worktree at `commit` for `dagmux try`, set up and ready."""

    id: str
    commit: str


class RemoveTrials(Work, frozen=True):
    """Remove the worktrees of the trials that have ended, once what was changed in them is safe."""


class Halt(Work, frozen=True):
    """End the worker's processes, and keep its worktree and window."""


class Retire(Work, frozen=True):
    """End the worker and close its window; with `remove`, its worktree goes too, once its work is safe."""

    remove: bool = True


class Open(Work, frozen=True):
    """Create the integration branch."""


class Merge(Work, frozen=True):
    """Build and gate a commit that holds as many of these tasks as pass."""

    commits: dict[str, str]


class Premerge(Work, frozen=True):
    """Merge and gate a task that waits for review, and publish nothing."""

    task: str
    commit: str


class RunWithoutTask(Work, frozen=True):
    """Run, on the task's base, a check that could not run in the task's worktree."""

    task: str
    base: str
    command: str
    failure: CheckResult


class Sync(Work, frozen=True):
    """Build and gate the run's work on the base as it is now. `requests.Sync` describes the options."""

    replay: bool = False
    force_push: bool = False
    drop_commits: tuple[str, ...] = ()
    resolver: str = ""
    """The approved task whose resolution of a conflict this sync takes in."""


class Revert(Work, frozen=True):
    task: str


class Land(Work, frozen=True):
    """Land `commit`, or with none the tip. Where the base has moved, this builds a sync first."""

    commit: str
    squash: bool = False
    pr: bool = False
    per_task: bool = False
    synced: bool = False
    message: str = ""
    branch: str = ""
    accept_commits: tuple[str, ...] = ()
    force_push: bool = False
    withdrawn: bool = False
    """The operator has stopped waiting, so no landing follows a sync that this builds."""


class Publish(Work, frozen=True):
    """Move the integration branch to what `origin` built, if it is still where that began."""

    built: "Built"
    origin: Merge | Sync | Revert | Land


class FindTarget(Work, frozen=True):
    """Find the commit on which a session's work would land now."""

    then_merge: bool = False
    """That commit is then merged into the session's worktree, and nothing lands."""


class LandSession(Work, frozen=True):
    """Build and gate a session's landing. Only with `publish` does the base move, or a push happen."""

    publish: bool = False


class RenameBranch(Work, frozen=True):
    branch: str


class OpenPlan(Work, frozen=True):
    """Propose the plan that a session has handed in, as a run of its own."""

    text: str
    file: str
    report: str


class OpenShell(Work, frozen=True):
    """Open a shell in a pane beside the worker's."""


class ReadLines(Work, frozen=True):
    task: str


class Remember(Work, frozen=True):
    """Bring the repository's memory up to date with these tasks."""

    tasks: tuple[str, ...]


class Clean(Work, frozen=True):
    """Remove the worktrees of retired workers and the branches of finished tasks."""

    force: bool


class Tidy(Work, frozen=True):
    """Remove what a finished run no longer needs: its session, the gates' worktree, its environment."""


AnyWork = (
    Prepare
    | Stock
    | PrepareEarly
    | RemoveEarly
    | CheckDisk
    | HoldLocks
    | Launch
    | Deliver
    | Check
    | CatchUp
    | BuildStack
    | Restack
    | Drop
    | PrepareTrial
    | RemoveTrials
    | Halt
    | Retire
    | Open
    | Merge
    | Premerge
    | RunWithoutTask
    | Sync
    | Revert
    | Land
    | Publish
    | FindTarget
    | LandSession
    | RenameBranch
    | OpenPlan
    | OpenShell
    | ReadLines
    | Remember
    | Clean
    | Tidy
)


class Job(Struct, frozen=True, omit_defaults=True):
    id: str
    lane: str
    """The name of `in_lane`. Two lanes can have one name, so dagmux compares only `in_lane`."""
    work: AnyWork
    request: str = ""
    """The operator's request that is answered when this job ends."""
    after: tuple[str, ...] = ()
    """Jobs of other lanes that must end first."""

    @property
    def in_lane(self) -> lanes.Lane:
        if isinstance(self.work, ReadLines):
            return lanes.ListLane(self.work.task)
        return lanes.SHARED.get(self.lane) or lanes.WorkerLane(self.lane)

    @property
    def worker(self) -> str | None:
        """The id of the worker that the job is for; None for a job of the whole run."""
        lane = self.in_lane
        return lane.worker if isinstance(lane, lanes.WorkerLane) else None


class Outcome(Struct, frozen=True, omit_defaults=True):
    """How a job ended. `note` is told to the operator."""

    note: str = ""


class Failed(Outcome, frozen=True):
    code: int = 1
    hint: str = ""


class Postponed(Outcome, frozen=True):
    """A `Halt` or a `Retire` could not reach the worker's place."""


class Tidied(Outcome, frozen=True):
    unclosed: tuple[str, ...] = ()
    """The places that did not answer."""
    foreign: tuple[ForeignCommit, ...] = ()
    """The commits on the integration branch that dagmux did not publish, for Gate 2 to name."""


class AtCommit(Outcome, frozen=True):
    commit: str = ""
    foreign: tuple[ForeignCommit, ...] = ()


class Published(Outcome, frozen=True):
    foreign: tuple[ForeignCommit, ...] = ()
    """The commits that the branch held until now, and that dagmux did not publish."""
    pushed: dict[str, str] = {}


class Prepared(Outcome, frozen=True):
    base: str = ""
    is_large: bool = False
    caught_up: "CaughtUp | None" = None
    """For a task that resolves a conflict with the base: the merge that it starts with."""


class DiskChecked(Outcome, frozen=True):
    low: LowDisk | None = None


class Launched(Outcome, frozen=True):
    pane: str = ""
    reports_start: bool = False
    """Whether the program has hooks that will say when it is at work."""


class Checked(Outcome, frozen=True):
    checks: tuple[CheckResult, ...] = ()
    base: str | None = None
    commit: str | None = None
    tree: str | None = None
    changes: tuple[Change, ...] = ()
    flags: tuple[str, ...] = ()
    needs_person: bool = False
    winners: tuple[str, ...] = ()
    commit_message: str = ""
    is_as_approved: bool = False
    """The change is the one in the task's `approval`."""


class CaughtUp(Outcome, frozen=True):
    base: str = ""
    conflicted: tuple[str, ...] = ()
    tree: str | None = None
    unmarked: tuple[str, ...] = ()


class StackBuilt(Outcome, frozen=True):
    commit: str = ""


class Restacked(Outcome, frozen=True):
    merge: CaughtUp = CaughtUp()
    changed: tuple[str, ...] = ()
    """The paths in which the new base differs from the old."""
    reviewed: str | None = None
    """The commit that was last reviewed, moved to the new base in the same way."""
    grown: tuple[str, ...] = ()
    """The paths to which the task's own change adds more lines than it did on the old base."""


MergeStatus = Literal["merged", "conflict", "red", "outage", "parked", "waits"]
"""In an outage the tip fails the gates too. A task is parked where the merge itself could not be made.

It waits where a task that it is built on has not merged.
"""


class MergeResult(Struct, frozen=True, omit_defaults=True):
    task: str
    status: MergeStatus
    commit: str | None = None
    rung: str = ""
    detail: str = ""
    paths: tuple[str, ...] = ()


class GateRun(Struct, frozen=True):
    tasks: tuple[str, ...]
    passed: bool
    seconds: float
    gate: str = ""
    """The gate that failed."""
    flaky: bool = False
    """The same content passed afterwards."""


class Built(Outcome, frozen=True):
    old: str = ""
    new: str = ""
    results: tuple[MergeResult, ...] = ()
    gate_runs: tuple[GateRun, ...] = ()
    undelivered: tuple[str, ...] = ()
    replayed: dict[str, str] = {}
    """For each commit that was made anew, the commit that takes its place."""
    left_out: tuple[str, ...] = ()
    """The commits that the branch no longer holds, since the base has their change or they were dropped."""
    landed: str = ""
    """The commit of the new branch up to which all is on the base now."""


class Unsynced(Outcome, frozen=True):
    """A sync has changed nothing, and work on one of the run's changes is needed first."""

    conflict: BaseConflict | None = None
    conflicted: tuple[str, ...] = ()
    failure: str = ""
    """Where the change applies and then fails the gates, which pass without it: their words."""
    message: str = ""
    """The commit message of the change."""
    rivals: tuple[str, ...] = ()
    """The subjects of the base's commits that touch the files in conflict."""
    gate_runs: tuple[GateRun, ...] = ()


class Premerged(Outcome, frozen=True):
    result: MergeResult | None = None
    """None where the job itself failed."""
    tree: str | None = None
    """The content that passed the gates."""
    gate_runs: tuple[GateRun, ...] = ()


class RanWithoutTask(Outcome, frozen=True):
    result: CheckResult | None = None


class Landed(Outcome, frozen=True):
    commit: str = ""
    tip: str = ""
    pull_requests: tuple[str, ...] = ()
    pushed: dict[str, str] = {}
    accepted: tuple[str, ...] = ()
    """The commits that dagmux did not publish, and that have now landed."""
    proposed: dict[str, tuple[str, ...]] = {}
    """The tasks of each pull request."""


class TargetFound(Outcome, frozen=True):
    commit: str = ""
    base: str | None = None
    """A new base for the session's diff, where the commits beneath it conflict with `commit`."""
    earlier: tuple[str, ...] = ()
    undone: int = 0
    """How many of the session's last landings the operator has undone. `base` is then from before them."""


class SessionLanded(Outcome, frozen=True):
    target: str = ""
    result: MergeResult | None = None
    """None where there is nothing to land."""
    hint: str = ""
    gate_runs: tuple[GateRun, ...] = ()
    pull_requests: tuple[str, ...] = ()
    pushed: dict[str, str] = {}


class Cleaned(Outcome, frozen=True):
    workers: tuple[str, ...] = ()
    landed: str = ""
    """The tip, where it has turned out that the base holds all of its work."""
    postponed: tuple[str, ...] = ()
    """The workers whose places did not answer."""
    unclosed: tuple[str, ...] | None = None
    """As in `Tidied`, where the run was finished and so was tidied too."""


class TrialsRemoved(Outcome, frozen=True):
    ids: tuple[str, ...] = ()


class LinesRead(Outcome, frozen=True):
    items: tuple[str, ...] = ()
