"""What an agent's program is doing: its activity, and the sub-states that decide what happens next."""

from typing import Literal

from msgspec import Struct

Activity = Literal[
    "starting", "working", "permission", "dialog", "idle", "silent", "limited", "dead", "unknown"
]


class _Substate(Struct, frozen=True, omit_defaults=True):
    pass


class Interrupted(_Substate, frozen=True, tag="interrupted"):
    """The agent is idle because a person stopped it, so it is not reminded to report."""


class Unattended(_Substate, frozen=True, tag="unattended"):
    """The agent's turn ended while its locked command runs, so it must be told when the command ends."""


class InBackground(_Substate, frozen=True, tag="in_background"):
    """The agent's turn ended while background work runs whose end will wake it, so it is not reminded."""

    words: str = ""


class Untested(_Substate, frozen=True, tag="untested"):
    """The agent's state is unknown: it is newer than the tested version, and none of its hooks has run."""

    version: str
    tested: str


class Retrying(_Substate, frozen=True, tag="retrying"):
    """The agent is rate-limited and retries by itself, so it needs no message to go on."""

    words: str = ""


class AtQuotaDialog(_Substate, frozen=True, tag="quota_dialog"):
    """The agent is rate-limited at a dialog. dagmux never answers that, and starts the program again."""

    words: str = ""


class AsksToRun(_Substate, frozen=True, tag="asks_to_run"):
    """The agent asks permission for a command that it gives as such, so a rule may answer."""

    command: str
    leaves_sandbox: bool = False


Substate = AsksToRun | Interrupted | Unattended | InBackground | Untested | Retrying | AtQuotaDialog


def describe(substate: Substate) -> str:
    """The sub-state as the operator reads it, in a worker's `detail`."""
    match substate:
        case AsksToRun(command):
            return command
        case Interrupted():
            return "interrupted"
        case Unattended():
            return "a locked command outlasts its turn"
        case InBackground(words):
            return f"in the background: {words}"
        case Untested(version, tested):
            return f"version {version} is newer than the tested {tested}, and its hooks are silent"
        case Retrying(words):
            return f"retrying by itself: {words}"
        case AtQuotaDialog(words):
            return f"at its quota dialog: {words}"
