"""Making, reading and removing linked worktrees."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import digits
from typing import NamedTuple

from dagmux.base import folders
from dagmux.base.atomic import names
from dagmux.git import checkout, shared, staging
from dagmux.git.command import Git, GitError
from dagmux.git.trees import git_dir

# Threads queue up here for the registry's file lock, which would serve them in no order.
_queue = threading.Lock()

QUIET = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "rerere.enabled=false")
"""Keeps a commit or merge from starting work of its own, or from replaying an old resolution."""
OWN_SETTINGS = "dagmux-config"
"""This file in a worktree's git folder holds the git settings that set-up made for that worktree."""


class State(NamedTuple):
    head: str | None
    branch: str | None
    changed: tuple[str, ...]
    """Every path that differs from `head`; an untracked folder counts as one."""
    unmerged: tuple[str, ...]
    dirty_submodules: tuple[str, ...]
    ignored: tuple[str, ...]
    has_modified: bool
    """Whether any tracked file differs from the index."""


def add(
    git: Git, path: Path, commit: str, branch: str | None = None, on_turn: Callable[[], None] = lambda: None
) -> None:
    """Make a worktree on `branch`, which is created at `commit` if it is new; or else detached.

    Whatever is at `path` is taken for the remains of an interrupted attempt. Worktrees are added one
    at a time, and `on_turn` is called when this one's turn comes.
    """
    command = ("worktree", "add", "--no-checkout", str(path))
    start = ("--no-track", "-b", branch, commit) if branch else ("--detach", commit)
    with _registry(git.cwd):
        on_turn()
        if path.exists() or git.run(*command, *start).code:
            discard(git.cwd, path)
            git.out(*command, *((branch,) if branch and git.resolve(f"refs/heads/{branch}") else start))
    try:
        checkout.give_keys(git.cwd, path)
        checkout.check_out(git.at(path))
    except GitError:
        with _registry(git.cwd):
            discard(git.cwd, path)
        raise


def switch(
    git: Git, commit: str, branch: str | None = None, keep: Sequence[str] = (), *, pristine: bool = False
) -> None:
    """Make the worktree hold exactly `commit`, but for ignored files and those to `keep`."""
    git_dir(git.cwd)
    checkout.check_out(git, "--detach", commit)
    if branch:
        _start_branch(git, branch, commit)
    if not pristine:
        git.out("clean", "-fdq", *(f"--exclude=/{path}" for path in keep))


def switch_keeping_changes(git: Git, commit: str, branch: str) -> bool:
    """Put the worktree on `branch` at `commit`, unless an uncommitted change is in the way of that."""
    git_dir(git.cwd)
    done = git.run("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit)
    if done.code == 0:
        _start_branch(git, branch, commit)
    return done.code == 0


def _start_branch(git: Git, branch: str, commit: str) -> None:
    """Unlike `checkout -B`, this does not read the other worktrees' records, so it needs no turn."""
    git.out("update-ref", f"refs/heads/{branch}", commit)
    git.out("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def move(git: Git, old: Path, new: Path) -> None:
    """Whatever is at `new` is taken for the remains of an interrupted attempt."""
    new.parent.mkdir(exist_ok=True)
    with _registry(git.cwd):
        discard(git.cwd, new)
        git.out("worktree", "move", str(old), str(new))


def remove(git: Git, path: Path) -> str:
    """Remove a worktree whose content is safe, and say what is left of it.

    It is renamed first, so that an interruption never leaves half a worktree, which would read as
    a worker's deletions, and so that deleting its files holds up no other. A locked one is refused.
    """
    trash = path.with_name(f".{path.name}.removed")
    if folders.remove(trash):
        trash = path.with_name(f".{path.name}-{os.urandom(3).hex()}.removed")
    with _registry(git.cwd):
        record = git_dir(path) if path.exists() else None
        if record is None:
            discard(git.cwd, path)
        elif (record / "locked").exists() or _worktree_of(record) != path:
            git.out("worktree", "remove", "--force", str(path))
        else:
            path.rename(trash)
            shutil.rmtree(record)
    problem = folders.remove(trash)
    return problem and f"Could not remove {trash}: {problem}"


def discard(common: Path, path: Path) -> None:
    """Delete a worktree that never held work, and git's record of it. `prune` would take the user's too."""
    for folder in (path, *_records(common, path)):
        folders.remove(folder)


def state(git: Git, *, ignored: bool = False, refresh: bool = False) -> State:
    """With `refresh`, git may write the index, which spares the next command from reading files again."""
    git_dir(git.cwd)
    options = (
        "--porcelain=v2",
        "--branch",
        "-z",
        "--no-renames",
        "--no-ahead-behind",
        "--untracked-files=normal",
    )
    rows = git.fields(
        "status",
        *options,
        "--ignore-submodules=none",
        "--ignored=matching" if ignored else "--ignored=no",
        env={"GIT_OPTIONAL_LOCKS": str(int(refresh))},
    )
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
        has_modified=any(entry[0] in "1u" and entry[1][1] != "." for entry in entries),
    )


def own_settings(worktree: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return what to add to `env` for git to read the worktree's `OWN_SETTINGS`, there and nowhere else."""
    try:
        folder = git_dir(worktree)
    except GitError:
        return {}
    if not (folder / OWN_SETTINGS).exists():
        return {}
    count = int(env.get("GIT_CONFIG_COUNT") or 0)
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(folder))
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": f"includeIf.gitdir:{pattern}.path",
        f"GIT_CONFIG_VALUE_{count}": str(folder / OWN_SETTINGS),
    }


def is_merging(worktree: Path) -> bool:
    return (git_dir(worktree) / "MERGE_HEAD").exists()


def commit_all(git: Git, message: str) -> None:
    """Commit all that is uncommitted, if anything is. The repository's hooks run, and may refuse."""
    staging.add_all(git)
    if refusal := try_commit(git, message):
        raise GitError(refusal)


def try_commit(git: Git, message: str) -> str:
    """Commit what is staged, and return why git refused. Having nothing to commit is no refusal."""
    done = git.run(*QUIET, "commit", "--quiet", "--cleanup=whitespace", "-m", message)
    if done.code and (is_merging(git.cwd) or git.run("diff", "--cached", "--quiet").code):
        silence = "The pre-commit, prepare-commit-msg or commit-msg hook refused it, and printed nothing."
        return "git commit failed:\n" + (f"{done.text}\n{done.stderr}".strip() or silence)
    return ""


def checkout_of(common: Path, branch: str) -> Path | None:
    """The folder in which `branch` is checked out, if it is."""
    records = f"{common}/worktrees"
    folders = [str(common), *(f"{records}/{name}" for name in names(records))]
    # Where refs are kept in a reftable, every HEAD file names `.invalid`, and only git can tell.
    heads = (f"ref: refs/heads/{branch}", "ref: refs/heads/.invalid")
    if not any(_read(f"{folder}/HEAD") in heads for folder in folders):
        return None
    path = None
    with _registry(common):
        lines = Git(common).fields("worktree", "list", "--porcelain", "-z")
    for line in lines:
        if line.startswith("worktree "):
            path = Path(line.removeprefix("worktree "))
        elif line == f"branch refs/heads/{branch}" and path and path.is_dir():
            return path
    return None


def relink(common: Path, under: Path) -> None:
    """Point the worktrees in a folder at their moved repository, as `git worktree repair` does for all."""
    for record in common.glob("worktrees/*"):
        if (path := _worktree_of(record)) and path.is_relative_to(under) and (path / ".git").is_file():
            (path / ".git").write_bytes(b"gitdir: %b\n" % bytes(record))


@contextmanager
def _registry(common: Path) -> Iterator[None]:
    """git reads its siblings' records while it adds or removes one, and no lock of its own covers that."""
    with _queue, shared.turn(common, "worktrees"):
        yield


def _records(common: Path, path: Path) -> list[Path]:
    """git's records of the worktree at `path`, half-written ones included."""
    found = []
    for record in common.glob("worktrees/*"):
        target = _worktree_of(record)
        if target == path or (not target and record.name.rstrip(digits) == path.name.rstrip(digits)):
            found.append(record)
    return found


def _worktree_of(record: Path) -> Path | None:
    """The folder that a record names, which `worktree.useRelativePaths` makes relative to it."""
    target = _read(record / "gitdir")
    return Path(os.path.normpath(record / target)).parent if target else None


def _read(path: Path | str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).removesuffix("\n")
    except OSError:
        return ""
