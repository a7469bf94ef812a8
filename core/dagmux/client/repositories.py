"""All of this user's repositories, found by their state folders. Nothing here creates or starts anything."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dagmux.client.connection import Client
from dagmux.errors import DagmuxError
from dagmux.git.locate import git_folder
from dagmux.repo import Repo, state_folders
from dagmux.run.state import FINISHED


class Unreadable(NamedTuple):
    """A repository whose runs cannot be shown."""

    root: Path
    problem: str
    remedy: str = ""


def known_repositories() -> tuple[list[Repo], list[Unreadable]]:
    """The repositories that dagmux has worked in, and those that are gone and have left files of a run."""
    found, gone = [], []
    for home in state_folders():
        try:
            common = Path(os.fsdecode((home / "owner").read_bytes()))
        except OSError:  # This folder is not a repository's.
            continue
        root = common.parent if common.name == ".git" else common
        if repo := _still_at(root, common, home):
            found.append(repo)
        elif any(home.glob("runs/*")):
            remedy = f"If it was moved, run `dagmux` in its new place. If not, its worktrees are in {home}."
            gone.append(Unreadable(root, "moved or deleted", remedy))
    return found, gone


def open_runs(client: Client) -> list[str]:
    """The runs that are under way or wait to be landed, oldest first."""
    return [
        name
        for name, head in client.heads().items()
        if head.state not in FINISHED or (head.state == "complete" and client.load(name).decisions)
    ]


def checked_out(repo: Repo) -> str:
    """The branch on which a new run would land. It is read from git's files, which starts no process."""
    try:
        folder = git_folder(repo.root) or repo.common
        _, _, branch = (folder / "HEAD").read_text(errors="replace").strip().partition("refs/heads/")
    except (OSError, ValueError):
        branch = ""
    return branch or "no branch"


def short_path(path: Path) -> str:
    """A path as a person writes it, with `~` for the home folder."""
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def _still_at(root: Path, common: Path, home: Path) -> Repo | None:
    """The repository, unless its place is empty or now holds another, such as a fresh clone."""
    try:
        if not os.path.samefile((common / "dagmux" / "home").read_bytes(), home):
            return None
        if root == common:  # A submodule or a bare repository keeps its checkout elsewhere.
            root = _checkout(Repo(root, common, home))
    except OSError:
        return None
    return Repo(root, common, home)


def _checkout(repo: Repo) -> Path:
    """Where the latest run was started."""
    with suppress(DagmuxError):
        for setup in reversed(Client(repo).setups().values()):
            return Path(setup.root)
    return repo.root
