"""What a command asks of git before it starts."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from dagmux.base.text import nearest
from dagmux.errors import DagmuxError, Invalid

# Set inside git hooks and aliases; they would point every later call at the caller's checkout.
LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
ANSWER_SECONDS = 300
NOT_INSTALLED = ("git is not on PATH.", "Install git 2.38 or newer.")


def without_location(env: Mapping[str, str]) -> dict[str, str]:
    """`env` without the variables that tie git to one checkout."""
    return {name: value for name, value in env.items() if name not in LOCAL_VARIABLES}


def locate(folder: Path) -> tuple[Path, Path]:
    """The checkout that holds `folder`, and its git common folder. A bare repository is both."""
    lines, said = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
    if not lines:
        raise DagmuxError(f"{folder}: {said}", "Run dagmux inside a git repository, or try `dagmux demo`.")
    return Path(lines[-1]).resolve(), Path(lines[0]).resolve()


def git_folder(root: Path) -> Path | None:
    """The folder in which git keeps a checkout's own state. This starts no process."""
    link = root / ".git"
    try:
        if link.is_dir():
            return link
        return root / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None


def present_checkout(root: Path, common: Path) -> Path:
    """`root` while that is a checkout of the repository at `common`, and else the repository's main one."""
    own = git_folder(root)
    is_checkout = own and own.resolve().is_relative_to(common)
    return common.parent if common.name == ".git" and not is_checkout else root


def branches(root: Path) -> dict[str, bool]:
    """The local branches, each with whether it is the current one."""
    lines, _ = _git(root, "for-each-ref", "--format=%(HEAD)%(refname:lstrip=2)", "refs/heads")
    return {line[1:]: line[0] == "*" for line in lines}


def branch_of(root: Path, wanted: str | None, source: str) -> str:
    """The local branch that a run is based on: `wanted`, or else the current one."""
    known = branches(root)
    if not known:
        raise Invalid(
            f"{root} has no commit yet, so there is nothing to branch from.", "Make a first commit."
        )
    if wanted is None and not any(known.values()):
        raise Invalid(f"{root} is not on a branch.", "Switch to one, or set `base` in the plan.")
    if wanted is not None and wanted not in known:
        hint = nearest(wanted, known) or "Create it, or change `base`."
        raise Invalid(f"{source}: base: there is no local branch `{wanted}`.", hint)
    return wanted or next(name for name, current in known.items() if current)


def commit_of(root: Path, ref: str) -> str | None:
    lines, _ = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return lines[0] if lines else None


def commits_of(root: Path, pattern: str) -> list[str]:
    """Return the commit of each ref that matches the pattern."""
    return _git(root, "for-each-ref", "--format=%(objectname)", pattern)[0]


def without_remote(root: Path, name: str) -> str:
    """Return `topic` for `origin/topic` where that is a remote's branch, and else nothing."""
    rest = name.partition("/")[2]
    return rest if rest and commit_of(root, f"refs/remotes/{name}") else ""


def is_branch_name(root: Path, name: str) -> bool:
    return "@{" not in name and _git(root, "check-ref-format", "--branch", name)[0] == [name]


def checkouts(root: Path) -> dict[str, Path]:
    """Return the folder of each branch that is checked out, the repository's own checkout first."""
    found, folder = {}, root
    for line in _git(root, "worktree", "list", "--porcelain", "-z", end="\0")[0]:
        if line.startswith("worktree "):
            folder = Path(line.removeprefix("worktree "))
        elif line.startswith("branch refs/heads/"):
            found[line.removeprefix("branch refs/heads/")] = folder
    return found


def uncommitted(root: Path) -> list[str]:
    """The paths at which a checkout differs from its last commit."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    lines, _ = _git(root, "--no-optional-locks", "status", *options, end="\0")
    return [line[3:] for line in lines]


def tracks(root: Path, *patterns: str) -> bool:
    return bool(_git(root, "ls-files", "--", *patterns)[0])


def ignored(root: Path, paths: list[str], rules: Path | None = None) -> list[str]:
    """Return the untracked `paths` that git ignores, or with `rules` the files in them that match."""
    if not paths:
        return []
    if rules is None:
        # One call for each path, since git gives up on all of them at one that lies behind a link.
        return [path for path in paths if _git(root, "check-ignore", "--", path)[0]]
    options = ("-z", "--others", "--ignored", f"--exclude-from={rules}")
    return _git(root, "--literal-pathspecs", "ls-files", *options, "--", *paths, end="\0")[0]


def settings(folder: Path) -> dict[str, str]:
    """Return git's settings as they hold in `folder`. Their keys are as git spells them, in lower case."""
    entries, _ = _git(folder, "-c", "safe.bareRepository=all", "config", "-z", "--list", end="\0")
    return {key: value for key, _, value in (entry.partition("\n") for entry in entries)}


def author_email(root: Path) -> str:
    """Return the address under which the user commits, in angle brackets, or nothing if git knows none."""
    found = re.search(r"<.*>", "".join(_git(root, "var", "GIT_AUTHOR_IDENT")[0]))
    return found[0] if found else ""


def ignores_case(root: Path) -> bool:
    """Say whether git found the file system to be case-insensitive when it made the repository."""
    return _git(root, "config", "--type=bool", "core.ignoreCase")[0] == ["true"]


def output_of(root: Path, *args: str) -> list[str]:
    """Return the fields that a command with `-z` prints, which are none if it fails."""
    return _git(root, *args, end="\0")[0]


def count_commits(common: Path, ref: str, *, without: str) -> int:
    """How many commits `ref` has that `without` lacks; 0 where either is gone."""
    lines, _ = _git(common.parent, f"--git-dir={common}", "rev-list", "--count", ref, f"^{without}", "--")
    return int(lines[0]) if lines else 0


def _git(folder: Path, *args: str, end: str = "\n") -> tuple[list[str], str]:
    try:
        done = subprocess.run(["git", *args], cwd=folder, capture_output=True, timeout=ANSWER_SECONDS)
    except subprocess.TimeoutExpired:
        hint = "See whether `git status` ends there; a filter or a file system monitor may hang."
        raise DagmuxError(f"git did not answer within {ANSWER_SECONDS} s in {folder}.", hint) from None
    except FileNotFoundError:
        raise DagmuxError(*NOT_INSTALLED) from None
    return os.fsdecode(done.stdout).split(end)[:-1], os.fsdecode(done.stderr).strip().removeprefix("fatal: ")
