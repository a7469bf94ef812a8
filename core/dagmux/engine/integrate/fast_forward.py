"""Moving the base branch, and the operator's checkout with it. Nothing else in dagmux touches either."""

import os
from pathlib import Path

from dagmux.base.text import tail
from dagmux.engine.job import RunJob
from dagmux.errors import Cancelled, Refused
from dagmux.git import stale, worktrees
from dagmux.git.command import Git, GitTimeout
from dagmux.git.trees import differences


def move_base(job: RunJob, old: str, new: str) -> None:
    name = job.run.setup.base
    if _is_being_rebased(job):
        raise Refused(f"{name} is being rebased, so nothing was changed.", "Finish that, then land again.")
    folder = worktrees.checkout_of(job.repo.common, name)
    if folder is None:
        job.git.out("update-ref", "-m", "dagmux land", f"refs/heads/{name}", new, old)
        return
    options = ("--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash", "--quiet")
    # git has no way to go on with a fast-forward that was cut short, so a note says that one was.
    checkout, begun = job.git.at(folder), job.paths.folder / "landing"
    if begun.exists():
        _take_up(job, checkout, old, new)
    begun.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    begun.touch()
    try:
        done = checkout.run("merge", *options, new)
    except (GitTimeout, Cancelled):
        # A `post-merge` hook runs after the base has moved, so one that hangs does not undo the landing.
        if Git(job.repo.common).resolve(f"refs/heads/{name}") != new:
            raise
        begun.unlink()
        return
    begun.unlink()
    if done.code:
        raise Refused(
            f"{name} cannot be fast-forwarded in {folder}, so nothing was changed. "
            f"git says:\n{tail(done.stderr, 3000)}",
            "Commit those changes or move them aside, then land again.",
        )


def _take_up(job: RunJob, checkout: Git, old: str, new: str) -> None:
    """Stage the files that already are as the landing has them, which git would take for local edits."""
    own = Path(checkout.out("rev-parse", "--absolute-git-dir"))
    base = job.repo.common / f"refs/heads/{job.run.setup.base}.lock"
    stale.remove(job.repo.common, [base, *(own / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD"))])
    for path in (one.path for one in differences(checkout, old, new)):
        file = checkout.cwd / path
        if (file.read_bytes() if file.is_file() else None) == checkout.read(new, path):
            checkout.out("update-index", "--add", "--remove", "--", path)


def _is_being_rebased(job: RunJob) -> bool:
    """A branch is checked out nowhere while it is rebased, and the rebase's end would undo a landing."""
    common, ref = job.repo.common, os.fsencode(f"refs/heads/{job.run.setup.base}")
    notes = (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name"))
    return any(note.read_bytes().strip() == ref for note in notes)
