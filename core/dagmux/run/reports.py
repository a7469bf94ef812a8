"""What a worker can tell the engine. Who speaks is known from the mailbox, never from the report."""

from typing import Annotated

from msgspec import Meta, Struct

from dagmux.agents.activity import Activity, Substate
from dagmux.run.kinds import LockPhase
from dagmux.run.state import Usage


class Report(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Done(Report, frozen=True):
    summary: str = ""
    checkpoint: bool = False
    commit_message: str = ""


class Blocked(Report, frozen=True):
    text: str


class Plan(Report, frozen=True):
    text: str
    file: str = ""
    """The name of the file that held it, which tells its format."""


class Ask(Report, frozen=True):
    text: str


class Split(Report, frozen=True):
    id: str
    prompt: str
    files: tuple[str, ...]
    outputs: tuple[str, ...] = ()
    handover: bool = False


class Verdict(Report, frozen=True):
    passed: bool
    text: str = ""


class Note(Report, frozen=True):
    text: str


class Check(Report, frozen=True):
    """The worker asks what will judge its task, so that it can run that first."""


class Received(Report, frozen=True):
    message: str


class Exited(Report, frozen=True):
    """From the pane's wrapper. With no `code`, the program was lost rather than ended."""

    launch: int
    code: int | None = None
    """Negative for a signal."""


class Observed(Report, frozen=True):
    """From a hook, or from the engine's look at the pane. None leaves a value as it is."""

    launch: int | None = None
    activity: Activity | None = None
    detail: str = ""
    conversation: Annotated[str, Meta(pattern=r"^\w[\w.:-]{0,199}$")] | None = None
    """Given only once the conversation can be resumed."""
    usage: Usage | None = None
    """The conversation's total so far."""
    resets_at: float | None = None
    relay: bool = False
    """The hook awaits a `permission` message in reply to this report."""
    command: str = ""
    """The command line that permission is asked for, where the agent gives it as such and not as a title."""
    leaves_sandbox: bool = False
    """With a yes, that command runs outside the agent's sandbox."""
    final: str = ""
    """The agent's last words in a turn, which may hold one of GSD's markers."""
    substate: Substate | None = None
    """The finer state of the activity. It takes the place of `detail`."""
    paused: bool = False
    """An agent without hooks, whose pause a restack waits for, has stopped printing."""
    if_since: float | None = None
    """The report holds only if the activity last changed then, since a quick program may have moved on."""


class Lock(Report, frozen=True):
    name: str
    phase: LockPhase
    command: str = ""
    holder: str | None = None
    waited: float = 0
    seconds: float = 0
    exit: int | None = None


AnyReport = Done | Blocked | Plan | Ask | Split | Verdict | Note | Check | Received | Exited | Observed | Lock
