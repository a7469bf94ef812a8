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

    The search ends at the commit `since`, and at any move but a commit or a reset that kept the files.
    """
    options = ("--walk-reflogs", f"--max-count={MOST_ENTRIES}", "--no-show-signature", "--format=%H %gs")
    rows = git.run("log", *options, f"refs/heads/{branch}", "--").text.split("\n")
    for (commit, _, action), (before, _, _) in pairwise(row.partition(" ") for row in rows):
        if _RESET.match(action) and _kept_files(git, before, commit, head):
            head = before
        elif commit == since or not _COMMIT.match(action):
            break
    return head


def _kept_files(git: Git, before: str, target: str, head: str) -> bool:
    """Whether `head` goes on from the files of `before`, though the branch was reset to `target`."""
    lost = {one.path for one in differences(git, target, before)}
    lost -= {one.path for one in differences(git, target, head)}
    return not lost and distance(git, before, head) < distance(git, target, head)
