"""Which commits of the base a run has taken in, so that it can tell when the base was rewritten.

git alone cannot: once a rebase has dropped a commit, that looks like any other which the run would add.
"""

from pathlib import Path

import msgspec

from dagmux.base import atomic
from dagmux.engine.context import Context


class Meeting(msgspec.Struct, frozen=True, omit_defaults=True):
    """A moment at which the integration branch held all of the base."""

    base: str
    integration: str
    """It is noted before the branch moves, so it counts only if the branch holds this commit."""
    landed_on: str = ""
    """For a landing, the base just before. Going back to exactly that undoes it, and rewrites nothing."""


def note(context: Context, meeting: Meeting) -> None:
    if [meeting] != (known := _meetings(context))[-1:]:
        context.paths.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(str(_path(context)), msgspec.json.encode([*known, meeting]))


def rewritten_from(context: Context, tip: str, base: str) -> str | None:
    """The base as `tip` last saw it, if the base has lost that commit since."""
    for meeting in reversed(_meetings(context)):
        if meeting.landed_on != base and context.git.contains(tip, meeting.integration):
            return None if context.git.contains(base, meeting.base) else meeting.base
    return None


def dropped(context: Context, commit: str, base: str) -> list[str]:
    """The commits in the history of `commit` that the base once had and has no more, each in a line."""
    new = set(context.git.out("rev-list", commit, f"^{base}").split())
    once = {m.base for m in _meetings(context) if m.base in new and m.landed_on != base}
    if not once:
        return []
    lines = context.git.out("rev-list", "--no-commit-header", "--format=%h (%s)", *once, f"^{base}")
    return lines.splitlines()


def _meetings(context: Context) -> list[Meeting]:
    try:
        return msgspec.json.decode(_path(context).read_bytes(), type=list[Meeting])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def _path(context: Context) -> Path:
    return context.paths.folder / "lineage.json"
