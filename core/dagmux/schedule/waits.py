"""Every reason for which a task can wait, and its wording.

The scheduler gives the first group. A run adds the others, in `run.query`.
"""

from msgspec import Struct

from dagmux.base.text import duration, listing, one_line


class _Wait(Struct, frozen=True, tag=True):
    pass


# The scheduler's own reasons for not starting a task.


class Dependencies(_Wait, frozen=True):
    tasks: tuple[str, ...]


class Territory(_Wait, frozen=True):
    holder: str
    path: str


class Lock(_Wait, frozen=True):
    name: str
    holder: str | None = None


class AgentCap(_Wait, frozen=True):
    agent: str


class Slot(_Wait, frozen=True):
    pass


class Dispatch(_Wait, frozen=True):
    """Nothing is in the task's way, and it starts at the next step."""


# A run's reasons for holding back a task that has not started.


class Aborted(_Wait, frozen=True):
    pass


class NotStarted(_Wait, frozen=True):
    pass


class Paused(_Wait, frozen=True):
    pass


class SetAside(_Wait, frozen=True):
    pass


class IntegrationBranch(_Wait, frozen=True):
    pass


class Budget(_Wait, frozen=True):
    spent: str


class DiskSpace(_Wait, frozen=True):
    pass


class ItemList(_Wait, frozen=True):
    pass


class NextInWorker(_Wait, frozen=True):
    after: str


class SplitRuling(_Wait, frozen=True):
    piece: str


class NotSelected(_Wait, frozen=True):
    pass


class AgentRateLimit(_Wait, frozen=True):
    agent: str
    seconds: float


class DailyStarts(_Wait, frozen=True):
    agent: str
    seconds: float


class Stacking(_Wait, frozen=True):
    """The unmerged work that the task needs does not apply to the tip together."""

    tasks: tuple[str, ...]
    problem: str


class HostSlot(_Wait, frozen=True):
    host: str
    is_reachable: bool = True


# The waits of a task that is under way.


class ClusterQueue(_Wait, frozen=True):
    host: str
    reason: str


class HostAnswer(_Wait, frozen=True):
    host: str
    reason: str


class WorktreeSetUp(_Wait, frozen=True):
    pass


class OwnCommand(_Wait, frozen=True):
    command: str


class AgentRetry(_Wait, frozen=True):
    pass


class RateLimitReset(_Wait, frozen=True):
    seconds: float
    attempt: int
    cap: int


class Delivery(_Wait, frozen=True):
    pass


class CheckerStart(_Wait, frozen=True):
    cap: AgentCap | DailyStarts


class Checker(_Wait, frozen=True):
    own_wait: "Wait | None" = None


class Operator(_Wait, frozen=True):
    summary: str


class MergeQueue(_Wait, frozen=True):
    merging: bool


class Beneath(_Wait, frozen=True):
    """The task is approved, and the tasks that it is built on have to merge first."""

    tasks: tuple[str, ...]


class Restack(_Wait, frozen=True):
    """The task has to be moved onto new work beneath it."""

    is_agent_busy: bool = False


class Outage(_Wait, frozen=True):
    decision: str


Wait = (
    Dependencies
    | Territory
    | Lock
    | AgentCap
    | Slot
    | Dispatch
    | Aborted
    | NotStarted
    | Paused
    | SetAside
    | IntegrationBranch
    | Budget
    | DiskSpace
    | ItemList
    | NextInWorker
    | SplitRuling
    | NotSelected
    | AgentRateLimit
    | DailyStarts
    | Stacking
    | HostSlot
    | ClusterQueue
    | HostAnswer
    | WorktreeSetUp
    | OwnCommand
    | AgentRetry
    | RateLimitReset
    | Delivery
    | CheckerStart
    | Checker
    | Operator
    | MergeQueue
    | Beneath
    | Restack
    | Outage
)


def describe(wait: Wait | None) -> str:
    """The wait as it is shown after a task's id; empty for none."""
    match wait:
        case None:
            return ""
        case Dependencies(tasks):
            return f"waits for {listing(tasks)}"
        case Territory(holder, path):
            return f"overlaps {holder} on {path}"
        case Lock(name, holder):
            return f"waits for lock {name}, held by {holder}" if holder else f"waits for lock {name}"
        case Slot():
            return "waits for a slot"
        case AgentCap() | DailyStarts():
            return f"waits for {_capped_agent(wait)}"
        case Dispatch():
            return "is ready to start"
        case Aborted():
            return "the run was aborted"
        case NotStarted():
            return "the run has not been started"
        case Paused():
            return "the run is paused"
        case SetAside():
            return "the run is set aside"
        case IntegrationBranch():
            return "waits for the integration branch"
        case Budget(spent):
            return spent
        case DiskSpace():
            return "waits for disk space"
        case ItemList():
            return "waits for its list of items"
        case NextInWorker(after):
            return f"runs next in the worker of {after}"
        case SplitRuling(piece):
            return f"waits for the ruling on the split {piece}"
        case NotSelected():
            return "is not selected"
        case AgentRateLimit(agent, seconds):
            return f"waits for {agent}, which is rate-limited for {duration(seconds)}"
        case Stacking(tasks, problem):
            return one_line(f"waits for {listing(tasks)} to merge: {problem}")
        case HostSlot(host, is_reachable):
            return (
                f"waits for a slot on {host}" if is_reachable else f"waits for {host}, which is unreachable"
            )
        case ClusterQueue(host, reason):
            return one_line(f"is queued on {host}: {reason}")
        case HostAnswer(host, reason):
            return one_line(f"{host} is unreachable: {reason}")
        case WorktreeSetUp():
            return "its worktree is being set up"
        case OwnCommand(command):
            return f"waits for its `{one_line(command, 60)}` to end"
        case AgentRetry():
            return "rate-limited; retrying by itself"
        case RateLimitReset(seconds, attempt, cap):
            return f"rate-limited; resumes in {duration(seconds)} (try {attempt} of {cap})"
        case Delivery():
            return "a message to it is undelivered"
        case CheckerStart():
            return f"waits for its checker {_capped_agent(wait.cap)}"
        case Checker(own_wait):
            return f"is with the checker: {describe(own_wait)}" if own_wait else "is with the checker"
        case Operator(summary):
            return f"needs you: {summary}"
        case Beneath(tasks):
            return f"waits for {listing(tasks)} beneath it"
        case Restack(is_agent_busy):
            return "is restacked once its agent pauses" if is_agent_busy else "is being restacked"
        case Outage(decision):
            return f"the integration branch is already red; see {decision}"
        case MergeQueue(merging):
            return "is being merged and gated" if merging else "is in the merge queue"


def _capped_agent(cap: AgentCap | DailyStarts) -> str:
    if isinstance(cap, DailyStarts):
        return f"{cap.agent}, which has had its starts for the day; the next is in {duration(cap.seconds)}"
    return f"{cap.agent}, which is at its cap"
