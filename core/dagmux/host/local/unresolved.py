"""Telling whether a worker has resolved every path of a conflict, with markers or without."""

import glob
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from dagmux.base import atomic
from dagmux.base.text import listing
from dagmux.git.command import GitError
from dagmux.host.local import records
from dagmux.host.local.worktree import WorkerTree

RECORD = "conflicts.json"
MARKER_SIZE = 7
"""git's own length of a conflict marker, which the attribute `conflict-marker-size` changes."""


def note(tree: WorkerTree, unmerged: Sequence[str]) -> None:
    """Remember the files in conflict as the merge has left them."""
    atomic.write(str(tree.private / RECORD), json.dumps(records.stamps(tree, unmerged)).encode())


def refuse(tree: WorkerTree, unmerged: Sequence[str], conflicted: Sequence[str]) -> None:
    """Raise `GitError` where markers are left, or a path is still in conflict and nobody has touched it."""
    if not (unmerged or conflicted):
        return
    marked = with_markers(tree, [*unmerged, *conflicted])
    as_left = atomic.read(str(tree.private / RECORD)) or {}
    now = records.stamps(tree, unmerged)
    untouched = [path for path in now if now[path] and now[path] == as_left.get(path) and path not in marked]
    lines = []
    if marked:
        lines.append(f"Conflict markers are left in {listing(marked, 20)}. Resolve them.")
    if untouched:
        lines.append(
            f"The conflict in {listing(untouched, 20)} is not resolved. It has no markers, as when one side "
            "deleted the file or it is binary. Edit or delete the file, or keep it as it is with `git add`."
        )
    if lines:
        raise GitError("\n".join(lines))


def with_markers(tree: WorkerTree, paths: Sequence[str]) -> list[str]:
    """Return those of `paths` that hold conflict markers."""
    # A stored path has `?` for each byte that is not UTF-8.
    found = (file for path in paths for file in tree.path.glob(glob.escape(path).replace("[?]", "?")))
    names = sorted({str(file.relative_to(tree.path)) for file in found if file.is_file()})
    asked = b"".join(os.fsencode(name) + b"\0" for name in names)
    answer = tree.git.run("check-attr", "-z", "--stdin", "conflict-marker-size", stdin=asked)
    sizes = dict(zip(names, answer.text.split("\0")[2::3], strict=False))
    return [name for name in names if _has_markers(tree.path / name, sizes.get(name, ""))]


def _has_markers(file: Path, attribute: str) -> bool:
    size = int(attribute) if attribute.isdecimal() and int(attribute) else MARKER_SIZE
    return bool(re.search(rb"^(?:<{%d}|>{%d}) " % (size, size), file.read_bytes(), re.MULTILINE))
