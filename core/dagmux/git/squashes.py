"""Seeing through a squash by `git reset --soft`, of which only the branch's reflog keeps a trace."""

import re
from itertools import pairwise

from dagmux.git.command import Git
from dagmux.git.trees import differences, distance

MOST_ENTRIES = 500
_COMMIT = re.compile(r"commit(?: \(amend\))?:")
_RESET = re.compile(r"reset:")


def undone(git: Git, branch: str, head: str, since: str) -> str:
    """Return the commit that the branch was at before its squashes, or else `head`.

    The search passes over what a reset has thrown away. It ends at the commit `since`, a merge or a rebase.
    """
    options = ("--walk-reflogs", f"--max-count={MOST_ENTRIES}", "--no-show-signature", "--format=%H %gs")
    rows = git.run("log", *options, f"refs/heads/{branch}", "--").text.split("\n")
    following, gone_back_to = head, None
    for (commit, _, action), (before, _, _) in pairwise(row.partition(" ") for row in rows):
        if gone_back_to not in (None, commit):
            continue
        gone_back_to = None
        if _RESET.match(action):
            # The next commit may hold only part of the files, and a later one may have changed them.
            if any(_kept_files(git, before, commit, one) for one in {following, head}):
                head = following = before
            else:
                gone_back_to = commit
        elif commit != since and _COMMIT.match(action):
            following = commit
        else:
            break
    return head


def _kept_files(git: Git, before: str, target: str, head: str) -> bool:
    """Whether `head` goes on from the files of `before`, though the branch was reset to `target`."""
    lost = {one.path for one in differences(git, target, before)}
    lost -= {one.path for one in differences(git, target, head)}
    return not lost and distance(git, before, head) < distance(git, target, head)
