"""What the user's git settings say about the commits that dagmux makes."""

import os
import time
from collections.abc import Mapping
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
SIGNING_SECONDS, IDENTITY_SECONDS = 2, 60
"""How long git's answers are kept, which spares a burst of jobs one process each."""

_asking = Lock()


def with_identity(common: Path, env: Mapping[str, str], limit: Limit | None = None) -> Git:
    """git on the repository itself, in no checkout, able to commit even where the user has no name set."""
    git = Git(common, env, limit)
    is_named = _ask(git, IDENTITY_SECONDS, "var", "GIT_COMMITTER_IDENT").code == 0
    return git if is_named else Git(common, {**FALLBACK_IDENTITY, **env}, limit)


def signs_commits(git: Git) -> bool:
    return _ask(git, SIGNING_SECONDS, "config", "--type=bool", "commit.gpgSign").text == "true"


def _ask(git: Git, seconds: float, *args: str) -> Output:
    with _asking:
        return _answer(git.cwd, tuple((git.env or os.environ).items()), args, time.time() // seconds)


@lru_cache(maxsize=32)
def _answer(folder: Path, env: tuple[tuple[str, str], ...], args: tuple[str, ...], _period: float) -> Output:
    return Git(folder, dict(env)).run(*args)
