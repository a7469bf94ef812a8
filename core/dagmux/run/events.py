"""The things that happen to a run."""

from msgspec import Struct

from dagmux.github.model import Feedback, PullRequest
from dagmux.run import places
from dagmux.run.causes import LowDisk
from dagmux.run.evidence import CheckResult, Collision
from dagmux.run.jobs import Outcome
from dagmux.run.reports import AnyReport
from dagmux.run.requests import AnyRequest


class Facts(Struct, frozen=True):
    """What the engine looked up, just before the step, for an event that cannot be judged without it."""

    changed: tuple[str, ...] | None = None
    """For a split: the files that the parent has really changed so far."""
    moved: bool = False
    """For an approval: the worktree is no longer as it was after the checks."""
    output: str = ""
    """For an exit: the program's last lines."""
    commit_message: str = ""
    """For an approval with a message: that message as the `commit-msg` hook has left it."""
    findings: tuple[CheckResult, ...] = ()
    flags: tuple[str, ...] = ()
    """For `worker check`: the checks of the diff on the worktree as it stands, and their warnings."""
    lost_launch: int | None = None
    """For a request that needs a session's agent: the launch that has turned out to be gone."""


class Asked(Struct, frozen=True):
    id: str
    request: AnyRequest
    facts: Facts = Facts()


class Reported(Struct, frozen=True):
    id: str
    worker: str
    report: AnyReport
    facts: Facts = Facts()


class Ended(Struct, frozen=True):
    job: str
    outcome: Outcome


class Collided(Struct, frozen=True):
    collisions: tuple[Collision, ...]


class DiskChanged(Struct, frozen=True):
    """A disk has run low, or no longer is."""

    low: LowDisk | None


class Noted(Struct, frozen=True):
    text: str


class Warned(Struct, frozen=True):
    text: str
    task: str | None = None


class PlaceChanged(Struct, frozen=True):
    place: str
    why: places.Queued | places.Unreachable | places.Ended | None
    """Why the place cannot be used; None once it can."""


class PullRequestSeen(Struct, frozen=True):
    url: str
    pull: PullRequest
    not_before: float = 0
    """The rate limit forbids the next look until this time."""


class PullRequestNotSeen(Struct, frozen=True):
    url: str
    trouble: str
    not_before: float = 0


class PullRequestQuiet(Struct, frozen=True):
    """A finished run's pull request has not changed for so long that it is followed no more."""

    url: str


class FeedbackDue(Struct, frozen=True):
    """`pull_requests.send` calls for this to go to an agent."""

    url: str
    feedback: Feedback


PullRequestEvent = PullRequestSeen | PullRequestNotSeen | PullRequestQuiet | FeedbackDue


class Woke(Struct, frozen=True):
    """The engine has started, or its machine has slept."""


class Tick(Struct, frozen=True):
    """Time has passed."""


Event = (
    Asked
    | Reported
    | Ended
    | Collided
    | DiskChanged
    | Noted
    | Warned
    | PlaceChanged
    | PullRequestEvent
    | Woke
    | Tick
)
