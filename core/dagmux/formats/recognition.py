"""Telling a plan's format from its content."""

from collections.abc import Iterator
from typing import NamedTuple

from dagmux.errors import Invalid
from dagmux.formats.registry import FORMATS, Format
from dagmux.formats.shared.source import Fit, Source

KNOWN = (
    "A plan is dagmux's TOML, a Markdown checklist (`- [ ] ...`), numbered steps (`## Step 1: ...`) or the "
    f"file of a planning tool. `--format` names a reader: {', '.join(FORMATS)}."
)


class Match(NamedTuple):
    format: Format
    fit: Fit


def matches(source: Source) -> list[Match]:
    """The formats that `source` may have: first the one to read it with, then the other plausible ones."""
    found: list[Match] = []
    for match in _candidates(source):
        if match.fit is Fit.CERTAIN and all(other.fit is Fit.POSSIBLE for other in found):
            return [match]
        found.append(match)
    return sorted(found, key=lambda match: match.fit is Fit.POSSIBLE)


def not_a_plan(source: Source) -> Invalid:
    """The error for a file that no format recognises."""
    if source.syntax == "json":
        return Invalid(f"{source.path}: this JSON holds no list of tasks, stories, features or issues", KNOWN)
    cause = "holds no task that dagmux can see" if source.text.strip() else "is empty"
    return Invalid(f"{source.path}: {cause}", KNOWN)


def _candidates(source: Source) -> Iterator[Match]:
    for format in FORMATS.values():
        if source.syntax in format.syntaxes.split() and (fit := format.load().recognise(source)):
            yield Match(format, fit)
