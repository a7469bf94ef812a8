"""Finding the landings of a session that the operator has undone, by resetting the base to before them."""

from collections.abc import Sequence
from itertools import takewhile

from dagmux.git.trees import commit_tree, differences
from dagmux.merge.task_base import Search, holds


def count(search: Search, landed: Sequence[str]) -> int:
    """Return how many of the last commits in `landed` the base has lost, along with all that they changed.

    A commit that was rebased or amended is gone from the base too, but its change is still there.
    """
    git = search.git
    base = git.resolve(f"refs/heads/{search.base_branch}") if landed else None
    if not base:
        return 0
    gone = list(takewhile(lambda one: not git.contains(base, one) and git.resolve(f"{one}^"), landed[::-1]))
    if not gone or holds(search, base, gone[0]):
        return 0
    return next((size for size in range(len(gone), 0, -1) if _lacks_all(search, base, landed[-size:])), 0)


def _lacks_all(search: Search, base: str, commits: Sequence[str]) -> bool:
    """Whether the commits apply to the base in turn, and each still changes all of its files there."""
    git = search.git
    for commit in commits:
        picked = search.merge(base, commit, f"{commit}^")
        changed = {one.path for one in differences(git, base, picked.tree)}
        if picked.conflicts or any(one.path not in changed for one in differences(git, f"{commit}^", commit)):
            return False
        base = commit_tree(git, picked.tree, "An undone landing", base, sign=False)
    return True
