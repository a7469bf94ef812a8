"""Spec Kit's `tasks.md`: lines such as `- [ ] T004 [P] [US1] ...`, under phases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dagmux.base.files import read_text
from dagmux.errors import Invalid
from dagmux.formats.markdown.outline import Heading, Item, Outline, context, left_out_boxes, outline, tick
from dagmux.formats.markdown.speckit_order import Placed, arrows, dependency_notes, ordered
from dagmux.formats.markdown.specs import (
    Spans,
    background,
    only_checks,
    repeat_notes,
    spec_name,
    territory,
    title_of,
)
from dagmux.formats.shared.notes import aside_notes, outside_notes
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import distinct, within_limit
from dagmux.plan.model import Origin, Plan, Task

MAX_RULES = 1_000_000

_ID = r"T\d++[a-z]?(?:\.\d++)*+(?:-(?!T\d)[A-Z][A-Z\d]*+)?(?!\w)"
_TAGS = r"(?:\[(?:P|US ?\d+[\w, ]*)\]|(?<=\w)~~|[\s*`:.\]–—-])*+"
_OPENING = re.compile(rf"(?:\[[ xXP]\]|Task\b|\W)*?({_ID})({_TAGS})")
_SPAN = rf"({_ID})(?: ?(?:[-–—]|\.\.+|to|through) ?({_ID}))?"
_LIST = rf"(?:{_SPAN}(?:[, &+]|and)*+)+"
_DEPENDS = re.compile(
    rf"(?i:\b(?:depends(?: on)?|dependenc(?:y|ies)|deps|requires|blocked by|after))[*: ]++({_LIST})"
)
_RULE = re.compile(
    rf"[\s*-]*+(?P<subject>{_LIST})[* ]*+(?:\([^()]*\))?[*: ]*+"
    rf"(?i:(?P<blocks>blocks?|before)|depends? on|requires?|blocked by|after)[*: ]++(?P<object>{_LIST})"
)
_DOCUMENTS = ("spec.md", "plan.md", "data-model.md", "research.md", "contracts")


@dataclass
class _Entry:
    """One task, which may be written twice: as a heading or a checkbox, and again in a summary."""

    number: str
    title: str
    text: str
    parallel: bool
    heading: Heading
    done: bool
    line: int
    struck: bool = False
    boxes: list[int] = field(default_factory=list)
    """The lines of its checkboxes."""


def recognise(source: Source) -> Fit:
    """Whether numbered tasks make the file. A few of them in a longer checklist do not."""
    document = outline(source.text, source.path)
    numbered = sum(bool(_opening(one.text)) for one in document.headings)
    numbered += sum(bool(_opening(item.text)) for item in document.items)
    return certain_if(
        numbered and (3 * numbered >= len(document.items) or document.title.startswith("Tasks:"))
    )


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    document = outline(read_text(path), path)
    entries = _entries(document)
    within_limit(len(entries), path)
    spans = Spans(entries)
    # `T31`, `T031` and `T031-MIN` mean one task, unless each is a task of its own.
    known = {_bare(id): id for id in reversed(entries)} | {id: id for id in entries}
    closing = background(path, root, _DOCUMENTS)
    rules = _rules(document, known, spans, path)
    placed = []
    for id, entry in entries.items():
        own = [one for phrase in _DEPENDS.finditer(entry.text) for one in _ids(phrase[1], known, spans)]
        named = dict.fromkeys([*own, *rules.get(id, ())])
        task = Task(
            id=id,
            title=title_of(entry.title),
            prompt=prompt(
                entry.text, section("Where it stands in the plan", context(entry.heading)), closing
            ),
            deps=tuple(one for one in named if one in entries and one != id),
            external=tuple(one for one in named if one not in entries),
            files=territory(entry.text, path, root),
            allow_empty=only_checks(entry.title),
            done=entry.done,
            skip="struck out" if entry.struck and not entry.done else "",
            origin=Origin("speckit", str(path), id),
        )
        placed.append(Placed(task, entry.heading, entry.parallel))
    tasks = ordered(placed, document, path)
    return Plan(
        name=spec_name(path),
        source=str(path),
        format="speckit",
        tasks=tuple(tasks),
        goal=document.title.removeprefix("Tasks:").strip(),
        protected=ledger(path, root),
        findings=(
            *repeat_notes(tasks, [entry.number for entry in entries.values()]),
            *left_out_boxes(_loose_boxes(document)),
            *aside_notes(tasks),
            *outside_notes(tasks),
        ),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the task `key` ticked."""
    entry = _entries(outline(text, path))[key]
    return text if entry.done else tick(text, entry.boxes or [entry.line])


def _opening(text: str) -> re.Match[str] | None:
    return _OPENING.match(text[:200])


def _is_struck(opening: re.Match[str], title: str) -> bool:
    """Whether the id is struck out, or all the words after it."""
    return "~~" in opening.string[: opening.start(1)] or bool(re.fullmatch(r"~~[^~]+~~", title))


def _entries(document: Outline) -> dict[str, _Entry]:
    sections = _sections(document)
    entries = [entry for heading, entry in sections.items() if heading.line == entry.line]
    first = {entry.number: entry for entry in reversed(entries)}
    owners: dict[Item, _Entry] = {}
    for item in document.items:
        if match := _opening(item.text):
            number, title = match[1], item.text[match.end() :]
            entry = first.get(number)
            if not entry or (entry.boxes and not _restates(title, entry.title)):
                entry = _Entry(
                    number, title, item.full_text, "[P]" in item.text, item.heading, False, item.line
                )
                first.setdefault(number, entry)
                entries.append(entry)
            entry.done |= item.done
            entry.struck |= item.mark == "-" or _is_struck(match, title)
            entry.boxes.append(item.line)
            owners[item] = entry
        elif owner := (item.parent and owners.get(item.parent)) or sections.get(item.heading):
            # A box without a number is a step of the task that it stands in.
            owner.text += f"\n- {item.full_text}"
            owners[item] = owner
    entries.sort(key=lambda entry: entry.line)
    return dict(zip(distinct(entry.number for entry in entries), entries, strict=True))


def _sections(document: Outline) -> dict[Heading, _Entry]:
    """The tasks that are written as headings, by those headings and the ones beneath them."""
    sections: dict[Heading, _Entry] = {}
    for heading in document.headings:
        text = prompt(heading.text, "\n".join(heading.body))
        if (match := _opening(heading.text)) and heading.parent:
            title, parallel = heading.text[match.end() :], "[P]" in heading.text
            done = bool(re.search(r"\[[xX]\]|✅", heading.text))
            sections[heading] = _Entry(
                match[1], title, text, parallel, heading.parent, done, heading.line, _is_struck(match, title)
            )
        elif heading.parent and (owner := sections.get(heading.parent)):
            owner.text += f"\n\n{text}"
            sections[heading] = owner
    return sections


def _loose_boxes(document: Outline) -> Iterator[Item]:
    """The boxes that are neither a task nor a step of one."""
    sections = _sections(document)
    for item in document.items:
        if item.heading not in sections and not any(_opening(one.text) for one in (item, *item.parents)):
            yield item


def _restates(a: str, b: str) -> bool:
    shorter, longer = sorted((set(re.findall(r"\w+", text.lower())) for text in (a, b)), key=len)
    return shorter <= longer


def _rules(document: Outline, known: dict[str, str], spans: Spans, path: Path) -> dict[str, list[str]]:
    """What each task waits for by the notes on dependencies, as in `- T008 blocks T009, T015`."""
    waits: dict[str, list[str]] = {}
    count = 0
    for sides in (sides for line in dependency_notes(document) for sides in _stated(line)):
        earlier, later = (_ids(side, known, spans) for side in sides)
        if (count := count + len(later) * len(earlier)) > MAX_RULES:
            raise Invalid(f"{path}: its notes state over {MAX_RULES:,} dependencies", "Name shorter ranges.")
        for id in later:
            waits.setdefault(id, []).extend(earlier)
    return waits


def _stated(line: str) -> Iterator[tuple[str, str]]:
    """The earlier and the later tasks of each order that a note states."""
    if rule := _RULE.match(line[:300]):
        yield (rule["subject"], rule["object"]) if rule["blocks"] else (rule["object"], rule["subject"])
    yield from arrows(line, _LIST)


def _ids(listed: str, known: dict[str, str], spans: Spans) -> list[str]:
    """The tasks of a list such as `T007, T009-T012`."""
    ends = ([known.get(id) or known.get(_bare(id), id) for id in span] for span in re.findall(_SPAN, listed))
    return [id for first, last in ends for id in spans.between(first, last)]


def _bare(id: str) -> str:
    return re.sub(r"(?<=T)0+(?=\d)|-.*", "", id)
