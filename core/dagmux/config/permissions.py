"""The rules by which an agent may run a command unasked, such as `npm test` or `pytest *`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.worker.command_line import words


class Rule(NamedTuple):
    arguments: list[str]
    takes_more: bool
    """Whether the rule ends in `*`, which stands for any further arguments."""

    def matches(self, arguments: Sequence[str]) -> bool:
        return self.arguments == list(arguments[: len(self.arguments)] if self.takes_more else arguments)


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
            return locked or None
    return found or None
