"""Listing and removing the files of a worktree that git does not track, the ignored ones included."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from dagmux.base import folders
from dagmux.errors import DagmuxError
from dagmux.git.command import Git

Stamp = tuple[int, int]
"""A file's time of modification and its size."""
FOLDER: Stamp = (0, -1)
"""The stamp of every folder, since what a folder holds has stamps of its own."""


class Untracked:
    """This lists the untracked files of a worktree and its submodules at one moment, from its root."""

    def __init__(self, git: Git) -> None:
        self.root = git.cwd
        self.tops: list[str] = []
        """The outermost untracked files and folders."""
        self.unignored: set[str] = set()
        """The untracked files that git does not ignore."""
        for prefix in ("", *(f"{path}/" for path in submodule_paths(git))):
            others = partial(git.at(self.root / prefix).fields, "ls-files", "-z", "--others")
            self.tops += [prefix + path.rstrip("/") for path in others("--directory")]
            self.unignored |= {prefix + path.rstrip("/") for path in others("--exclude-standard")}

    def walk(self, skip: Callable[[str], bool]) -> Iterator[tuple[str, Stamp]]:
        """Each path that `skip` does not leave out, after all that lies in it. No link is followed."""
        for top in self.tops:
            yield from self._walk(top, skip)

    def _walk(self, path: str, skip: Callable[[str], bool]) -> Iterator[tuple[str, Stamp]]:
        found = None if skip(path) else stamp(self.root, path)
        if found == FOLDER:
            folder = f"{self.root}/{path}"
            _unlock(folder)
            for name in os.listdir(folder):
                yield from self._walk(f"{path}/{name}", skip)
        if found:
            yield path, found

    def remove(self, path: str) -> None:
        """Remove a file, a link or a whole folder."""
        target = self.root / path
        if stamp(self.root, path) != FOLDER:
            _unlock(str(target.parent))
            target.unlink(missing_ok=True)
        elif os.access(target, os.R_OK) and not os.listdir(target):  # This spares a process.
            target.rmdir()
        elif problem := folders.remove(target):
            raise DagmuxError(f"The gates' worktree cannot be cleared: {problem}", f"Remove {target}.")


def stamp(root: Path, path: str) -> Stamp | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = os.lstat(f"{root}/{path}")
        return FOLDER if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_size)
    return None


def submodule_paths(git: Git) -> list[str]:
    """The submodules that are checked out, nested ones too."""
    if not (git.cwd / ".gitmodules").is_file():
        return []
    return git.fields("submodule", "--quiet", "foreach", "--recursive", 'printf "%s\\0" "$displaypath"')


def _unlock(folder: str) -> None:
    """Some tools make their folders read-only, and nothing can be removed from such a folder."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, stat.S_IRWXU)
