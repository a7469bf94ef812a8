"""What a run's log can say: one type for each kind of entry, with its wording.

A type's tag is the entry's `kind` and its fields are the entry's `data`, as `docs/commands.md` lists them.
Free text, such as a reason or a message, is kept only in the entry's `text`.
"""

from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct, field

from dagmux.agents.activity import Activity
from dagmux.base.text import gist, listing, one_line
from dagmux.github.model import Checks, State
from dagmux.plan.model import TaskState
from dagmux.run.evidence import RUNG_GIT
from dagmux.run.kinds import AllowedBy, DecisionKind, LockPhase, MessageKind, ReworkCause, RunState, SplitMode

Verdict = Literal["yes", "no", "answer", "gone"]
LONGEST_TURN = 2000
"""The characters of a message, or of an agent's answer, that the log keeps."""


class _Event(Struct, frozen=True, tag_field="event"):
    def describe(self, text: str) -> str:
        """The entry's line, given the free text that belongs to it."""
        return text


class RunChanged(_Event, frozen=True, tag="run"):
    state: RunState

    def describe(self, text: str) -> str:
        return f"{self.state}: {text}" if text else self.state


class TaskMoved(_Event, frozen=True, tag="task"):
    state: TaskState
    before: TaskState = field(name="from", default="pending")
    attempt: int = 1

    def describe(self, text: str) -> str:
        return f"{self.state}: {one_line(gist(text))}" if text else self.state


class DecisionOpened(_Event, frozen=True, tag="decision"):
    id: str
    kind: DecisionKind | None = None

    def describe(self, text: str) -> str:
        return f"needs you ({self.kind}): {text}"


class DecisionClosed(_Event, frozen=True, tag="decided"):
    id: str
    kind: DecisionKind | None = None
    verdict: Verdict = "gone"

    def describe(self, text: str) -> str:
        if self.verdict == "gone":
            return f"{self.kind} no longer needs you"
        return f"{self.kind}: {self.verdict}"


class ActivityChanged(_Event, frozen=True, tag="activity"):
    activity: Activity

    def describe(self, text: str) -> str:
        return one_line(f"{self.activity}: {text}") if text else self.activity


class LockChanged(_Event, frozen=True, tag="lock"):
    name: str
    phase: LockPhase
    command: str = ""
    holder: str | None = None
    waited: float = 0
    seconds: float = 0
    """How long ago the command asked for the lock, so this includes its wait."""

    def describe(self, text: str) -> str:
        phases = {
            "waiting": f"waits for lock {self.name}, held by {self.holder}",
            "holding": f"holds lock {self.name}",
            "released": f"released lock {self.name}",
            "killed": f"was killed at lock {self.name}",
            "deadlock": f"would deadlock at lock {self.name}",
        }
        return one_line(f"{phases[self.phase]}: {self.command}")


class MessageSent(_Event, frozen=True, tag="message"):
    id: str
    kind: MessageKind

    def describe(self, text: str) -> str:
        return f"{self.kind}: {text}"


class MessageDelivered(_Event, frozen=True, tag="delivered"):
    id: str

    def describe(self, text: str) -> str:
        return f"{text} delivered"


class Said(_Event, frozen=True, tag="said"):
    """An agent ended its turn, or reported done, with these words."""

    def describe(self, text: str) -> str:
        return f"said: {text}"


class TurnEnded(_Event, frozen=True, tag="turn"):
    """A session's agent has ended its turn."""

    def describe(self, text: str) -> str:
        return f"your turn: {text}" if text else "your turn"


class ChecksEnded(_Event, frozen=True, tag="check"):
    passed: bool

    def describe(self, text: str) -> str:
        return "checks pass" if self.passed else f"failed: {text}"


class SentBack(_Event, frozen=True, tag="sent_back"):
    cause: ReworkCause

    def describe(self, text: str) -> str:
        if self.cause == "plan":
            return "its plan is sent back"
        return f"round {text}" if self.cause == "round" else f"sent back: {one_line(text)}"


class StartedAhead(_Event, frozen=True, tag="ahead"):
    built_on: tuple[str, ...]

    def describe(self, text: str) -> str:
        return f"starts ahead, on the work of {listing(self.built_on)}"


class Restacked(_Event, frozen=True, tag="restack"):
    built_on: tuple[str, ...]
    reruns: bool = False
    """The task is a command, which starts anew."""

    def describe(self, text: str) -> str:
        if self.reruns:
            return one_line(f"runs again, since {text}")
        onto = listing(self.built_on) or "the integration branch"
        return one_line(f"restacked on {onto}, since {text}")


class Orphaned(_Event, frozen=True, tag="orphaned"):
    parent: str

    def describe(self, text: str) -> str:
        return f"is built on {self.parent}, which was {text}"


class Conflicted(_Event, frozen=True, tag="conflict"):
    paths: tuple[str, ...]

    def describe(self, text: str) -> str:
        return f"conflicts in {listing(self.paths)}"


class Merged(_Event, frozen=True, tag="merge"):
    commit: str = ""
    rung: str = RUNG_GIT
    paths: tuple[str, ...] = ()

    def describe(self, text: str) -> str:
        went_in = f"went in as {self.commit[:8]}"
        return went_in if self.rung == RUNG_GIT else f"{went_in}, resolved by: {self.rung}"


class GatesRan(_Event, frozen=True, tag="gate"):
    tasks: tuple[str, ...] = ()
    passed: bool = False
    seconds: float = 0
    gate: str = ""
    flaky: bool = False

    def describe(self, text: str) -> str:
        subject = listing(self.tasks) or "the integration branch"
        if self.flaky:
            return one_line(f"flaky: {self.gate} fails on {subject}, and then passes")
        return one_line(f"gates {'pass' if self.passed else 'fail'} on {subject}")


class CollisionSeen(_Event, frozen=True, tag="collision"):
    tasks: tuple[str, ...]
    paths: tuple[str, ...]

    def describe(self, text: str) -> str:
        return f"{' and '.join(self.tasks)} will conflict in {listing(self.paths)}"


class GraphChanged(_Event, frozen=True, tag="graph", omit_defaults=True):
    added: tuple[str, ...] | None = None
    mode: SplitMode | None = None

    def describe(self, text: str) -> str:
        return f"split off {text}, {self.mode}" if self.mode else text


class CommandAllowed(_Event, frozen=True, tag="allowed"):
    command: str
    rule: str
    by: AllowedBy

    def describe(self, text: str) -> str:
        reason = "a check or gate" if self.by == "checks" else f"the rule `{one_line(self.rule, 60)}`"
        return f"allowed unasked, by {reason}: {one_line(self.command)}"


class PullRequestChanged(_Event, frozen=True, tag="pull_request"):
    url: str
    state: State
    checks: Checks | None = None
    alert: bool = False
    """The pull request has ended, or has a new failure or comment."""

    def describe(self, text: str) -> str:
        return f"pull request {self.url.rpartition('/')[2]}: {text}"


class Note(_Event, frozen=True, tag="note"):
    """A worker left a note."""


class Notice(_Event, frozen=True, tag="notice"):
    """The engine did something that the operator may want to know."""


class Trouble(_Event, frozen=True, tag="warning"):
    """Something went wrong."""


LogEvent = (
    RunChanged
    | TaskMoved
    | DecisionOpened
    | DecisionClosed
    | ActivityChanged
    | LockChanged
    | MessageSent
    | MessageDelivered
    | Said
    | TurnEnded
    | ChecksEnded
    | SentBack
    | StartedAhead
    | Restacked
    | Orphaned
    | Conflicted
    | Merged
    | GatesRan
    | CollisionSeen
    | GraphChanged
    | CommandAllowed
    | PullRequestChanged
    | Note
    | Notice
    | Trouble
)

_BY_KIND: dict[str, type[LogEvent]] = {one.__struct_config__.tag: one for one in get_args(LogEvent)}


def encode(event: LogEvent) -> tuple[str, dict[str, Any]]:
    """The `kind` and the `data` of the event's entry."""
    data = msgspec.to_builtins(event)
    return data.pop("event"), data


def decode(kind: str, data: dict[str, Any]) -> LogEvent:
    """The event of an entry. A kind that only a later release knows reads as a notice."""
    return msgspec.convert(data, _BY_KIND.get(kind, Notice))
