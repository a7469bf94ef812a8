"""Making, reading and removing linked worktrees."""

import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.git.command import Git, GitError
from dagmux.git.trees import git_dir, unstage

# git reads its siblings' records while it adds or removes one, and no lock of its own covers that.
_registry = threading.Lock()

QUIET = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "rerere.enabled=false")
"""Keeps a commit or merge from starting work of its own, or from replaying an old resolution."""


class State(NamedTuple):
    head: str | None
    branch: str | None
    changed: tuple[str, ...]
    """Every path that differs from `head`; an untracked folder counts as one."""
    unmerged: tuple[str, ...]
    dirty_submodules: tuple[str, ...]
    ignored: tuple[str, ...]


def add(git: Git, path: Path, commit: str, branch: str | None = None) -> None:
    """Make a worktree on `branch`, which is created at `commit` if it is new; or else detached.

    Whatever is at `path` is taken for the remains of an interrupted attempt.
    """
    with _registry:
        if path.exists() or _records(git.cwd, path):
            discard(git.cwd, path)
        if branch is None:
            git.out("worktree", "add", "--no-checkout", "--detach", str(path), commit)
        elif git.run("worktree", "add", "--no-checkout", "--no-track", "-b", branch, str(path), commit).code:
            start = (branch,) if git.resolve(f"refs/heads/{branch}") else ("--no-track", "-b", branch, commit)
            git.out("worktree", "add", "--no-checkout", str(path), *start)
    try:
        git.at(path).out("checkout", "--quiet", "--force")
    except GitError:
        with _registry:
            discard(git.cwd, path)
        raise


def switch(git: Git, commit: str, branch: str | None = None, keep: Sequence[str] = ()) -> None:
    """Make the worktree hold exactly `commit`, but for ignored files and those to `keep`."""
    git_dir(git.cwd)
    if branch:
        with _registry:
            git.out("checkout", "--quiet", "--force", "--no-track", "-B", branch, commit)
    else:
        git.out("checkout", "--quiet", "--force", "--detach", commit)
    git.out("clean", "-fdq", *(f"--exclude=/{path}" for path in keep))


def remove(git: Git, path: Path) -> None:
    """Remove a worktree whose content is safe. git's refusal, as of a locked one, is raised."""
    with _registry:
        if path.exists():
            git.out("worktree", "remove", "--force", str(path))
        else:
            discard(git.cwd, path)


def discard(common: Path, path: Path) -> None:
    """Delete a worktree that never held work, and git's record of it. `prune` would take the user's too."""
    for folder in (path, *_records(common, path)):
        shutil.rmtree(folder, ignore_errors=True)


def state(git: Git, *, ignored: bool = False) -> State:
    git_dir(git.cwd)
    options = (
        "--porcelain=v2",
        "--branch",
        "-z",
        "--no-renames",
        "--no-ahead-behind",
        "--untracked-files=normal",
    )
    rows = git.fields("status", *options, "--ignore-submodules=none", *["--ignored=matching"] * ignored)
    headers = dict(row[2:].split(" ", 1) for row in rows if row[0] == "#")
    fields_before_path = {"1": 8, "u": 10, "?": 1, "!": 1}
    entries = [row.split(" ", fields_before_path[row[0]]) for row in rows if row[0] != "#"]
    return State(
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        changed=tuple(entry[-1] for entry in entries if entry[0] != "!"),
        unmerged=tuple(entry[-1] for entry in entries if entry[0] == "u"),
        dirty_submodules=tuple(e[-1] for e in entries if e[0] == "1" and e[2][0] == "S" and e[2][2:] != ".."),
        ignored=tuple(entry[-1] for entry in entries if entry[0] == "!"),
    )


def is_merging(worktree: Path) -> bool:
    return (git_dir(worktree) / "MERGE_HEAD").exists()


def commit_all(git: Git, message: str, leave_out: Sequence[str] = ()) -> None:
    """Commit all that is uncommitted, if anything is. The repository's hooks run, and may refuse."""
    git.out("add", "--all")
    unstage(git, leave_out)
    done = git.run(*QUIET, "commit", "--quiet", "-m", message)
    if done.code and (is_merging(git.cwd) or git.run("diff", "--cached", "--quiet").code):
        raise GitError(f"git commit failed:\n{done.text}\n{done.stderr}".strip())


def checkout_of(common: Path, branch: str) -> Path | None:
    """The folder in which `branch` is checked out, if it is."""
    heads = [common / "HEAD", *common.glob("worktrees/*/HEAD")]
    if not any(_read(head) == f"ref: refs/heads/{branch}" for head in heads):
        return None
    path = None
    with _registry:
        lines = Git(common).fields("worktree", "list", "--porcelain", "-z")
    for line in lines:
        if line.startswith("worktree "):
            path = Path(line.removeprefix("worktree "))
        elif line == f"branch refs/heads/{branch}" and path and path.is_dir():
            return path
    return None


def _records(common: Path, path: Path) -> list[Path]:
    """git's records of the worktree at `path`, half-written ones included."""
    named = [common / "worktrees" / f"{path.name}{suffix}" for suffix in ("", *range(1, 10))]
    return [
        record
        for record in named
        if _read(record / "gitdir") == str(path / ".git")
        or (not _read(record / "gitdir") and _read(record / "locked") == "initializing")
    ]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).removesuffix("\n")
    except OSError:
        return ""
