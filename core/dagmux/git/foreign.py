"""Finding the commits on a run's integration branch that dagmux did not publish."""

from collections.abc import Sequence

from dagmux.base.foreign_commit import ForeignCommit
from dagmux.base.text import one_line
from dagmux.errors import Refused
from dagmux.git.command import Git


def find(
    git: Git, tip: str, published: str, base: str, known: Sequence[ForeignCommit]
) -> tuple[ForeignCommit, ...]:
    """Return those of `known` that `tip` still holds, and all that it has beyond the `published` commit.

    A commit that the branch `base` holds is nobody's surprise, and is left out.
    """
    if tip == published and not known:
        return ()
    ref = f"refs/heads/{base}"
    found = {
        one.commit: one
        for one in known
        if git.contains(tip, one.commit) and not git.contains(ref, one.commit)
    }
    options = ("--reverse", "--ignore-missing", "--no-commit-header", "--format=%H %s, by %an")
    for row in filter(None, git.out("rev-list", *options, tip, "--not", published, ref, "--").split("\n")):
        commit, _, description = row.partition(" ")
        found.setdefault(commit, ForeignCommit(commit, one_line(description), commit))
    return tuple(found.values())


def require_held(git: Git, branch: str, tip: str, published: str) -> None:
    """Refuse an integration branch that was amended or reset, and not only added to."""
    if tip != published and not git.contains(tip, published):
        raise Refused(
            f"The branch {branch} has been moved, and no longer holds what was merged.",
            f"Put it back with `git branch -f {branch} {published}`. Its commit is now {tip[:12]}.",
        )
