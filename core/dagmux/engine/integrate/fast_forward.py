"""Moving the base branch, and the operator's checkout with it. Nothing else in dagmux touches either."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dagmux.base import atomic
from dagmux.base.text import tail
from dagmux.engine.job import RunJob
from dagmux.errors import Cancelled, Refused
from dagmux.git import stale, worktrees
from dagmux.git.command import Git, GitTimeout
from dagmux.git.hooks import NO_HOOKS
from dagmux.git.trees import LITERAL, differences

NOTE = "landing"
"""git has no way to go on with a fast-forward that was cut short, so this file of the run says that one was.
It holds the base's name and the two commits."""
MERGE = ("merge", "--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash", "--quiet")

# git changes the files before it moves the branch, so two runs that landed at once would mix theirs.
_turn = threading.Lock()


class BaseMoved(Refused):
    """The base is no longer at the commit on which the landing was built."""


def end_orphans(job: RunJob) -> None:
    """End any git that a dead engine has left about to move a base. A landing does this before it reads one.

    A git that has moved its base is only running the `post-merge` hook, and is left to finish.
    """
    for _, (name, _, new) in _notes(job):
        if job.git.resolve(f"refs/heads/{name}") != new:
            stale.end_orphan(job.repo.common, (*MERGE, new))


def move_base(job: RunJob, old: str, new: str) -> None:
    name = job.run.setup.base
    if _is_being_rebased(job):
        raise Refused(f"{name} is being rebased, so nothing was changed.", "Finish that, then land again.")
    while not _turn.acquire(timeout=0.2):
        job.raise_if_cancelled()
    try:
        if not job.git.contains(new, job.git.base_commit(name)):
            raise _moved(name)
        if folder := worktrees.checkout_of(job.repo.common, name):
            _move_checkout(job, job.git.at(folder), old, new)
        else:
            job.git.out("update-ref", "-m", "dagmux land", f"refs/heads/{name}", new, old)
    finally:
        _turn.release()


def _move_checkout(job: RunJob, checkout: Git, old: str, new: str) -> None:
    name, begun = job.run.setup.base, job.paths.folder / NOTE
    for note, (base, start, end) in _notes(job):
        if base == name:
            _remove_locks(job, checkout)
            _undo(checkout, start or old, end or new)
            note.unlink()
    begun.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(begun), f"{name} {old} {new}".encode())
    try:
        done = checkout.run(*MERGE, new)
    except (GitTimeout, Cancelled):
        # A `post-merge` hook runs after the base has moved, so one that hangs does not undo the landing.
        if Git(job.repo.common).resolve(f"refs/heads/{name}") != new:
            raise
        begun.unlink()
        return
    if done.code and job.git.base_commit(name) == new:  # git was killed in that hook.
        begun.unlink()
        return
    if done.code < 0:
        raise Refused(f"git was killed while it moved {name}.", "Land again, which clears up after it.")
    if done.code and _is_staged(checkout, old, new):  # git has changed the files, but not the branch.
        _undo(checkout, old, new)
    begun.unlink()
    if done.code and not job.git.contains(new, job.git.base_commit(name)):
        raise _moved(name)
    if done.code:
        raise Refused(
            f"{name} cannot be fast-forwarded in {checkout.cwd}, so nothing was changed. "
            f"git says:\n{tail(done.stderr, 3000)}",
            "Commit those changes or move them aside, then land again.",
        )


def _moved(name: str) -> BaseMoved:
    return BaseMoved(f"{name} has moved meanwhile, so nothing was changed.", "Land again.")


def _notes(job: RunJob) -> Iterator[tuple[Path, list[str]]]:
    """Each run's `NOTE`, with its words. Release 0.1 left it empty, so the commits are unknown."""
    for note in job.paths.folder.parent.glob(f"*/{NOTE}"):
        with suppress(FileNotFoundError):
            yield note, note.read_text("utf-8").split() or [job.run.setup.base, "", ""]


def _remove_locks(job: RunJob, checkout: Git) -> None:
    own = Path(checkout.out("rev-parse", "--absolute-git-dir"))
    base = job.repo.common / f"refs/heads/{job.run.setup.base}.lock"
    stale.remove(job.repo.common, [base, *(own / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD"))])


def _is_staged(checkout: Git, old: str, new: str) -> bool:
    others = checkout.fields("diff-index", "--cached", "--name-only", "-z", new, "--")
    return {one.path for one in differences(checkout, old, new)}.isdisjoint(others)


def _undo(checkout: Git, old: str, new: str) -> None:
    """Put back the files that are as an unfinished landing has them, which git would take for local edits."""
    if not checkout.resolve(f"{new}^{{tree}}") or checkout.contains("HEAD", new):
        return
    changed = {one.path for one in differences(checkout, old, new)}
    lacking = (one.path for one in differences(checkout, "HEAD", new) if one.path in changed)
    if written := [path for path in lacking if _content(checkout.cwd / path) == checkout.read(new, path)]:
        paths = b"\0".join(map(os.fsencode, written))
        checkout.out("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        options = ("--source=HEAD", "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
        checkout.out(*NO_HOOKS, "restore", *options, env=LITERAL, stdin=paths)


def _content(file: Path) -> bytes | None:
    if file.is_symlink():
        return os.fsencode(file.readlink())
    return file.read_bytes() if file.is_file() else None


def _is_being_rebased(job: RunJob) -> bool:
    """A branch is checked out nowhere while it is rebased, and the rebase's end would undo a landing."""
    common, ref = job.repo.common, os.fsencode(f"refs/heads/{job.run.setup.base}")
    notes = (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name"))
    return any(note.read_bytes().strip() == ref for note in notes)
