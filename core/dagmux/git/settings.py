"""What the user's git settings say about the commits that dagmux makes."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from dagmux.git.command import Git, Limit, Output

FALLBACK_IDENTITY = {
    "GIT_AUTHOR_NAME": "dagmux",
    "GIT_AUTHOR_EMAIL": "dagmux@localhost",
    "GIT_COMMITTER_NAME": "dagmux",
    "GIT_COMMITTER_EMAIL": "dagmux@localhost",
}
"""Who commits where git has been told no name."""
KEPT_SECONDS = 30
"""git's answers are kept this long, unless one of its usual settings files changes."""

_asking = Lock()


def with_identity(common: Path, env: Mapping[str, str], limit: Limit | None = None) -> Git:
    """git on the repository itself, in no checkout, able to commit even where the user has no name set."""
    git = Git(common, env, limit)
    is_named = _ask(git, "var", "GIT_COMMITTER_IDENT").code == 0
    return git if is_named else Git(common, {**FALLBACK_IDENTITY, **env}, limit)


def identity(git: Git) -> dict[str, str]:
    """The variables by which git commits in another repository, such as a submodule, as it does in this."""
    name, _, rest = git.out("var", "GIT_COMMITTER_IDENT").partition(" <")
    return {key: name if key.endswith("NAME") else rest.partition(">")[0] for key in FALLBACK_IDENTITY}


def signs_commits(git: Git) -> bool:
    return _ask(git, "config", "--type=bool", "commit.gpgSign").text == "true"


def hooks_folder(git: Git) -> Path:
    """The hooks of a worktree with no settings of its own. The path is relative if `core.hooksPath` is."""
    return Path(_ask(git, "config", "--type=path", "core.hooksPath").text or git.cwd / "hooks")


def files(common: Path, env: Mapping[str, str]) -> list[Path]:
    """The repository's settings file and the user's."""
    if named := env.get("GIT_CONFIG_GLOBAL"):
        return [common / "config", Path(named)]
    home = Path(env.get("HOME") or Path.home())
    return [
        common / "config",
        home / ".gitconfig",
        Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
    ]


def _ask(git: Git, *args: str) -> Output:
    env, contents = git.env or os.environ, []
    for path in files(git.cwd, env):
        with suppress(OSError):
            contents.append(path.read_bytes())
    variables = tuple(item for item in env.items() if item[0] != "DAGMUX_JOB")
    with _asking:
        return _answer(git.cwd, variables, args, (*contents, time.time() // KEPT_SECONDS))


@lru_cache(maxsize=32)
def _answer(
    folder: Path, env: tuple[tuple[str, str], ...], args: tuple[str, ...], _version: object
) -> Output:
    return Git(folder, dict(env)).run(*args)
