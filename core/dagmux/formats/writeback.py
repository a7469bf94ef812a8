"""Marking a merged task done in the file that it was read from. The engine commits what this returns."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from dagmux.formats.registry import FORMATS
from dagmux.formats.shared.merged_tree import MergedTree
from dagmux.formats.shared.paths import inside
from dagmux.plan.model import Task


def own_files(task: Task, root: Path) -> tuple[str, ...]:
    """The files that the task's format has its worker write, beyond those that the task declares."""
    reader = _reader(task, root)
    if not reader or not hasattr(reader, "own_files"):
        return ()
    return tuple(own for path in reader.own_files(task.origin) if (own := inside(path, root)))


def mark_done(
    task: Task,
    root: Path,
    summary: str,
    read: Callable[[str], bytes | None],
    warn: Callable[[str], object] = lambda _: None,
) -> dict[str, bytes]:
    """The files to write, by their paths in the repository, for the source to say that `task` is done.

    `read` gives the content of a path in the merged tree. The result is empty where the source is not
    tracked or says so already. Where it no longer holds the task in a readable form, `warn` is told so.
    """
    reader = _reader(task, root)
    tree = MergedTree(root, read, warn, summary)
    if reader and hasattr(reader, "write_back"):
        reader.write_back(task, tree)
    elif reader and task.origin and hasattr(reader, "mark"):
        tree.edit(Path(task.origin.path), reader.mark, task.origin.key)
    return tree.changes


def _reader(task: Task, root: Path) -> ModuleType | None:
    """The module of the format that `task` was read with, if its source lies in the repository."""
    if task.origin and task.origin.format in FORMATS and inside(task.origin.path, root):
        return FORMATS[task.origin.format].load()
    return None
