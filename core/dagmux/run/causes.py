"""Why a decision is open, where its kind does not say. Each cause's tag is the decision's `cause`."""

from msgspec import Struct

from dagmux.base.text import listing, one_line, size_text


class _Cause(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Permission(_Cause, frozen=True):
    """The agent asks whether it may use a tool."""

    command: str
    others: tuple[str, ...] = ()
    """The other tasks whose workers ask the same, and get the same answer."""


class Dialog(_Cause, frozen=True):
    """The agent shows a dialog that only a person in its pane can answer."""

    text: str


class Idle(_Cause, frozen=True):
    """The agent has stopped without a report, although it was reminded."""

    text: str


class Silent(_Cause, frozen=True):
    """The worker has shown no sign of life for `silence_minutes`."""

    minutes: float


class Unknown(_Cause, frozen=True):
    """dagmux cannot tell what the agent is doing."""

    reason: str


class Limited(_Cause, frozen=True):
    """The agent is still rate-limited after all its tries."""

    tries: int
    text: str


class Undelivered(_Cause, frozen=True):
    """The worker has not confirmed a message."""

    message: str


class Timeout(_Cause, frozen=True):
    """The task, or its checker, is past the task's `timeout`."""

    minutes: float
    checker: bool = False


class Parked(_Cause, frozen=True):
    """The merge queue cannot take the task, through no fault of the task's."""

    reason: str


class Unreachable(_Cause, frozen=True):
    """The worker's place has not answered for the host's `lost_minutes`."""

    host: str
    minutes: float
    reason: str
    is_pinned: bool = False
    """Whether the plan lets the task run on that host alone."""
    can_move: bool = True
    """A session cannot leave its ssh host, where its branch is checked out."""


class Queued(_Cause, frozen=True):
    """The cluster has not granted the worker a place in the host's `lost_minutes`."""

    host: str
    minutes: float
    reason: str


class Kept(_Cause, frozen=True):
    """A worker's work could not be saved, so its job or pod has not been given back."""

    place: str
    reason: str


class Budget(_Cause, frozen=True):
    """The run has spent its budget."""

    spent: str


class LowDisk(_Cause, frozen=True, tag="disk"):
    """The disk that holds `folder` has less than `needed` bytes free."""

    folder: str
    needed: int


class NoBranch(_Cause, frozen=True, tag="branch"):
    """git could not make the integration branch, as when a hook hangs."""

    reason: str


class Fault(_Cause, frozen=True):
    """A rule raised an exception, so the engine has set the run aside."""

    error: str


Cause = (
    Permission
    | Dialog
    | Idle
    | Silent
    | Unknown
    | Limited
    | Undelivered
    | Timeout
    | Parked
    | Unreachable
    | Queued
    | Kept
    | Budget
    | LowDisk
    | NoBranch
    | Fault
)


def name(cause: Cause) -> str:
    """The cause as `Decision.cause` and the JSON give it."""
    return str(cause.__struct_config__.tag)


def describe(cause: Cause) -> tuple[str, str]:
    """The summary and the detail of a decision that has this cause."""
    match cause:
        case Permission(command, others):
            who = f", as {'does' if len(others) == 1 else 'do'} {listing(others, 3)}" if others else ""
            return one_line(f"asks permission{who}: {command}"), command
        case Dialog(text):
            return one_line(f"at a dialog: {text}"), text
        case Idle(text):
            return "idle without a report", text
        case Silent(minutes):
            return f"silent for {minutes:g} min", ""
        case Unknown(reason):
            return f"state unknown: {reason}", (
                "dagmux cannot tell whether the agent works or waits, so look at its pane. Its reports still "
                "count. `dagmux doctor` looks for a setting that turns hooks off."
            )
        case Limited(tries, text):
            return f"still rate-limited after {tries} {'try' if tries == 1 else 'tries'}", text
        case Undelivered(message):
            return "a message is undelivered", message
        case Timeout(minutes, checker):
            late = f"past its time-out of {minutes:g} min"
            return f"its checker is {late}" if checker else late, ""
        case Parked(reason):
            return one_line(reason), reason
        case Unreachable(host, minutes, reason, can_move=False):
            return f"{host} has been unreachable for {minutes:g} min", (
                f"{reason}\n\nThe session goes on when {host} answers, and cannot move. Reject to go on "
                "waiting. `dagmux diff` shows its last snapshot, which `git apply` takes elsewhere."
            )
        case Unreachable(host, minutes, reason, is_pinned=True):
            return f"{host} has been unreachable for {minutes:g} min", (
                f"{reason}\n\nThe worker may still be running there, and the plan pins the task to {host}. "
                "Reject to go on waiting. To move the task, approve, take `host` out of the plan, and run "
                "the plan again. It then starts from its last snapshot, and later work goes to a rescue ref."
            )
        case Unreachable(host, minutes, reason):
            return f"{host} has been unreachable for {minutes:g} min", (
                f"{reason}\n\nThe worker may still be running there. Approve to start the task again from "
                f"its last snapshot, wherever there is room; when {host} answers, the old worker is ended "
                "and its work is saved under a rescue ref. Reject to go on waiting."
            )
        case Queued(host, minutes, reason):
            return one_line(f"{host} has kept it queued for {minutes:g} min: {reason}"), (
                f"{reason}\n\nApprove to ask for a place anew. Reject to go on waiting."
            )
        case Kept(place, reason):
            return one_line(f"{place} stays, since its work could not be saved"), (
                f"{reason}\n\nApprove to try again. Reject to leave it as it is until `dagmux clean`."
            )
        case Budget(spent):
            return "the budget is reached", f"Dispatch is paused: {spent}. Approve to allow as much again."
        case LowDisk(folder, needed):
            return f"less than {size_text(needed)} of disk space is free", (
                f"The disk that holds {folder} is nearly full, so no task starts. Those in flight go on.\n\n"
                "Make room, as with `dagmux clean --all`, and the run goes on by itself. "
                "Approve to start tasks all the same. `min_free_mb` sets the limit."
            )
        case NoBranch(reason):
            return "the run's branch could not be made", (
                f"{reason}\n\nNo task starts until the branch is there. Approve to try again."
            )
        case Fault(error):
            return "set aside after a fault in dagmux", (
                f"dagmux has a fault: {error}\n\n"
                "The run stands still. Its workers go on, and their reports wait. "
                "Approve to try again. If the fault comes back, upgrade dagmux or abort the run; "
                "all work stays on its branches."
            )
