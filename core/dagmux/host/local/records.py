"""The notes kept beside a worktree: how far it is prepared, and which of its files are not work.

Workers that an earlier release started have these files too, so their names and keys stay.
"""

import json
import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from dagmux.base import atomic
from dagmux.git.command import Git
from dagmux.host.local.worktree import WorkerTree

RECORD, GENERATED = "worktree.json", "litter.json"


class Record(TypedDict):
    branch: str | None
    base: str
    brought: NotRequired[list[str]]
    """The paths that were copied or linked from the checkout. It is there once set-up has succeeded."""
    supplied: NotRequired[list[str]]
    """The ignored paths that were there after set-up."""
    made: NotRequired[list[str]]
    """The untracked paths that set-up made and that git does not ignore."""
    sources: NotRequired[dict[str, list[int]]]
    """For a worktree that was prepared early, the stamp in the checkout of each path that was brought."""
    remaking: NotRequired[bool]
    """The worktree was gone and is being made again, so its folder holds nothing to go by."""


def read(tree: WorkerTree) -> Record | None:
    """What `preparation.prepare` noted about the worktree; None only where it cannot hold work yet."""
    if known := _read(tree.private, RECORD):
        return cast(Record, known)
    if tree.spec.pane:  # The note is lost, but a program has run there.
        return Record(branch=tree.spec.branch, base=tree.spec.base or tree.spec.tip)
    return None


def save(tree: WorkerTree, record: Record) -> Record:
    atomic.write(str(tree.private / RECORD), json.dumps(record).encode())
    return record


def is_checked_out(tree: WorkerTree, record: Record) -> bool:
    return tree.path.exists() and not record.get("remaking")


def note_remaking(tree: WorkerTree, record: Record) -> None:
    """Keep a job that is repeated from taking the earlier worktree's record for that of the new one."""
    save(tree, Record(branch=record["branch"], base=record["base"], remaking=True))


def brought(tree: WorkerTree) -> list[str]:
    record = read(tree)
    return record.get("brought", []) if record else []


def supplied(tree: WorkerTree) -> list[str]:
    record = read(tree)
    return record.get("supplied", []) if record else []


def note_generated(tree: WorkerTree, work: Container[str] = ()) -> None:
    """Remember the untracked files, but for `work`, as made by set-up or a check.

    They stay out of commits, and may be deleted, until they change.
    """
    others = tree.git.fields("ls-files", "-z", "--others", "--exclude-standard")
    _stamp_generated(tree, [path for path in others if path not in work])


def note_generated_again(tree: WorkerTree) -> None:
    """As `note_generated`, where an agent may be writing too: only the known files count."""
    _stamp_generated(
        tree, [path for path in _read(tree.private, GENERATED) if os.path.lexists(tree.path / path)]
    )


def _stamp_generated(tree: WorkerTree, untracked: Iterable[str]) -> None:
    if found := stamps(tree, (*generated(tree), *untracked)):
        atomic.write(str(tree.private / GENERATED), json.dumps(found).encode())


def generated(tree: WorkerTree) -> list[str]:
    """The paths that set-up or a check made, and that the worker has not changed, staged or committed."""
    return _generated(tree.git, tree.private)


def _generated(git: Git, private: Path) -> list[str]:
    noted = _read(private, GENERATED)
    paths = [path for path, stamp in noted.items() if stamp and _stamp(git.cwd / path) == stamp]
    if not paths:
        return []
    tracked = set(git.fields("ls-files", "-z"))
    return [path for path in paths if path not in tracked]


def swept_in(tree: WorkerTree) -> list[str]:
    """The paths that set-up made, and that the worker has added to git unchanged, as `git add -A` does."""
    noted = _read(tree.private, GENERATED)
    made = _read(tree.private, RECORD).get("made", ())
    if not (paths := {path for path in made if noted.get(path) == _stamp(tree.path / path)}):
        return []
    paths.intersection_update(tree.git.fields("ls-files", "-z"))
    # Another task may have added the same file on purpose.
    paths.difference_update(tree.git.fields("ls-tree", "-rz", "--name-only", tree.spec.tip))
    return sorted(paths)


def not_work(tree: WorkerTree) -> list[str]:
    """The paths in the worktree that are to stay out of commits."""
    return not_work_in(tree.git, tree.private)


def not_work_in(git: Git, private: Path) -> list[str]:
    """As `not_work`, for a caller that has only git in the worktree and the worker's private folder."""
    return [*_read(private, RECORD).get("brought", []), *_generated(git, private)]


def _read(private: Path, name: str) -> dict[str, Any]:
    return atomic.read(str(private / name)) or {}


def stamps(tree: WorkerTree, paths: Iterable[str]) -> dict[str, list[int]]:
    """The time and size of each file, by which a later change shows; empty for one that is not there."""
    return {path: _stamp(tree.path / path) for path in paths}


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        status = os.lstat(path)
        return [status.st_mtime_ns, status.st_size]
    return []
