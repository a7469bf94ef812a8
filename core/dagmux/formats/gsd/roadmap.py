"""GSD's `ROADMAP.md`: each phase's goal, and the phases that it waits for."""

import re
from pathlib import Path
from typing import NamedTuple

from dagmux.base.files import read_text
from dagmux.formats.gsd.layout import Key, in_order, key

_NUMBER = r"\d++[A-Za-z]?(?:\.\d++)*+(?!\w)"
_HEADING = re.compile(rf"^#++[^\w\n]*+Phase ++({_NUMBER})", re.MULTILINE | re.IGNORECASE)
_TICKED = re.compile(rf"^[ \t]*+[-*] \[x\][^\w\n]*+Phase ++({_NUMBER})", re.MULTILINE | re.IGNORECASE)
_LIST = re.compile(
    rf"(?:^|\bphases? ?)((?:{_NUMBER}(?: ?(?:[-–,&+/]|and|to|through|phase) ?)*+)++)", re.IGNORECASE
)
_SPAN = re.compile(rf"({_NUMBER})(?: ?(?:[-–]|to|through) ?(?:phase )?({_NUMBER}))?", re.IGNORECASE)


class Phase(NamedTuple):
    number: str
    goal: str
    needs: list[Key] | None
    """`None` where the roadmap does not say."""
    ticked: bool


def read_roadmap(path: Path) -> dict[Key, Phase]:
    """The phases that have a section in the roadmap; none where there is no roadmap."""
    if not path.is_file():
        return {}
    text = read_text(path)
    parts = _HEADING.split(text)
    numbers, bodies = parts[1::2], parts[2::2]
    ticked = {key(number) for number in _TICKED.findall(text)}
    phases: dict[Key, Phase] = {}
    for number, body in zip(numbers, bodies, strict=True):
        needs = _field(body, "Depends on")
        phase = Phase(number, _field(body, "Goal"), _needs(needs, numbers), key(number) in ticked)
        if needs or key(number) not in phases:
            phases[key(number)] = phase
    return phases


def _field(body: str, name: str) -> str:
    match = re.search(rf"^[-* \t]*+{name}[*: \t]++(.*)", body, re.MULTILINE | re.IGNORECASE)
    return match[1].strip() if match else ""


def _needs(text: str, numbers: list[str]) -> list[Key] | None:
    # Remarks name phases too: "Phase 2 (can run beside Phase 3)".
    text = re.split(r";| [-–—] (?!\d|Phase)", re.sub(r" ?\([^()]*\)", "", text[:2000]))[0]
    if re.match(r"\W*(?:nothing|none|no |n/a)|[-–—]$", text, re.IGNORECASE):
        return []
    found = []
    for first, last in _SPAN.findall(" , ".join(_LIST.findall(text))):
        between = [n for n in numbers if in_order(first) < in_order(n) < in_order(last)] if last else []
        found += [key(number) for number in (first, *between, last) if number]
    return found or None
