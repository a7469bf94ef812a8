"""Putting a commit, or only its message, before the repository's hooks."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from dagmux.base.text import tail
from dagmux.errors import Refused
from dagmux.git.command import Git, GitError
from dagmux.git.trees import differences, git_dir, scratch_index
from dagmux.git.worktrees import try_commit

NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false")
"""The options for dagmux's own bookkeeping, such as a commit that only keeps a worker's files."""


class CommitRefused(GitError):
    """A hook, or the signer, has refused a commit."""


def commit(git: Git, message: str, stage_again: Callable[[], None]) -> tuple[str, ...]:
    """Commit what is staged, if anything, and return the files that a hook mended.

    Formatters mend files and then refuse the commit, so that kind of refusal gets one more try.
    """
    with scratch_index(git_dir(git.cwd) / "index") as first_index:
        if not (refusal := try_commit(git, message)):
            return ()
        offered = git.out("write-tree", env=first_index)
    stage_again()
    mended = tuple(one.path for one in differences(git, offered, git.out("write-tree")))
    if not mended or (refusal := try_commit(git, message)):
        raise CommitRefused(refusal)
    return mended


def accepted_message(git: Git, message: str) -> str:
    """Return the message as the `commit-msg` hook leaves it, or raise the hook's refusal."""
    with tempfile.TemporaryDirectory(prefix="dagmux-") as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        file.write_text(f"{message}\n", encoding="utf-8")
        done = git.run("hook", "run", "--ignore-missing", "commit-msg", "--", str(file))
        if done.code:
            words = tail(f"{done.text}\n{done.stderr}", 3000)
            raise Refused(f"The commit-msg hook refuses that message:\n{words}", "Nothing was changed.")
        return file.read_text(encoding="utf-8", errors="replace").strip()
