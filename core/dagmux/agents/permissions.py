"""What an agent may run unasked on dagmux's word, and how the user's own rules reach a locked command.

`dagmux lock NAME -- COMMAND` is to be treated as COMMAND is. An agent matches its rules against the start of
a command line, so each of the user's rules is given to it a second time with the lock in front.
"""

import re
from collections.abc import Iterable

WORKER_CHECK = "dagmux worker check"
APPROVED = (
    "dagmux worker --help",
    "dagmux worker ask",
    "dagmux worker blocked",
    WORKER_CHECK,
    "dagmux worker done",
    "dagmux worker next",
    "dagmux worker note",
    "dagmux worker plan --local",
    "dagmux worker split",
    "dagmux worker verdict",
)
"""None of these takes a command to run, or reads a file outside the worker's own folders.

`check` runs the operator's commands on the agent's files. Left out are `plan FILE`, which reads any file,
and `hook`, which speaks for the agent's program and names a transcript to read.
"""

ANY_LOCK = "dagmux lock * -- "
"""The prefix for a rule that forbids or asks, where matching too much does no harm."""


def approved(*, checks: bool) -> tuple[str, ...]:
    """What runs unasked under this value of `permissions.checks`."""
    return tuple(command for command in APPROVED if checks or command != WORKER_CHECK)


def lock_prefixes(names: Iterable[str]) -> list[str]:
    """The prefixes for a rule that allows. A wildcard would also allow `lock db -- OTHER -- ALLOWED`."""
    return [f"dagmux lock {name} -- " for name in dict.fromkeys(names) if re.fullmatch(r"\w[\w.-]*", name)]
