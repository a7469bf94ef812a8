"""What only a branch's reflog tells: that it was squashed or amended, and which commits are no copies."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from dagmux.git.command import Git
from dagmux.git.trees import differences, distance

MOST_MOVES = 500


class Move(NamedTuple):
    commit: str
    action: str
    """git's own word for it, such as `commit`, `commit (amend)` or `reset`."""


def moves(git: Git, branch: str) -> list[Move]:
    """Return the branch's last moves, the newest first."""
    options = ("--walk-reflogs", f"--max-count={MOST_MOVES}", "--no-show-signature", "--format=%H %gs")
    rows = git.run("log", *options, f"refs/heads/{branch}", "--").text
    return [Move(*row) for row in re.findall(r"(?m)^(\w+) ([^:\n]*)", rows)]


def amended(moves: Sequence[Move]) -> dict[str, str]:
    """Return each commit that `git commit --amend` made, with the one that it replaced."""
    return {commit: before for (commit, action), (before, _) in pairwise(moves) if action == "commit (amend)"}


def unsquashed(git: Git, moves: Sequence[Move], head: str, since: str) -> str:
    """Return the commit that the branch was at before its squashes by `git reset --soft`, or else `head`.

    The search passes over what a reset has thrown away. It ends at the commit `since`, a merge or a rebase.
    """
    following, gone_back_to = head, None
    for (commit, action), (before, _) in pairwise(moves):
        if gone_back_to not in (None, commit):
            continue
        gone_back_to = None
        if action == "reset":
            # The next commit may hold only part of the files, and a later one may have changed them.
            if any(_kept_files(git, before, commit, one) for one in {following, head}):
                head = following = before
            else:
                gone_back_to = commit
        elif commit != since and action in ("commit", "commit (amend)"):
            following = commit
        else:
            break
    return head


def goes_on_from(git: Git, moves: Sequence[Move], head: str, earlier: str) -> bool:
    """Whether the branch came from `earlier` to `head` with no reset that threw files away."""
    following = head
    for (commit, action), (before, _) in pairwise([*moves, *moves[-1:]]):
        if action == "reset" and not _kept_files(git, before, commit, following):
            return False
        if action != "reset" and git.contains(earlier, commit):
            return True
        following = before if action == "reset" else commit
    return False


def _kept_files(git: Git, before: str, target: str, head: str) -> bool:
    """Whether `head` goes on from the files of `before`, though the branch was reset to `target`."""
    lost = {one.path for one in differences(git, target, before)}
    lost -= {one.path for one in differences(git, target, head)}
    return not lost and distance(git, before, head) < distance(git, target, head)
