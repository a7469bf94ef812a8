"""What a run has on record of the commit from which a task's own change starts."""

from typing import NamedTuple


class KnownBase(NamedTuple):
    base: str | None
    earlier_base: str | None
    """While a merge is unfinished, `base` is what the worker should take in, and may yet have refused."""
    branch: str | None
    lands_as_diff: bool
    """Whether the worker's own commits never land."""
    landed: str | None
    """The commit of a session's last landing."""
    pushed: str = ""
    """While a session pushes to its pull request, this is its own commit of the push before."""
