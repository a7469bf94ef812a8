"""Where everything that dagmux keeps for a repository lies.

The database is in the git common folder, so that it goes wherever the branches go. Worktrees and
mailboxes are in the user's state folder, where no tool that scans the repository finds them.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from dagmux.base import atomic
from dagmux.base.text import slug
from dagmux.errors import DagmuxError, Refused
from dagmux.git.locate import locate


def find_root(folder: Path | None = None) -> Path | None:
    """The checkout that holds `folder`, or None outside any repository."""
    try:
        return locate(folder or Path.cwd())[0]
    except DagmuxError:
        return None


def state_root() -> Path:
    """The user's state folder. macOS's own has a space in its path, which breaks many build scripts."""
    from platformdirs.unix import Unix

    return Unix("dagmux").user_state_path.resolve()


def state_folders() -> list[Path]:
    """The state folder of each repository that this user has run dagmux in."""
    of_release_0_1 = Path.home() / "Library/Application Support/dagmux"
    return sorted([*state_root().glob("*"), *of_release_0_1.glob("*")])


class RunPaths(NamedTuple):
    """The files of one run."""

    folder: Path
    mail: Path

    @property
    def env(self) -> Path:
        return self.folder / "env"

    @property
    def bin(self) -> Path:
        return self.folder / "bin"

    @property
    def trees(self) -> Path:
        return self.folder / "trees"

    @property
    def spares(self) -> Path:
        return self.folder / "spares"

    @property
    def gates(self) -> Path:
        return self.folder / "gates"

    def mailbox(self, worker: str) -> Path:
        return self.mail / worker

    def private(self, worker: str) -> Path:
        """The engine's own records of a worker, which a sandboxed agent is not given."""
        return self.folder / "workers" / worker

    def port_file(self, worker: str) -> Path:
        """This file names the first of the ten ports that the host has given to the worker's worktree."""
        return self.private(worker) / "port"

    def log(self, worker: str) -> Path:
        return self.private(worker) / "pane.log"

    def trial_lock(self, trial: str) -> Path:
        """`dagmux try` holds this file's lock for as long as it uses its worktree."""
        return self.folder / "trials" / f"{trial}.lock"

    def trial_commit(self, trial: str) -> Path:
        """This file names the commit at which the trial's worktree was made."""
        return self.folder / "trials" / f"{trial}.commit"

    def place(self, name: str) -> Path:
        """What this machine knows of a place on another: how to find it, and its last load."""
        return self.folder / "places" / name.replace("/", "+")

    def results(self, task: str) -> Path:
        return self.folder / "results" / slug(task)


class Repo(NamedTuple):
    root: Path
    """The checkout that the command was called in."""
    common: Path
    home: Path
    """This repository's part of the user's state folder."""

    @classmethod
    def find(cls, folder: Path | None = None) -> Self:
        """The repository that holds `folder`. Nothing is created."""
        return cls.at(*locate(folder or Path.cwd()))

    @classmethod
    def at(cls, root: Path, common: Path) -> Self:
        # The first choice is recorded, so that a caller with another XDG_STATE_HOME finds the same runs.
        if home := _recorded_home(common):
            return cls(root, common, home)
        unowned = _unowned_home(common)
        # Another command may have recorded its choice, and come to own that folder, in the meantime.
        return cls(root, common, _recorded_home(common) or unowned)

    def create(self) -> Self:
        """Make the folders, private to the user."""
        for folder in (self.data, self.home.parent, self.home, self.locks, self.signals):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("requests", "replies"):
            (self.operator / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.data / "home").exists():
            atomic.write(str(self.data / "home"), bytes(self.home))
        self._claim()
        return self

    def _claim(self) -> None:
        """A copy of a repository points to the original's state folder; one that was moved takes it along."""
        note = self.home / "owner"
        owner = Path(os.fsdecode(note.read_bytes())) if note.exists() else None
        if owner == self.common:
            return
        if owner and _recorded_home(owner) == self.home:
            hint = f"Delete {self.data} to start afresh here."
            raise Refused(f"This is a copy of {owner}, whose runs it would steer.", hint)
        if owner:
            from dagmux.git.worktrees import relink

            relink(self.common, self.home)
        atomic.write(str(note), bytes(self.common))

    @property
    def data(self) -> Path:
        return self.common / "dagmux"

    @property
    def database(self) -> Path:
        return self.data / "state.db"

    @property
    def memory(self) -> Path:
        return self.data / "memory.db"

    @property
    def engine_lock(self) -> Path:
        return self.data / "engine.lock"

    @property
    def engine_log(self) -> Path:
        return self.data / "engine.log"

    @property
    def locks(self) -> Path:
        return self.home / "locks"

    @property
    def signals(self) -> Path:
        """Holds one file, rewritten after each commit: watching SQLite's own files misses commits."""
        return self.home / "signals"

    @property
    def mail(self) -> Path:
        return self.home / "mail"

    @property
    def operator(self) -> Path:
        return self.mail / "operator"

    def run(self, name: str) -> RunPaths:
        return _run_paths(self, name)


def _recorded_home(common: Path) -> Path | None:
    try:
        return Path(os.fsdecode((common / "dagmux" / "home").read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _unowned_home(common: Path) -> Path:
    """A repository that was at this path before, and was moved or deleted, keeps its own state folder."""
    import zlib

    name = common.parent.name if common.name.startswith(".") else common.stem
    first = f"{slug(name.lower())[:24]}-{zlib.crc32(bytes(common)):08x}"
    home, number = state_root() / first, 1
    while (home / "owner").exists():
        number += 1
        home = home.with_name(f"{first}-{number}")
    return home.resolve()


@lru_cache(maxsize=256)
def _run_paths(repo: Repo, name: str) -> RunPaths:
    """Each job asks for these many times over."""
    return RunPaths(repo.home / "runs" / slug(name), repo.mail / "runs" / slug(name))
