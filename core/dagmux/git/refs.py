"""The refs under which a run keeps its workers' work."""

from dagmux.base.text import slug
from dagmux.git.command import Git


def task_branches(run: str) -> str:
    return f"refs/heads/dagmux/{slug(run)}/task/"


def snapshots(run: str) -> str:
    return f"refs/dagmux/snapshots/{slug(run)}/"


def rescued(run: str) -> str:
    return f"refs/dagmux/rescue/{slug(run)}/"


def of_workers(run: str) -> tuple[str, ...]:
    """How every ref begins that holds a worker's work."""
    return task_branches(run), snapshots(run), rescued(run)


def rescue(git: Git, run: str, name: str, commit: str) -> str:
    """Give the commit a rescue ref, and return that. None is overwritten: its name ends in the commit's."""
    ref = f"{rescued(run)}{name}-{commit[:8]}"
    git.out("update-ref", ref, commit)
    return ref
