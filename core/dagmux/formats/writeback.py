"""Marking a merged task done in the file that it was read from. The engine commits what this returns."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from dagmux.errors import Invalid
from dagmux.formats.gsd.layout import summary_paths
from dagmux.formats.registry import MODULES
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.prompts import prompt
from dagmux.formats.trackers.devloop import status_file
from dagmux.plan.model import Origin, Task

Reader = Callable[[str], bytes | None]
"""The content of a path in the merged tree, or `None` where the tree lacks it."""

_MARKED_IN_PLACE = ("checklist", "speckit", "kiro", "taskmaster", "beads", "gitcore", "github", "devloop")
"""Each has a `mark(text, key, path)`, which raises `KeyError` where `text` lacks the task."""


def own_files(task: Task, root: Path) -> tuple[str, ...]:
    """The files that the task's format has its worker write, beyond those that the task declares."""
    if not task.origin or task.origin.format != "gsd" or not inside(task.origin.path, root):
        return ()
    return tuple(own for path in summary_paths(Path(task.origin.path)) if (own := inside(path, root)))


def mark_done(
    task: Task, root: Path, summary: str, read: Reader, warn: Callable[[str], object] = lambda _: None
) -> dict[str, bytes]:
    """The files to write, by their paths in the repository, for the source to say that `task` is done.

    Nothing where the source is not tracked or says so already. Where it no longer holds the task in a
    readable form, `warn` is told so: that must not fail a finished task.
    """
    origin = task.origin
    source = inside(origin.path, root) if origin else None
    if not origin or not source:
        return {}
    if origin.format == "gsd":
        return _gsd_summary(task, own_files(task, root), summary, read)
    content = read(source)
    if content is None:
        return {}
    if origin.format == "devloop":
        source, content = _devloop_status(origin, root, read)
    if not source or origin.format not in _MARKED_IN_PLACE:
        return {}
    mark = import_module(MODULES[origin.format]).mark
    try:
        marked = mark(content.decode(), origin.key, Path(origin.path)).encode()
    except KeyError:
        cause = "does not hold this task, which is reworded or not committed"
    except (Invalid, ValueError, AttributeError, RecursionError):
        cause = "cannot be read"
    else:
        return {source: marked} if marked != content else {}
    warn(
        f"it is not marked done in {source}, whose merged version {cause}. "
        "Mark it by hand after landing, or a new run does it again."
    )
    return {}


def _devloop_status(origin: Origin, root: Path, read: Reader) -> tuple[str, bytes]:
    """The path and content of a task's status file; no path where it is not dagmux's to write."""
    file = status_file(Path(origin.path), origin.key)
    path = inside(file, root) if file else None
    if not path:
        return "", b""
    content = read(path)
    # An untracked file of that name in the operator's checkout would stand in the way of landing.
    if content is None and os.path.lexists(root / path):
        return "", b""
    return path, content or b""


def _gsd_summary(task: Task, places: tuple[str, ...], summary: str, read: Reader) -> dict[str, bytes]:
    if not places or any(read(path) is not None for path in places):
        return {}
    heading = f"# {task.id}: {task.title}" if task.title else f"# {task.id}"
    text = prompt("---\nstatus: complete\n---", heading, summary or "The plan was carried out and merged.")
    return {places[0]: f"{text}\n".encode(errors="replace")}
