"""A pull request as GitHub shows it. All of its text is written by strangers."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.text import one_line

State = Literal["open", "merged", "closed"]
Checks = Literal["passing", "failing", "pending"]
Review = Literal["approved", "changes requested", "review required"]


class _Part(Struct, frozen=True, omit_defaults=True):
    pass


class FailedCheck(_Part, frozen=True):
    id: str
    """This differs each time that the check runs."""
    name: str
    url: str = ""
    text: str = ""
    """What the check says of itself, apart from its log."""
    job: int | None = None
    """The job of GitHub Actions that has its log. Other services keep their logs to themselves."""


class Comment(_Part, frozen=True):
    """An unresolved thread, or a review that asks for changes."""

    id: str
    """The id of its last comment, so that a reply makes the thread new again."""
    author: str
    text: str
    place: str = ""
    by_members: bool = False
    """Whether all who wrote it are owners, members or collaborators of the repository."""


class PullRequest(_Part, frozen=True):
    state: State
    head: str = ""
    draft: bool = False
    conflicts: bool = False
    review: Review | None = None
    passed: int = 0
    pending: int = 0
    failed: tuple[FailedCheck, ...] = ()
    comments: tuple[Comment, ...] = ()
    merged_as: str = ""
    """The commit of the base branch with which it has merged."""

    @property
    def checks(self) -> Checks | None:
        if self.failed:
            return "failing"
        if self.pending:
            return "pending"
        return "passing" if self.passed else None

    def shortened(self) -> "PullRequest":
        """The pull request as a run stores it, with one line of each text."""
        return replace(
            self,
            failed=tuple(replace(check, text="") for check in self.failed),
            comments=tuple(replace(comment, text=one_line(comment.text, 100)) for comment in self.comments),
        )


class Feedback(_Part, frozen=True):
    """Failed checks and comments, worded for an agent."""

    text: str
    checks: tuple[str, ...] = ()
    comments: tuple[str, ...] = ()
    """The ids of what `text` holds."""
