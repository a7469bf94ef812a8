"""What git and the checks have to say about a task's work."""

from msgspec import Struct

from dagmux.base.foreign_commit import ForeignCommit as ForeignCommit

RUNG_GIT, RUNG_AGENT, RUNG_OPERATOR = "git", "agent", "operator"
"""The rungs that the rules tell apart. A rung names what resolved a task's merge."""
RESULT_CHECK = "result"
"""The check that reads what a task hands in. For a judge, its output is the verdict in words."""
UNTIL_CHECK = "until"
"""The check that runs a task's `until` command."""


class Change(Struct, frozen=True, omit_defaults=True):
    path: str
    status: str
    """git's letter: A added, M modified, D deleted, T of another type."""
    added: int = 0
    removed: int = 0
    outside: bool = False
    """Outside the task's territory."""


class CheckResult(Struct, frozen=True, omit_defaults=True):
    name: str
    """A `verify` command, or one of: commit, must_contain, scope, contracts, result, until, checker."""
    passed: bool
    output: str = ""
    cannot_run: bool = False
    """The shell could not find or start the command, which it reports as exit code 127 or 126."""


class Collision(Struct, frozen=True):
    """Two tasks in flight whose work, as it stands, will not merge, or a session and its base branch."""

    tasks: tuple[str, str]
    paths: tuple[str, ...]
