"""The records of a task that works ahead, on the work of tasks that have not merged."""

from msgspec import Struct

from dagmux.run.evidence import Change

NOT_YET_BENEATH = ""
"""In `built_on`, this stands for the commit of a split piece that the task's base does not hold yet."""


class Stack(Struct, frozen=True, omit_defaults=True):
    """A tip with the changes of some unmerged tasks on top, for another task to start from."""

    tip: str
    tasks: dict[str, str]
    """The checked commit of each of those tasks, the lowest first."""
    commit: str | None = None
    """None where the changes do not apply together."""
    problem: str = ""


class Approval(Struct, frozen=True):
    """The change that was approved before its task was moved to another base."""

    base: str
    commit: str
    changes: tuple[Change, ...]


class Rework(Struct, frozen=True, omit_defaults=True):
    """What a task that was sent back is to do, once it has a slot again."""

    feedback: str = ""
    catch_up: bool = False
    """The integration branch is first merged into its worktree."""
    was_approved: bool = False
    is_new_round: bool = False
    """The next round of its `until` begins, in a new conversation."""
