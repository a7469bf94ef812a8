"""The task form's text fields: how each of a task's keys is written there, and read back."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import isfinite
from typing import Any, NamedTuple, get_args

from dagmux.errors import Invalid
from dagmux.plan.model import Review


class FieldKind(NamedTuple):
    hint: str
    read: Callable[[str], object] = str.strip
    write: Callable[[Any], str] = str


def _read_words(key: str, text: str) -> tuple[str, ...]:
    try:
        return tuple(filter(None, (word.removesuffix(",") for word in shlex.split(text))))
    except ValueError as error:
        raise Invalid(f"{key}: {error}.", "Put a name that has a space or a quote in quotes.") from None


def _write_words(words: Sequence[str]) -> str:
    """Quoted only where it has to be, so that a glob looks as it does in a plan."""
    return " ".join(
        shlex.quote(word) if len(word.split()) > 1 or {*"'\"\\"} & {*word} else word for word in words
    )


def _read_lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.splitlines() if line.strip())


def _read_review(text: str) -> str | None:
    if (review := text.strip().lower()) not in ("", *get_args(Review)):
        raise Invalid(f"review: `{text.strip()}` is no kind of review.", "Write human, auto or agent.")
    return review or None


def _read_minutes(text: str) -> float | None:
    if not text.strip():
        return None
    with suppress(ValueError):
        if isfinite(minutes := float(text)) and minutes >= 0:
            return minutes
    raise Invalid(f"minutes: `{text.strip()}` is no estimate.", "Write a number, such as 15 or 2.5.")


FIELDS = {
    "prompt": FieldKind("What should the agent do?"),
    "files": FieldKind("the files, folders or globs to change", partial(_read_words, "files"), _write_words),
    "verify": FieldKind("commands that check it, one a line", _read_lines, "\n".join),
    "title": FieldKind(""),
    "agent": FieldKind("the run's default", lambda text: text.strip() or None),
    "review": FieldKind("human, auto or agent; else the run's default", _read_review),
    "locks": FieldKind("the locks that it holds while it runs", partial(_read_words, "locks"), _write_words),
    "minutes": FieldKind(
        "an estimate, for the schedule", _read_minutes, lambda minutes: f"{round(minutes, 1):g}"
    ),
    "run": FieldKind("a shell command, in place of an agent"),
}
