"""Reading and comparing content, without touching anyone's index or files."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dagmux.git import large_files, staging
from dagmux.git.command import Git, GitError
from dagmux.git.settings import signs_commits

LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")


class Difference(NamedTuple):
    path: str
    status: str
    added: int
    removed: int
    is_repository: bool
    is_small_text: bool = False
    """It is an ordinary file that git has read as text, which it does only up to `LARGE_BYTES`."""


class Merged(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]
    is_trivial: bool
    """No file had to be pieced together or chosen, so no attribute or driver can have mattered."""


def git_dir(worktree: Path) -> Path:
    """A linked worktree's own git folder. Without its `.git` file, git would use an enclosing repository."""
    try:
        with open(f"{worktree}/.git", "rb", buffering=0) as file:
            pointer = os.fsdecode(file.read()).removeprefix("gitdir: ").removesuffix("\n")
    except OSError:
        raise GitError(f"{worktree} is no longer a git worktree.") from None
    return Path(os.path.normpath(os.path.join(worktree, pointer)))


@contextmanager
def scratch_index(copy_of: Path | None = None) -> Iterator[dict[str, str]]:
    """The environment for git commands that work on an index of their own."""
    with tempfile.TemporaryDirectory(prefix="dagmux-") as folder:
        index = os.path.join(folder, "index")
        if copy_of:
            # The copy keeps its time, by which git tells which cached entries to distrust.
            with suppress(FileNotFoundError):
                shutil.copy2(copy_of, index)
        yield {"GIT_INDEX_FILE": index, **LITERAL}


def write_files(git: Git, commit: str, paths: Sequence[str]) -> None:
    """Make these files as the commit has them, and leave the index alone."""
    with scratch_index() as env:
        git.out("read-tree", commit, env=env)
        for path in paths:
            is_absent = git.run("checkout-index", "--force", "--", path, env=env).code
            if is_absent and ((file := git.cwd / path).is_file() or file.is_symlink()):
                file.unlink()


def unstage(git: Git, paths: Sequence[str], env: Mapping[str, str] = LITERAL) -> None:
    """Take paths out of the index, a command line's worth at a time. Their files stay."""
    for start in range(0, len(paths), 500):
        git.out(
            "rm",
            "-rqf",
            "--cached",
            "--sparse",
            "--ignore-unmatch",
            "--",
            *paths[start : start + 500],
            env=env,
        )


def snapshot(git: Git, leave_out: Sequence[str] = (), unread: Sequence[str] = ()) -> str:
    """The tree of a worktree as it stands, untracked files included. The `unread` ones are never stored."""
    with scratch_index(git_dir(git.cwd) / "index") as env:
        staging.add_all(git, env, unread)
        unstage(git, leave_out, env)
        return git.out("write-tree", env=env)


def differences(git: Git, start: str, end: str) -> list[Difference]:
    """The files that differ. A rename counts as a deletion and an addition, since both are territory."""
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", start, end)
    count = len(fields) // 3
    found = []
    for index, numbers in enumerate(fields[2 * count :]):
        added, removed, path = numbers.split("\t", 2)
        lines = (0, 0) if added == "-" else (int(added), int(removed))
        _, mode, *_, status = fields[2 * index].split()
        found.append(Difference(path, status, *lines, mode == "160000", added != "-" and mode[:3] == "100"))
    return found


def distance(git: Git, start: str, end: str) -> int:
    """How many files and lines differ."""
    return sum(1 + one.added + one.removed for one in differences(git, start, end))


def diff_text(git: Git, start: str, end: str) -> str:
    options = ("-M", "--src-prefix=a/", "--dst-prefix=b/", *PLAIN_DIFF)
    return large_files.bounded_diff(git, ("-c", "core.quotePath=false", "diff", *options), start, end)


def merge_trees(git: Git, ours: str, theirs: str, options: Sequence[str] = ()) -> Merged:
    """Merge two commits in memory. Where they conflict, the tree holds the markers."""
    output = git.run(*options, "merge-tree", "--write-tree", "--name-only", "--messages", "-z", ours, theirs)
    names, _, messages = output.text.partition("\0\0")
    fields = [field for field in names.split("\0") if field]
    if not fields or output.code > 1:
        raise GitError(f"git merge-tree failed: {output.stderr}")
    conflicts = tuple(dict.fromkeys(fields[1:]))
    if output.code and not conflicts:
        conflicts = ("(a directory)",)
    return Merged(fields[0], conflicts, not (conflicts or messages))


def with_files(git: Git, tree: str, files: Mapping[str, bytes]) -> str:
    """`tree` with these files written into it, each keeping its mode."""
    with scratch_index() as env, tempfile.NamedTemporaryFile(prefix="dagmux-") as blob:
        git.out("read-tree", tree, env=env)
        for path, content in files.items():
            Path(blob.name).write_bytes(content)
            object_id = git.out("hash-object", "-w", "--no-filters", blob.name)
            mode = git.out("ls-tree", tree, "--", path, env=env)[:6] or "100644"
            git.out("update-index", "--add", "--cacheinfo", mode, object_id, path, env=env)
        return git.out("write-tree", env=env)


def with_paths_from(git: Git, tree: str, source: str, paths: Sequence[str]) -> str:
    """`tree` with these paths as `source` has them, or without those that it lacks."""
    if not paths:
        return tree
    with scratch_index() as env:
        git.out("read-tree", tree, env=env)
        stage_from(git, source, paths, env)
        return git.out("write-tree", env=env)


def stage_from(git: Git, source: str, paths: Sequence[str], env: Mapping[str, str] = LITERAL) -> None:
    """Make these paths in the index be as in `source`, a command line's worth at a time. No file changes."""
    for start in range(0, len(paths), 500):
        git.out("reset", "--quiet", "--no-refresh", source, "--", *paths[start : start + 500], env=env)


def tree_and_merge_bases(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The tree of `ours`, and the commits from which git would merge `theirs` into it."""
    tree, *range_ends = git.out("rev-parse", f"{ours}^{{tree}}", f"{ours}...{theirs}").split()
    return tree, [end.removeprefix("^") for end in range_ends if end.startswith("^")]


def children_of(git: Git, base: str, *contents: str) -> list[str]:
    """Throwaway commits of these commits or trees. git 2.38 has no other way to be given a merge's base."""
    return [commit_tree(git, f"{one}^{{tree}}", "One side", base, sign=False) for one in contents]


def commit_tree(
    git: Git,
    tree: str,
    message: str,
    *parents: str,
    sign: bool = True,
    author: Mapping[str, str] | None = None,
) -> str:
    """Signed where the user's commits are: `commit-tree` itself does not read `commit.gpgSign`."""
    options = [word for id in parents for word in ("-p", id)]
    if sign and signs_commits(git):
        options.append("--gpg-sign")
    return git.out("commit-tree", *options, "-m", message, tree, env=author)
