"""What a session stores beyond any other run."""

from msgspec import Struct

from dagmux.base.landed import Landed

FORMAT = "session"
"""A session has this as its `Setup.format`."""


class PullRequestHead(Struct, frozen=True, omit_defaults=True):
    """The branch of a pull request that a session continues."""

    url: str
    remote: str
    """The remote's name, or a fork's address."""
    branch: str
    is_fork: bool = False


class Landing(Struct, frozen=True, omit_defaults=True):
    """A landing, from its request until it has happened or is called off."""

    request: str = ""
    """The operator's request that still waits for a reply."""
    pr: bool = False
    branch: str = ""
    """The name of the pushed branch, if that is not the session's."""
    accept_commits: tuple[str, ...] = ()
    is_approved: bool = False
    """The operator has agreed without asking to see the diff."""
    earlier: tuple[str, ...] = ()
    """One line for each commit from before the session's work that lands with it."""


class Session(Struct, frozen=True, omit_defaults=True):
    start: str
    """The commit that the session began at."""
    branch: str
    """The branch that it began on. `Progress.branch` follows a rename."""
    worktree: str = ""
    """The user's own worktree, in which dagmux runs no set-up and which it never removes."""
    dirty: tuple[str, ...] = ()
    """The files that were uncommitted there at the start, until the operator agrees to commit them."""
    pull_request: PullRequestHead | None = None
    pushed: str = ""
    """The commit that the session pushed last."""
    pushed_own: str = ""
    """The commit of its own branch at that push. `pushed` may also hold what others had pushed."""
    turns: int = 0
    """How many turns its agent has ended."""
    landings: int = 0
    landing: Landing | None = None
    stopped: bool = False
    """The agent's program was ended or lost, as opposed to having exited at the end of its turn."""
    closed: bool = False
    landed: tuple[Landed, ...] = ()
    """The last landings on the base, oldest first."""
    began_on_base: bool = False
    """Whether the base held `start` then. If it has dropped that commit since, no landing brings it back."""

    @property
    def history(self) -> str:
        """Others may have this commit, so it and its ancestors land as they are."""
        return self.pushed or self.start
