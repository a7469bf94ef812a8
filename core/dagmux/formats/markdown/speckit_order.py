"""Spec Kit's order: phases in turn, user stories side by side, and `[P]` tasks together."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from dagmux.formats.markdown.outline import Heading, Outline
from dagmux.formats.shared.order import Order
from dagmux.plan.model import Task

_STORY = re.compile(r"\b(?:User Story|US) ?(\d+)", re.IGNORECASE)
_PHASE = re.compile(r"\bPhase (\d+(?:\.\d+)*)", re.IGNORECASE)
_SHARED = re.compile(r"\W*(?:Phase [\d.]+\W*)?(?:setup|foundation|polish|final)", re.IGNORECASE)
_STORIES = r"(?:(?:User Story|US) ?\d++(?:[, &+/]|and)*+)++"
_VERB = r"\b(?:depends (?:only )?on|builds on|after|requires)\b"
_NOTE = re.compile(rf"\s*+[-*] ((?:\([^()]*+\)|[^:(]){{1,100}}?)(?::|(?={_VERB}))(.*)", re.IGNORECASE)
_WAITS = re.compile(rf"(?<!not ){_VERB}((?:(?! [-–—] |[;.] |\((?!Phase|P\d|US)).)*)", re.IGNORECASE)
_ARROW = re.compile(r"→|⟶|[-=]{1,4}>|─{1,20}[▶►>]")


class Placed(NamedTuple):
    task: Task
    heading: Heading
    parallel: bool


def ordered(placed: Sequence[Placed], document: Outline, path: Path) -> list[Task]:
    """The tasks, each waiting for what its place in the file implies."""
    order = Order(path)
    phases = [(phase, list(tasks)) for phase, tasks in groupby(placed, lambda one: _phase(one.heading))]
    notes = _notes(document)
    start: list[Task] = []
    stories: dict[Heading, list[Task]] = {}
    for phase, members in phases:
        if _STORY.search(phase.text) and not _SHARED.match(phase.text):
            wanted = {name for own in _names(phase.text) for name in notes.get(own, ())}
            earlier = [task for story, end in stories.items() if wanted & _names(story.text) for task in end]
            stories[phase] = _within(members, earlier or start, order)
        else:
            start = _within(members, [task for end in stories.values() for task in end] or start, order)
            stories = {}
    return order.applied([one.task for one in placed])


def _phase(heading: Heading) -> Heading:
    sections = [one for one in heading.trail if one.level > 1] or [heading]
    return next((one for one in sections if _PHASE.search(one.text)), sections[0])


def _within(members: Sequence[Placed], earlier: list[Task], order: Order) -> list[Task]:
    """Orders one phase after `earlier`, and returns its end."""
    for (_, parallel), run in groupby(members, lambda one: (one.heading, one.parallel)):
        tasks = [one.task for one in run]
        order.in_turn(tasks if parallel else [])
        for step in [tasks] if parallel else [[task] for task in tasks]:
            earlier = order.then(earlier, step)
    return earlier


def _names(text: str) -> set[str]:
    """The stories and phases that `text` names."""
    return {*(f"US{n}" for n in _STORY.findall(text)), *(f"Phase {n}" for n in _PHASE.findall(text))}


def _notes(document: Outline) -> dict[str, set[str]]:
    """What the notes on dependencies say, as in `- **User Story 2**: Depends on US1`."""
    notes: dict[str, set[str]] = {}
    for line in dependency_notes(document):
        stated = list(arrows(line, _STORIES))
        if note := _NOTE.match(line):
            stated += [(earlier, note[1]) for earlier in _WAITS.findall(note[2])]
        for earlier, later in stated:
            for name in _names(later):
                notes.setdefault(name, set()).update(_names(earlier))
    return notes


def arrows(line: str, names: str) -> Iterator[tuple[str, str]]:
    """What matches the pattern `names` right before and right after each arrow, as in `T001 → T002, T003`."""
    parts = _ARROW.split(re.sub(r"\([^()]*+\)|[*`]", "", line[:1000]))
    for left, right in pairwise(part.strip() for part in parts):
        before = [match[0] for match in re.finditer(names, left) if match.end() == len(left)]
        if before and (after := re.match(names, right)):
            yield before[0], after[0]


def dependency_notes(document: Outline) -> Iterator[str]:
    """The lines under a heading such as "Dependencies & Execution Order"."""
    for heading in document.headings:
        if any("dependenc" in one.text.lower() for one in heading.trail):
            yield from heading.body
