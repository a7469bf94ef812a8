"""The rules by which an agent may run a command unasked, such as `npm test` or `pytest *`."""

import re
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.worker.command_line import words


class Rule(NamedTuple):
    arguments: list[str]
    takes_more: bool
    """Whether the rule ends in `*`, which stands for any further arguments."""

    def matches(self, command: str) -> bool:
        """Whether the rule allows the command line, as it stands or without the lock in front of it."""
        end = len(self.arguments) if self.takes_more else None
        return any(
            found and found[:end] == self.arguments for found in (words(command), arguments_of(command))
        )


def parse(rule: str) -> Rule:
    stem = rule.strip().removesuffix(" *")
    if not (arguments := words(stem)):
        raise Invalid(
            f"`{one_line(rule)}` is not one plain command",
            "A rule holds no operator, substitution, redirection, glob or leading variable. "
            "It may end in a `*` by itself, as `pytest *` does.",
        )
    return Rule(arguments, stem != rule.strip())


def arguments_of(command: str) -> list[str] | None:
    """The arguments that rules are held against; None where no rule may match. A lock changes nothing."""
    match found := words(command):
        case ["dagmux", "lock", name, "--", *locked] if re.fullmatch(r"\w[\w.-]*", name):
            return locked if locked and "=" not in locked[0] else None
    return found or None
