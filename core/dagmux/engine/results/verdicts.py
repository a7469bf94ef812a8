"""A judge's verdict: read from what the judge wrote, kept under real names, and drawn as a bracket."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

import msgspec

from dagmux.base.text import listing, one_line, plain
from dagmux.errors import Invalid
from dagmux.plan.model import Pick

BRACKET = "bracket.md"
MAX_REASON = 20_000


class Verdict(msgspec.Struct, frozen=True):
    winners: tuple[str, ...]
    reason: str
    by: Literal["judge", "operator", "walkover"]
    entries: dict[str, str]
    """The contenders, under the labels that the judge knew them by."""


class _Written(msgspec.Struct):
    winners: list[str]
    reason: str = ""


def read(content: bytes, pick: Pick, labels: Mapping[str, str]) -> Verdict:
    """The verdict that a judge wrote. The error goes to the judge, so it names labels alone."""
    least = min(pick.at_least, len(labels))
    count = str(least) if least == pick.keep else f"{least} to {pick.keep}"
    hint = (
        f'Write JSON like {{"winners": ["A"], "reason": "..."}}, with {count} of: {listing([*labels], 100)}.'
    )
    try:
        written = msgspec.json.decode(content.decode("utf-8-sig"), type=_Written)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"Your verdict cannot be read: {one_line(str(error))}.", hint) from None
    chosen = dict.fromkeys(label.strip().upper() for label in written.winners)
    if unknown := [label for label in chosen if label not in labels]:
        raise Invalid(f"There is no entry `{one_line(unknown[0], 40)}`.", hint)
    if not least <= len(chosen) <= pick.keep:
        raise Invalid(f"Your verdict names {len(chosen)} winners.", hint)
    reason = plain(written.reason).strip()[:MAX_REASON]
    return Verdict(tuple(labels[label] for label in chosen), reason, "judge", dict(labels))


def encode(verdict: Verdict) -> bytes:
    return json.dumps(msgspec.to_builtins(verdict), indent=2).encode() + b"\n"


def decode(content: bytes) -> Verdict:
    return msgspec.json.decode(content, type=Verdict)


def in_words(verdict: Verdict) -> str:
    winners = listing(verdict.winners, 100)
    if verdict.by == "walkover":
        return f"Still standing: {winners}." if winners else "Nothing is left standing."
    key = ", ".join(f"{label} is {id}" for label, id in verdict.entries.items())
    reason = f"{verdict.reason} ({key})" if verdict.reason and verdict.by == "judge" else verdict.reason
    return f"The {verdict.by} picked {winners or 'none'}. {reason}".strip()


def bracket(verdicts: Mapping[str, Verdict], about: Callable[[str], str]) -> str:
    """Markdown with one section for each judge, in the order given. `about` describes an entry."""

    def section(judge: str, verdict: Verdict) -> Iterator[str]:
        yield f"## {judge}"
        ids = dict.fromkeys([*verdict.winners, *verdict.entries.values()])
        if ids:
            yield "\n".join(f"- {'won' if id in verdict.winners else 'out'}: {about(id)}" for id in ids)
        yield in_words(verdict)

    return "\n\n".join(["# Bracket", *(part for one in verdicts.items() for part in section(*one))]) + "\n"
