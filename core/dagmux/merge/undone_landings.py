"""Finding the landings of a session that the operator has undone, by resetting the base to before them."""

from collections.abc import Sequence
from itertools import takewhile

from dagmux.base.landed import Landed
from dagmux.git.trees import commit_tree, differences
from dagmux.merge.task_base import Search, has_copy, holds


def find(search: Search, landed: Sequence[Landed], diff_base: str) -> tuple[int, str]:
    """Return how many of the last landings are undone, and the base that the session's diff then has."""
    commits = [one.commit for one in landed]
    if undone := _count(search, commits):
        return undone, _base_without(search, commits[-undone:], diff_base, landed[-undone].diff_base)
    return 0, diff_base


def _count(search: Search, landed: Sequence[str]) -> int:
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
    # What follows a rebased landing, such as its revert, is later work and undoes no landing.
    gone = list(takewhile(lambda one: not has_copy(search, base, one), gone))
    return next((size for size in range(len(gone), 0, -1) if _lacks_all(search, base, landed[-size:])), 0)


def _base_without(search: Search, undone: Sequence[str], base_now: str, base_before: str) -> str:
    """Return a base for the session's diff that lacks the `undone` commits' changes.

    It keeps what the session has taken in since, which is not its work either if the reset dropped that too.
    """
    git, base = search.git, base_now
    for commit in reversed(undone):
        reverted = search.merge(base, f"{commit}^", commit)
        if reverted.conflicts:
            return base_before
        base = commit_tree(git, reverted.tree, "What the task took in", base_before, sign=False)
    return base if differences(git, base_before, base) else base_before


def _lacks_all(search: Search, base: str, commits: Sequence[str]) -> bool:
    """Whether each commit in turn would change all of its files on the base, and one without a conflict."""
    git = search.git
    for commit in commits:
        picked = search.merge(base, commit, f"{commit}^")
        own = {one.path for one in differences(git, f"{commit}^", commit)}
        changed = {one.path for one in differences(git, base, picked.tree)}
        if not own <= changed or own <= set(picked.conflicts):
            return False
        base = commit_tree(git, picked.tree, "An undone landing", base, sign=False)
    return True
