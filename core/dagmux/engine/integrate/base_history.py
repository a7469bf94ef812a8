"""Which commits of the base a run has taken in, so that it can tell when the base was rewritten.

git alone cannot: once a rebase has dropped a commit, that looks like any other which the run would add.
"""

from pathlib import Path

import msgspec

from dagmux.base import atomic
from dagmux.engine.job import RunJob


class SyncPoint(msgspec.Struct, frozen=True, omit_defaults=True):
    """A moment at which the integration branch held all of the base."""

    base: str
    integration: str
    """It is noted before the branch moves, so it counts only if the branch holds this commit."""
    landed_on: str = ""
    """For a landing, the base just before. Going back to exactly that undoes it, and rewrites nothing."""


def note(job: RunJob, point: SyncPoint) -> None:
    if [point] != (known := _sync_points(job))[-1:]:
        job.paths.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(str(_path(job)), msgspec.json.encode([*known, point]))


def rewritten_from(job: RunJob, tip: str, base: str) -> str | None:
    """The base as `tip` last saw it, if the base has lost that commit since."""
    for point in reversed(_sync_points(job)):
        if point.landed_on != base and job.git.contains(tip, point.integration):
            return None if job.git.contains(base, point.base) else point.base
    return None


def dropped(job: RunJob, commit: str, base: str) -> list[str]:
    """The commits in the history of `commit` that the base once had and has no more, each in a line."""
    new = set(job.git.out("rev-list", commit, f"^{base}").split())
    once = {m.base for m in _sync_points(job) if m.base in new and m.landed_on != base}
    if not once:
        return []
    lines = job.git.out("rev-list", "--no-commit-header", "--format=%h (%s)", *once, f"^{base}")
    return lines.splitlines()


def _sync_points(job: RunJob) -> list[SyncPoint]:
    try:
        return msgspec.json.decode(_path(job).read_bytes(), type=list[SyncPoint])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def _path(job: RunJob) -> Path:
    return job.paths.folder / "lineage.json"
