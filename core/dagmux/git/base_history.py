"""Which commits of the base a run has taken in, so that it can tell when the base was rewritten.

git alone cannot: once a rebase has dropped a commit, that looks like any other which the run would add.
"""

from pathlib import Path

import msgspec

from dagmux.base import atomic
from dagmux.git.command import Git


class SyncPoint(msgspec.Struct, frozen=True, omit_defaults=True):
    """A moment at which the integration branch held all of the base."""

    base: str
    integration: str
    """It is noted before the branch moves, so it counts only if the branch holds this commit."""
    landed_on: str = ""
    """For a landing, the base just before. Going back to exactly that undoes it, and rewrites nothing."""


class BaseHistory:
    """The sync points of the run whose state is in `folder`."""

    def __init__(self, git: Git, folder: Path) -> None:
        self._git = git
        self._path = folder / "lineage.json"

    def note(self, point: SyncPoint) -> None:
        if [point] != (known := self._sync_points())[-1:]:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(str(self._path), msgspec.json.encode([*known, point]))

    def rewritten_from(self, tip: str, base: str) -> str | None:
        """The base as `tip` last saw it, if the base has lost that commit since."""
        for point in reversed(self._sync_points()):
            if point.landed_on != base and self._git.contains(tip, point.integration):
                return None if self._git.contains(base, point.base) else point.base
        return None

    def dropped(self, commit: str, base: str) -> list[str]:
        """The commits in the history of `commit` that the base once had and has no more, each in a line."""
        new = set(self._git.out("rev-list", commit, f"^{base}").split())
        once = {point.base for point in self._sync_points() if point.base in new and point.landed_on != base}
        if not once:
            return []
        lines = self._git.out("rev-list", "--no-commit-header", "--format=%h (%s)", *once, f"^{base}")
        return lines.splitlines()

    def _sync_points(self) -> list[SyncPoint]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=list[SyncPoint])
        except (FileNotFoundError, msgspec.DecodeError):
            return []
