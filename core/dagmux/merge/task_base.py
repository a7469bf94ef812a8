"""Working out the commit from which a task's own change starts.

A task is the difference between its base and its checked commit. The base holds all that the worker
took in from the integration branch and from the run's base branch, whether by a merge, a rebase, a
cherry-pick or an amended commit. Where no one commit holds just that, a throwaway commit is made.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.base.known_base import KnownBase
from dagmux.config.model import MergeConfig
from dagmux.git import reflog
from dagmux.git.command import Git
from dagmux.git.trees import commit_tree, distance, with_paths_from
from dagmux.merge.commits import MergedCommits, merge_commits


class Search(NamedTuple):
    """The run in which a task's base is looked for."""

    git: Git
    config: MergeConfig
    scratch: Path
    """A folder for the merge drivers' settings."""
    base_branch: str
    tip: str

    def merge(self, ours: str, theirs: str, base: str | None = None) -> MergedCommits:
        return merge_commits(self.git, self.config, self.scratch, ours, theirs, base)


class Copy(NamedTuple):
    """A commit on the worker's branch that a rebase or a cherry-pick made of somebody else's."""

    original: str
    commit: str


def find(search: Search, head: str, task: KnownBase) -> str:
    """Return the base of the worker's commit `head`, given the one that it had. This changes no ref."""
    had = task.earlier_base or task.base or search.tip
    if task.pushed and search.git.contains(search.tip, task.pushed):
        had = task.pushed  # A sync since then has set the base to a commit that lacks the pushed work.
    moves = reflog.moves(search.git, task.branch) if task.branch else []
    # A squash gives the commit another parent, and the files hold no more or less of the others' work.
    unsquashed = reflog.unsquashed(search.git, moves, head, had)
    base = _from_history(search, unsquashed, had, task, moves)
    if unsquashed == head or task.lands_as_diff:
        return base
    return _joined(search, base, _from_history(search, head, had, task, moves))


def _from_history(search: Search, head: str, had: str, task: KnownBase, moves: Sequence[reflog.Move]) -> str:
    git = search.git
    run_commits = [search.tip, had, task.base or had]
    shared = git.run(
        "merge-base", "--all", head, *run_commits, *base_branches(git, search.base_branch)
    ).text.split()
    if not shared:
        return had
    shared.sort(key=lambda commit: not git.contains(search.tip, commit))
    base = shared[0]
    for other in shared[1:]:
        base = _joined(search, base, other)
    if had == task.pushed and not git.contains(head, had) and reflog.goes_on_from(git, moves, head, had):
        return _joined(search, had, base)  # Whatever a rewrite has left out is to leave the pull request too.
    if task.landed and git.contains(base, task.landed):
        run_commits = [search.tip]  # On top of its landing, a copy of a session's commit holds new work.
    # A new commit may have the subject of an earlier one, and even its second.
    made_anew = {move.commit for move in moves if move.action == "commit"}
    alike = _copies(search, head, shared, run_commits, had, reflog.amended(moves))
    copies = [one for one in alike if one.commit not in made_anew]
    for copy in copies:
        base = _with_copy(search, base, copy)
    if copies or git.contains(head, had):
        return base
    # The worker has squashed or dropped the commits that it began with, and only its content says which.
    return min(base, _joined(search, had, base), key=lambda candidate: distance(git, candidate, head))


def base_branches(git: Git, name: str) -> list[str]:
    """Return the base branch as it is here and on each remote, which the worker may have fetched."""
    query = ("for-each-ref", "--format=%(objectname) %(upstream)", f"refs/heads/{name}")
    names = git.out(*query, f"refs/remotes/*/{name}").split()
    return [name for name in names if not name.startswith("refs/") or git.resolve(name)]


def _copies(
    search: Search,
    head: str,
    shared: Sequence[str],
    run_commits: Sequence[str],
    had: str,
    amended: dict[str, str],
) -> list[Copy]:
    """Return the copies, oldest first. A copy keeps its original's author, date and subject.

    An amend may change the subject, so there the reflog names the original.
    """
    git = search.git
    originals = _identities(search, *run_commits, f"^{head}")
    own = _identities(search, head, "--not", *shared) if originals else {}
    alike: dict[str, list[str]] = {}
    for commit, identity in own.items():
        alike.setdefault(identity, []).append(commit)
    if own and amended:
        known = _identities(search, "--no-walk", *amended, *amended.values())
        for after, before in amended.items():  # The newest come first, so a chain is followed to its start.
            if known.get(after) in alike and before in known:
                alike.setdefault(known[before], alike[known[after]])
    copies = []
    for original, identity in originals.items():
        # Two commits can have one subject and one second, so one that is new to the worker must be held too.
        held = (
            one
            for one in alike.get(identity, ())
            if git.contains(had, original) or holds(search, one, original)
        )
        if copy := next(held, None):
            copies.append(Copy(original, copy))
    return copies


def has_copy(search: Search, head: str, commit: str) -> bool:
    """Whether the history of `head` has a copy of `commit`, as after a rebase."""
    (identity,) = _identities(search, f"{commit}^!").values() or [""]
    newer = _identities(search, head, f"^{commit}")
    return any(holds(search, one, commit) for one in newer if newer[one] == identity)


def _identities(search: Search, *revisions: str) -> dict[str, str]:
    options = ("--reverse", "--topo-order", "--min-parents=1", "--max-parents=1", "--no-commit-header")
    rows = search.git.out("rev-list", *options, "--format=%H %at %ae %s", *revisions, "--").split("\n")
    return dict(row.split(" ", 1) for row in rows if row)


def holds(search: Search, holder: str, commit: str) -> bool:
    """Whether `holder` has the change of `commit` already, so that a cherry-pick would add nothing."""
    picked = search.merge(holder, commit, f"{commit}^")
    return not picked.conflicts and picked.tree == search.git.resolve(f"{holder}^{{tree}}")


def _with_copy(search: Search, base: str, copy: Copy) -> str:
    """Add the original's change. Where that conflicts, the worker has resolved it in its copy."""
    picked = search.merge(base, copy.original, f"{copy.original}^")
    tree = picked.tree
    if picked.conflicts:
        resolved = search.merge(base, copy.commit, f"{copy.commit}^")
        if resolved.conflicts:
            return base
        # Whatever else the worker has folded into its copy is its own work.
        tree = with_paths_from(search.git, tree, resolved.tree, picked.conflicts)
    return commit_tree(search.git, tree, "What the task took in", base, sign=False)


def _joined(search: Search, ours: str, theirs: str) -> str:
    """Merge two commits. A file in conflict stays as in `ours`, so its resolution counts as the worker's."""
    git = search.git
    if git.contains(ours, theirs):
        return ours
    merged = search.merge(ours, theirs)
    tree = with_paths_from(git, merged.tree, ours, merged.conflicts)
    return commit_tree(git, tree, "What the task took in", ours, theirs, sign=False)
