"""The run's own commits, and which of them have reached the base by someone's squash or rebase."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from dagmux.engine.integrate import conflicts
from dagmux.engine.job import RunJob
from dagmux.git.trees import differences

Shape = frozenset[tuple[str, int, int]]
"""The paths of a change, each with its added and removed lines. It finds the commits worth comparing."""

_NUMSTAT = re.compile(r"(?:(\d+)\t(\d+)|-\t-)\t(.*)", re.DOTALL)


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: dict[str, str]
    """The variables that give a new commit the same author and date."""
    message: str


def between(job: RunJob, tip: str, *without: str) -> list[Commit]:
    """Return the commits of `tip` that none of `without` holds, oldest first."""
    options = ("--reverse", "--topo-order", "--no-commit-header", "--date=raw", "--encoding=UTF-8")
    fields = "--format=%H %P%x00%an%x00%ae%x00%ad%x00%B%x00"
    rows = job.git.out("rev-list", *options, fields, tip, "--not", *without, "--").split("\0")
    commits = []
    for start in range(0, len(rows) - 1, 5):
        ids, name, email, date, message = rows[start : start + 5]
        id, *parents = ids.split()
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
        commits.append(Commit(id, tuple(parents), author, message.strip()))
    return commits


def unlanded(job: RunJob, tip: str, base: str) -> list[Commit]:
    """Return the commits of `tip` whose change the base does not have yet, oldest first."""
    # Where the base was rewritten, what it has dropped is not the run's own.
    old_bases = [base, *filter(None, [job.base_history.rewritten_from(tip, base)])]
    commits = between(job, tip, *old_bases)
    shapes = dict(_shapes(job, base, tip)) if commits else {}
    if not shapes:
        return commits
    if squashed := _last_squashed(job, commits, old_bases, shapes):
        commits = between(job, tip, squashed, *old_bases)
    left = []
    for commit in commits:
        holder = len(commit.parents) == 1 and _holder(job, commit.parents[0], commit.id, shapes, [])
        if holder:
            del shapes[holder]  # One commit of the base stands for one of the run.
        else:
            left.append(commit)
    if job.run.config.merge.history == "linear" and all(len(commit.parents) > 1 for commit in left):
        return []  # Only merges of the base itself are left.
    return left


def last_landed(job: RunJob, tip: str, base: str, not_landed: list[Commit]) -> str | None:
    """Return the newest commit up to which the base has taken in `tip` by a squash or a rebase, if any."""
    left = {one.id for one in not_landed}
    landed = [*takewhile(lambda one: one.id not in left, between(job, tip, base))]
    return landed[-1].id if landed else None


def _last_squashed(
    job: RunJob, commits: list[Commit], bases: list[str], shapes: dict[str, Shape]
) -> str | None:
    """Return the newest of `commits` whose whole change the first of `bases` holds."""
    held = None
    for commit in reversed(commits):
        if not (fork := job.git.run("merge-base", commit.id, *bases).text):
            continue
        if not held and _holder(job, fork, commit.id, shapes, bases[:1] if commit is commits[-1] else []):
            held = commit.id
        if (
            held
            and _shape(job, fork, commit.id) in shapes.values()
            and _holder(job, fork, commit.id, shapes, [])
        ):
            # The base has squashed just this much. Later commits that only remove from it seem held too.
            return (
                held if held == commit.id or _holder(job, commit.id, held, shapes, bases[:1]) else commit.id
            )
    return held


def _shape(job: RunJob, start: str, end: str) -> Shape:
    return frozenset((one.path, one.added, one.removed) for one in differences(job.git, start, end))


def _holder(job: RunJob, start: str, end: str, shapes: dict[str, Shape], also: list[str]) -> str | None:
    """Return a commit of the base to which the difference from `start` to `end` would add nothing."""
    shape = _shape(job, start, end)
    alike = [commit for commit, other in shapes.items() if shape and shape <= other]
    for commit in [*alike, *also]:
        merged = conflicts.without_commands(job, commit, end, start)
        if not merged.conflicts and merged.tree == job.git.resolve(f"{commit}^{{tree}}"):
            return commit
    return None


def _shapes(job: RunJob, base: str, tip: str) -> Iterator[tuple[str, Shape]]:
    """Yield each commit that the base has and `tip` lacks, with the shape of its change."""
    if not (new := job.git.out("rev-list", "--no-merges", base, f"^{tip}", "--")):
        return
    options = ("--stdin", "--always", "-r", "-z", "--no-renames", "--numstat")
    found: dict[str, set[tuple[str, int, int]]] = {}
    files: set[tuple[str, int, int]] = set()
    for field in filter(None, job.git.out("diff-tree", *options, stdin=f"{new}\n".encode()).split("\0")):
        if row := _NUMSTAT.fullmatch(field):
            files.add((row[3], int(row[1] or 0), int(row[2] or 0)))
        else:
            files = found[field] = set()
    yield from ((commit, frozenset(files)) for commit, files in found.items())
