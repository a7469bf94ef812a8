"""What a run stores of each of its pull requests."""

from msgspec import Struct

from dagmux.github.model import PullRequest


class Followed(Struct, frozen=True, omit_defaults=True):
    tasks: tuple[str, ...] = ()
    """The tasks whose work it proposes."""
    seen: PullRequest | None = None
    """The pull request as GitHub last showed it."""
    changed: float = 0
    """When `seen` last changed."""
    wanted_at: float = 0
    """When the operator last pushed to it or asked about it. With 0, a finished run does not follow it."""
    trouble: str = ""
    """Why the last look failed."""
    not_before: float = 0
    """The rate limit forbids a look until this time."""
    sent: tuple[str, ...] = ()
    """The ids of the failed checks and comments that an agent has been given."""
    rounds: int = 0
    """How often feedback was sent unasked."""
    fixes: tuple[str, ...] = ()
    """The tasks that were added to deal with feedback."""

    @property
    def has_merged(self) -> bool:
        return self.seen is not None and self.seen.state == "merged"

    @property
    def is_open(self) -> bool:
        return self.seen is None or self.seen.state == "open"
