"""The tree into which a task has merged, as a format sees it when it marks that task done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from dagmux.errors import Invalid
from dagmux.formats.shared.paths import inside

Mark = Callable[[str, str, Path], str]
"""A format's `mark(text, key, path)`."""


@dataclass
class MergedTree:
    root: Path
    read: Callable[[str], bytes | None]
    """The content of a path in the tree, or `None` where the tree lacks it."""
    warn: Callable[[str], object]
    summary: str
    """What the task's worker reported."""
    changes: dict[str, bytes] = field(default_factory=dict)
    """The files to write, by their paths in the repository."""

    def edit(self, file: Path, mark: Mark, key: str, *, create: bool = False) -> None:
        """Marks the task `key` in `file`. A file that the tree lacks is left alone, or with `create` begun.

        Where the file no longer holds the task in a readable form, that is a warning: it must not fail a
        finished task.
        """
        path = inside(file, self.root)
        content = self.read(path) if path else None
        if not path or (content is None and not create):
            return
        try:
            marked = mark((content or b"").decode(), key, file).encode()
        except KeyError:
            cause = "does not hold this task, which is reworded or not committed"
        except (Invalid, ValueError, AttributeError, RecursionError):
            cause = "cannot be read"
        else:
            if marked != content:
                self.changes[path] = marked
            return
        self.warn(
            f"it is not marked done in {path}, whose merged version {cause}. "
            "Mark it by hand after landing, or a new run does it again."
        )
