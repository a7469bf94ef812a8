"""Copies and links the operator's untracked files into a new worktree."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from threading import Event

from dagmux.base import folders
from dagmux.base.files import read_text
from dagmux.config.model import WorktreeConfig
from dagmux.config.paths import check_paths
from dagmux.errors import DagmuxError
from dagmux.git.command import Git, Limit

INCLUDE = ".worktreeinclude"
STATUS_MINUTES = 10
DRAFT_PREFIX = ".copying-"
SMALL_BYTES = 1_000_000
"""A file up to this size is copied in less time than `cp` takes to start."""


def bring(
    root: Path, worktree: Path, config: WorktreeConfig, env: Mapping[str, str] | None = None
) -> list[str]:
    """Link and copy files from the checkout at `root`, and return their paths, to be kept out of commits.

    Nothing that is there is replaced, and a repeated call returns the same paths. A folder stands for its
    content only where git ignores all of it, so that a file which a task adds to it is never left out.
    """
    check_paths(config)
    copier = _Copier(root, worktree, env)
    try:
        linked = [path for path in _find(root, config.link) if copier.link(path)]
        wanted = [*_find(root, config.copy), *(copier.included() if config.include else ())]
        copied = [part for path in wanted for part in copier.copy(path)]
    except OSError as error:
        hint = f"Check `[worktree]` in dagmux.toml, and {INCLUDE}."
        raise DagmuxError(f"Could not bring a file into the worktree: {error}", hint) from None
    return sorted({*linked, *copied})


def _find(root: Path, patterns: Iterable[str]) -> Iterator[str]:
    """The existing paths that the patterns name. As in a task's `files`, only `*` and `**` are wild."""
    for pattern in patterns:
        path = PurePosixPath(pattern)
        found = [str(path)]
        if "*" in pattern:
            from wcmatch import glob

            escaped = "*".join(map(glob.escape, str(path).split("*")))
            found = sorted(glob.glob(escaped, root_dir=root, flags=glob.GLOBSTAR | glob.DOTGLOB))
        yield from (each.rstrip("/") for each in found if (root / each).exists())


def _folders(path: str) -> list[str]:
    """The folders above `path`, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


class _Copier:
    """Asks git only once there is something to bring."""

    def __init__(self, root: Path, worktree: Path, env: Mapping[str, str] | None) -> None:
        self.root = root
        self.worktree = worktree
        self.env = env
        self._whole_folders: set[str] = set()

    @cached_property
    def tracked(self) -> set[str]:
        """What either checkout tracks, and the folders above it."""
        listing = ("ls-files", "-z", "--recurse-submodules")
        files = {path for folder in (self.root, self.worktree) for path in Git(folder).fields(*listing)}
        parents = {path.rpartition("/")[0] for path in files} - {""}
        return files.union(parents, *map(_folders, parents))

    @cached_property
    def ignored(self) -> set[str]:
        """The files and folders that a rule of git's names, without what lies in those folders."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules", "--untracked-files=normal")
        # `git status` can run a filter. `env` holds the job's mark, by which a cancelled job ends it.
        git = Git(self.root, self.env, Limit(STATUS_MINUTES, Event()))
        lines = git.fields("status", *options, "--ignored=matching")
        return {line[3:].rstrip("/") for line in lines if line.startswith("!!")}

    def is_ignored(self, path: str) -> bool:
        return not self.ignored.isdisjoint([*_folders(path), path])

    def included(self) -> list[str]:
        """What `.worktreeinclude` matches and git ignores, as other tools read that file."""
        if not (self.root / INCLUDE).exists():
            return []
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as patterns:
            print(read_text(self.root / INCLUDE), file=patterns, flush=True)
            listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns.name}")
            matched = Git(self.root).fields(*listing, "--directory") + Git(self.root).fields(*listing)
        paths = {path.rstrip("/") for path in matched if self.is_ignored(path.rstrip("/"))}
        return sorted(path for path in paths if paths.isdisjoint(_folders(path)))

    def link(self, path: str) -> bool:
        source, target = self.root / path, self.worktree / path
        if path in self.tracked or not self._is_reachable(path):
            return False
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source)
        return target.is_symlink() and target.readlink() == source

    def copy(self, path: str) -> Iterator[str]:
        if not self._whole_folders.isdisjoint(_folders(path)) or not self._is_reachable(path):
            return
        source, target = self.root / path, self.worktree / path
        is_folder = source.is_dir() and not source.is_symlink()
        if is_folder and (path in self.tracked or not self.is_ignored(path)):
            for name in sorted(os.listdir(source)):
                yield from self.copy(f"{path}/{name}")
        elif path not in self.tracked and (source.is_dir() or source.is_file()):
            if not os.path.lexists(target):
                self._put(source, target)
            if is_folder:
                self._whole_folders.add(path)
            yield path

    def _is_reachable(self, path: str) -> bool:
        """Whether writing at `path` stays in the worktree: a link above it could lead anywhere."""
        above = [self.worktree / folder for folder in _folders(path)]
        return ".git" not in path.split("/") and not any(
            each.is_symlink() or each.is_file() for each in above
        )

    def _put(self, source: Path, target: Path) -> None:
        """Copy aside and then rename, so that an interrupted copy is never taken for a whole one."""
        draft = self.worktree.with_name(DRAFT_PREFIX + self.worktree.name)
        folders.remove(draft)
        status = source.stat()
        try:
            if source.is_file() and status.st_size <= SMALL_BYTES:
                shutil.copy2(source, draft)
            else:
                folders.copy(source.resolve(), draft, self.env)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.chmod(status.st_mode | stat.S_IWUSR)  # A read-only folder cannot be moved.
            draft.rename(target)
            target.chmod(status.st_mode)
        finally:
            folders.remove(draft)
