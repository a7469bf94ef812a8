"""Writing a worktree's files while its hooks and filters may still lack what set-up installs."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from dagmux.base.text import tail
from dagmux.git.command import Git, GitError
from dagmux.git.trees import git_dir

KEYS = "git-crypt"
"""git-crypt looks for this folder of keys in each worktree's own git folder."""
COPY = "copied-by-dagmux"
"""This file marks a copy of the keys, so that none is handed on after the operator has locked theirs."""
UNFILTERED = "dagmux-unfiltered"
"""This file in a worktree's git folder says that a filter may have failed during its checkout."""


def give_keys(common: Path, worktree: Path) -> None:
    """Copy git-crypt's keys from the checkout that is unlocked, which may be a linked one.

    A link would let `git-crypt lock` in one worktree delete the operator's own key.
    """
    sources = [common / KEYS, *common.glob(f"worktrees/*/{KEYS}")]
    if source := next(
        (one for one in sources if any(one.glob("keys/*")) and not (one / COPY).exists()), None
    ):
        target = git_dir(worktree) / KEYS
        target.mkdir(mode=0o700, exist_ok=True)
        (target / COPY).touch()
        shutil.copytree(source, target, dirs_exist_ok=True)


def check_out(git: Git, *target: str) -> None:
    """Force a checkout that runs no hook. A file whose filter fails is left for `apply_filters`."""
    # With `submodule.recurse`, git would fail on the submodules that a new worktree does not have yet.
    options = ("--quiet", "--force", "--no-recurse-submodules")
    command = ("-c", f"core.hooksPath={os.devnull}", "checkout", *options, *target)
    output = git.run(*command)
    names = _filters(git) if output.code or output.stderr else []
    if names:
        (git_dir(git.cwd) / UNFILTERED).touch()
    if output.code and names:
        # git gives up on a long-running filter that does not start, whether or not it is required.
        keys = ("required=false", "process=", "smudge=", "clean=")
        off = [word for name in names for key in keys for word in ("-c", f"filter.{name}.{key}")]
        output = git.run(*off, *command)
        # git would put each file that is from the same second as its index through the filter again.
        time.sleep(1.05 - time.time() % 1)
        git.run(*off, "update-index", "-q", "--refresh", "--force-write-index")
    if output.code:
        raise GitError(f"git checkout failed: {tail(output.stderr, 2000)}")


def apply_filters(git: Git) -> None:
    """Write the filtered files again, where `check_out` could not filter them."""
    mark = git_dir(git.cwd) / UNFILTERED
    if not mark.exists():
        return
    paths = _as_stored(git, [f":(attr:filter={name})" for name in _filters(git)])
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    # The filter is tried aside first. A failure in place would leave what looks like a worker's deletions.
    with tempfile.TemporaryDirectory(prefix="dagmux-") as aside:
        output = git.run("checkout-index", f"--prefix={aside}/", "-z", "--stdin", stdin=listed)
    if output.code:
        raise GitError(
            f"A git filter fails in the worktree: {tail(output.stderr, 2000)}",
            "Let `[worktree] setup` install it, or unlock its key in your checkout.",
        )
    for path in paths:
        (git.cwd / path).unlink()  # git would pass over a file that is as it wrote it.
    git.out("checkout-index", "--force", "--index", "-z", "--stdin", stdin=listed)
    mark.unlink()


def hooks_folder(git: Git) -> Path:
    """Return the folder in which git looks for hooks. It is relative where `core.hooksPath` is."""
    return Path(git.out("rev-parse", "--git-path", "hooks"))


def run_post_checkout(git: Git) -> str:
    """Run the hook as `git worktree add` would, and return how it failed, or nothing."""
    head = git.out("rev-parse", "HEAD")
    output = git.run("hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(head), head, "1")
    return f"{tail(output.stderr, 300)} (exit code {output.code})".strip() if output.code else ""


def _as_stored(git: Git, patterns: list[str]) -> list[str]:
    """Return the matching files that hold the bytes of their blob. Any other is filtered, or holds work."""
    rows = (row.partition("\t") for row in git.fields("ls-files", "-zs", "--", *patterns))
    blobs = {path: entry.split()[1] for entry, _, path in rows if (git.cwd / path).is_file()}
    paths, found = list(blobs), []
    for start in range(0, len(paths), 500):
        found += git.out("hash-object", "--no-filters", "--", *paths[start : start + 500]).split()
    return [path for path, blob in zip(paths, found, strict=True) if blob == blobs[path]]


def _filters(git: Git) -> list[str]:
    keys = git.run("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(smudge|process)$").text
    return list(
        dict.fromkeys(key.removeprefix("filter.").rpartition(".")[0] for key in keys.split("\0") if key)
    )
