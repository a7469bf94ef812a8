"""Fills a worktree's submodules and LFS files, from the operator's checkout wherever that has them."""

from pathlib import Path
from typing import NamedTuple

from dagmux.errors import DagmuxError
from dagmux.git import shared
from dagmux.git.command import Git, GitError

GIVEN = "refs/dagmux/given"
"""In a worktree's submodule, the commit that is safe to move away from. Any other HEAD is new work."""
KEPT = "refs/dagmux/kept"


class _Submodule(NamedTuple):
    name: str
    path: str
    commit: str


def populate(git: Git, root: Path, worktree: Path) -> None:
    """Bring submodules, nested ones too, and LFS files in line with what `worktree` has checked out."""
    git = git.at(worktree)
    _fill_lfs(git, root)
    for submodule in _submodules(git):
        try:
            _update(git, root / submodule.path, submodule)
        except GitError as error:
            hint = (
                "Run `git submodule update --init --recursive` in your checkout; worktrees copy from there."
            )
            raise DagmuxError(f"Submodule {submodule.path}: {error.message}", hint) from None
        if _is_checkout(worktree / submodule.path):
            populate(git, root / submodule.path, worktree / submodule.path)


def keep_submodule_commits(git: Git, root: Path, worktree: Path) -> None:
    """Save commits made inside the worktree's submodules in the operator's copies of them.

    They would otherwise be out of other worktrees' reach, and go when this one is removed.
    """
    for submodule in _submodules(git.at(worktree)):
        own, local = worktree / submodule.path, root / submodule.path
        if not _is_checkout(own):
            continue
        head = git.at(own).resolve("HEAD")
        if head and head != git.at(own).resolve(GIVEN):
            if not _is_checkout(local):
                raise DagmuxError(
                    f"Submodule {submodule.path} has new commits, but your checkout has no copy of it.",
                    "Run `git submodule update --init --recursive` in your checkout.",
                )
            git.at(local).out(*_fetch(own, f"HEAD:{KEPT}/{head}"))
            if head == submodule.commit:
                git.at(own).out("update-ref", GIVEN, head)
        keep_submodule_commits(git, local, own)


def _submodules(git: Git) -> list[_Submodule]:
    if not (git.cwd / ".gitmodules").is_file():
        return []
    settings = (each.partition("\n") for each in git.fields("config", "-z", "--list", "--file=.gitmodules"))
    names = {
        path: key[len("submodule.") : -len(".path")] for key, _, path in settings if key.endswith(".path")
    }
    entries = (each.partition("\t") for each in git.fields("ls-files", "-z", "--stage"))
    return [
        _Submodule(names[path], path, stage.split()[1])
        for stage, _, path in entries
        if stage.startswith("160000") and stage.endswith(" 0") and path in names
    ]


def _update(git: Git, local: Path, submodule: _Submodule) -> None:
    own, key = git.at(git.cwd / submodule.path), f"submodule.{submodule.name}"
    target = ("--", f":(literal){submodule.path}")
    # Settings go on the command line, since every worktree shares the operator's configuration file.
    update = ("-c", f"{key}.active=true", "submodule", "--quiet", "update", *target)
    if _is_checkout(own.cwd):
        given = own.resolve(GIVEN)
        if given and (given == submodule.commit or given != own.resolve("HEAD")):
            return
        if _is_checkout(local):  # git would ask the remote for a commit that no ref leads to
            own.run(*_fetch(local, f"{submodule.commit}:{KEPT}/{submodule.commit}"))
    elif _is_checkout(local):
        # This fails where the local copy lacks the commit; the real remote is then asked below.
        git.run("-c", "protocol.file.allow=always", "-c", f"{key}.url={local}", *update)
        if _is_checkout(own.cwd):
            if origin := git.at(local).run("config", "remote.origin.url").text:
                own.out("remote", "set-url", "origin", origin)
            else:
                own.out("remote", "remove", "origin")
    else:
        with shared.turn(git.cwd / git.out("rev-parse", "--git-common-dir"), "config"):
            git.out("submodule", "--quiet", "init", *target)
    git.out(*update)
    if _is_checkout(own.cwd):  # `update = none` leaves it empty
        own.out("update-ref", GIVEN, "HEAD")


def _fetch(source: Path, refspec: str) -> tuple[str, ...]:
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    return ("-c", "protocol.file.allow=always", "fetch", *options, str(source), refspec)


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def _fill_lfs(git: Git, root: Path) -> None:
    """Replace pointers by the content that is at hand. Downloading is left to the operator's own filter."""
    folder = root / ".git"
    if folder.is_file():
        folder = root / folder.read_text("utf-8", "surrogateescape").removeprefix("gitdir: ").rstrip("\n")
    if (folder / "commondir").is_file():
        folder = folder / (folder / "commondir").read_text("utf-8", "surrogateescape").rstrip("\n")
    store = folder / "lfs"
    if not any(store.glob("objects/??")):
        return
    try:
        git.out("-c", f"lfs.storage={store.resolve()}", "lfs", "checkout")
    except GitError as error:
        hint = "This repository uses Git LFS. Install git-lfs, and run `git lfs install`."
        raise DagmuxError(error.message, hint) from None
