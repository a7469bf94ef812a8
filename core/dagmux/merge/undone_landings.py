"""Finding the landings of a session that the operator has undone, by resetting the base to before them."""

from collections.abc import Sequence

from dagmux.git.trees import differences
from dagmux.merge.task_base import Search


def count(search: Search, landed: Sequence[str]) -> int:
    """Return how many of the last commits in `landed` the base has lost, along with all that they changed.

    A commit that was rebased or amended is gone from the base too, but its change is still there.
    """
    git = search.git
    base = git.resolve(f"refs/heads/{search.base_branch}") if landed else None
    if not base or git.contains(base, last := landed[-1]):
        return 0
    if not (fork := git.run("merge-base", base, last).text):
        return 0
    again = search.merge(base, last, fork)
    lost = {one.path for one in differences(git, base, again.tree)}
    if again.conflicts or not lost.issuperset(one.path for one in differences(git, fork, last)):
        return 0
    dropped = set(git.out("rev-list", last, f"^{base}").split())
    return len(dropped.intersection(landed))
