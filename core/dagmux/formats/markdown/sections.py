"""A document whose tasks are numbered stretches of its lines, each with its steps and criteria inside."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.formats.markdown import cautions, stated_order
from dagmux.formats.markdown.file_lists import listed_files
from dagmux.formats.markdown.numbering import PHASE_WORDS, numbered
from dagmux.formats.markdown.outline import Heading, Item, Outline, left_out_boxes, tick
from dagmux.formats.markdown.stated_order import Numbers
from dagmux.formats.shared import paths
from dagmux.formats.shared.documents import Documents, shortened
from dagmux.formats.shared.line_edit import Lines
from dagmux.formats.shared.notes import left_out, note
from dagmux.formats.shared.prompts import REST_OF_PLAN, only_this, prompt, red_test_advice, section
from dagmux.formats.shared.sequence import Step, in_sequence
from dagmux.formats.shared.status import Status, known_status, reason_to_skip, status_of
from dagmux.formats.shared.tasks import distinct, may_change_nothing, within_limit
from dagmux.plan.model import Finding, Origin, Plan, Task

_STATUS_LINE = re.compile(r"[\s*_>-]*+status[*_]*+ ?:[\s*_]*+(.+)", re.IGNORECASE)
_TICK = re.compile(r"[✅✓✔☑]|\[[xX]\]")
_STATUS_SUFFIX = re.compile(r"(?:[(\[]([^()\[\]]{1,40})[)\]]|(?:\s[–—-]+|:)\s\W*([A-Z][A-Z ]{3,12}))[\s*]*$")
_WHOLE_PLAN_ORDERS = re.compile(r"^.*REQUIRED.*superpowers:.*\n?", re.MULTILINE)
"""A line that tells an agent to carry out the whole plan, which no worker should obey."""
_DOUBT = (
    "A remark in {} speaks of waiting for a later task, but the file's order is kept. "
    "To wait for that task, add a line such as `Depends on: Step 3`."
)
_REPEAT = (
    "A phase's number is used again, by {}. If that is the same work twice, `dagmux skip` leaves one out."
)


@dataclass
class Section:
    number: str
    title: str
    start: int
    end: int
    """The line after its last."""
    phase: Heading | None = None
    boxes: list[Item] = field(default_factory=list)

    @property
    def phase_number(self) -> str:
        opening = numbered(self.phase.text, weak=True) if self.phase else None
        return opening.number if opening else ""


def heading_ends(document: Outline) -> dict[Heading, int]:
    """For each heading, the line of the next one that is not beneath it."""
    ends = dict.fromkeys(document.headings, len(document.lines))
    for before, heading in zip(document.headings, document.headings[1:], strict=False):
        ends |= {closed: heading.line for closed in before.trail if closed.level >= heading.level}
    return ends


def item_section(document: Outline, start: int, number: str, title: str) -> Section:
    """The list item that opens at line `start`, with all that is indented beneath it."""
    lines = document.lines
    indent = _indent(lines[start])
    end = start + 1
    while end < len(lines):
        line = lines[end]
        continues = lines[end - 1].strip() and not re.match(r"\s*(?:[-*+#>|]|\d+[.)])", line)
        if line.strip() and _indent(line) <= indent and not continues and end not in document.code:
            break
        end += 1
    return Section(number, title, start, end)


def by_id(document: Outline, sections: Sequence[Section]) -> dict[str, Section]:
    """`sections` with their boxes, by number. Where each phase counts from 1 again, its number goes first."""
    lines = [item.line for item in document.items]
    for one in sections:
        one.boxes = document.items[bisect_left(lines, one.start) : bisect_left(lines, one.end)]
    numbers = [one.number for one in sections]
    if len(set(numbers)) < len(numbers):
        numbers = [f"{one.phase_number}.{one.number}".removeprefix(".") for one in sections]
    return dict(zip(distinct(numbers), sections, strict=True))


def plan_of(
    document: Outline,
    sections: dict[str, Section],
    format: str,
    path: Path,
    root: Path | None,
    *,
    name: str,
    companions: Iterable[Path] = (),
) -> Plan:
    """A task for each section, in the document's order. Each prompt quotes the text around the sections."""
    within_limit(len(sections), path)
    documents = Documents(path, root, len(sections), companions)
    around = _text_around(document, sections.values())
    shown = section(REST_OF_PLAN, shortened(around, documents.room))
    numbers = Numbers([(id, one.number, one.phase_number) for id, one in sections.items()])
    rules = stated_order.rules((line for _, line in document.prose()), numbers)
    joined = _joined_to_previous(document, sections, numbers)
    steps, doubts = [], []
    for id, one in sections.items():
        lines = [line for _, line in document.prose(one.start, one.end)]
        needs = stated_order.dependencies(lines, numbers, id, one.phase_number)
        named = [other for other in dict.fromkeys([*needs.ids, *rules.get(id, ())]) if other != id]
        status = _status(document, one)
        text = textwrap.dedent("\n".join(document.lines[one.start : one.end])).strip().removesuffix("---")
        task = Task(
            id=id,
            title=title_of(one.title) or title_of(document.lines[one.start]),
            prompt=text,
            deps=tuple(other for other in named if other in sections),
            external=tuple(other for other in named if other not in sections),
            files=listed_files(lines, root) or _files_in_title(one.title, root),
            allow_empty=may_change_nothing(one.title),
            done=status == "done",
            skip=reason_to_skip(status),
            origin=Origin(format, str(path), id),
        )
        if not task.done:
            phase = f"It is a part of: {one.phase.text}" if one.phase else ""
            cited = documents.named_in(f"{text}\n{shown}", task.files)
            parts = (text, phase, red_test_advice(one.title), shown, cited, only_this(path))
            task = replace(task, prompt=prompt(*parts))
            if not set(named).issuperset(needs.doubtful):
                doubts.append(id)
        steps.append(Step(task, status == "started", one.phase, needs.is_complete, id in joined))
    tasks, findings = in_sequence(steps, path)
    taken = {box for one in sections.values() for box in one.boxes}
    loose = (item for item in document.items if item not in taken)
    open_boxes = {id: [box.text for box in one.boxes if not box.done] for id, one in sections.items()}
    start = min(one.start for one in sections.values()) if len(sections) > 1 else len(document.lines)
    # A plan that only numbers its steps still speaks of them as steps.
    labels = _labels(document, sections.values())
    labels |= {"step"} if "" in labels else set()
    statements = list(stated_order.statements(document.prose(), numbers, labels))
    return Plan(
        name=name,
        source=str(path),
        format=format,
        tasks=tasks,
        goal=document.title,
        protected=paths.ledger(path, root),
        findings=(
            *_left_out_headings(document, list(sections.values())),
            *left_out_boxes(
                loose, "Workers see them as background; `--format checklist` makes tasks of boxes."
            ),
            *note("repeated_id", _repeated_phases(document, sections, tasks), _REPEAT, warn=True),
            *note("doubtful_order", doubts, _DOUBT, warn=True),
            *cautions.unfollowed_order(statements, tasks, path),
            *cautions.closed_plan(document, start, tasks, path),
            *cautions.for_a_person(tasks, open_boxes),
            *findings,
        ),
    )


def mark_section(text: str, document: Outline, sections: dict[str, Section], key: str) -> str:
    """`text` with the section `key` finished in the document's own marks, if it has any."""
    one = sections[key]
    if _status(document, one) == "done":
        return text
    boxes = [box.line for box in one.boxes if not box.done and box.mark != "-"]
    lines = Lines(tick(text, boxes))
    if stated := _status_line(document, one):
        lines[stated[0]] = _STATUS_LINE.sub(lambda m: m[0].removesuffix(m[1]) + "Done", lines[stated[0]])
    if re.match(r"#+\s+\[[ ~]\]", lines[one.start]):
        return tick(lines.text(), [one.start])
    uses_marks = any(other.boxes or _status(document, other) != "open" for other in sections.values())
    if uses_marks and not boxes and not stated:
        lines[one.start] = f"{lines[one.start].rstrip()} ✅"
    return lines.text()


def run_name(name: str) -> str:
    """A file's or a folder's name without the date or the suffix that its tool adds."""
    return re.sub(r"^\d{4}-\d\d-\d\d-|(?:[_-][0-9a-f]{8})?\.plan$|_\d{8}$", "", name.lower()) or "plan"


def title_of(text: str) -> str:
    """A heading or an item as a task's title, without emphasis, marks and comments."""
    words = re.sub(r"<!--.*?-->|^#+ |(?<![/*])\*\*(?!/)|~~|\[P\]|\(P\)", "", text[:1000])
    return one_line(_TICK.sub("", words), 80).strip(" :")


def _repeated_phases(document: Outline, sections: dict[str, Section], tasks: Sequence[Task]) -> list[str]:
    """The phases that have the number of an earlier one, as when a design and its plan both list them."""
    by_number: dict[str, list[Task]] = {}
    for task in tasks:
        opening = numbered(document.lines[sections[task.id].start])
        if opening and opening.rank == "phase":
            by_number.setdefault(opening.number, []).append(task)
    return [task.id for same in by_number.values() if not all(one.done for one in same) for task in same[1:]]


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def _status(document: Outline, one: Section) -> Status:
    opening = document.lines[one.start][:500]
    own_box = one.boxes[0] if one.boxes and one.boxes[0].line == one.start else None
    stated = _status_line(document, one)
    suffix = _STATUS_SUFFIX.search(opening)
    # Only a word by itself is a status: `(complete rewrite)` is none.
    word = re.sub(r"[\d,.:/ -]+$", "", suffix[1] or suffix[2]) if suffix else ""
    said = status_of(stated[1] if stated else word if re.fullmatch(r"(?i)\W*(?:in )?\w+", word) else "")
    boxes = [box for box in one.boxes if box.mark != "-"]
    if said == "done" or _TICK.search(re.sub(r"`[^`]*`", "", opening)):
        return "done"
    if boxes and not own_box and all(any(item.done for item in (box, *box.parents)) for box in boxes):
        return "done"
    if one.phase and _TICK.search(one.phase.text) and not boxes:
        return "done"
    if re.match(r"[#\s\d.)*-]*+(?:\[ \] )?~~.*~~", opening) or (one.boxes and not boxes):
        return "cancelled"
    begun = "[~]" in opening or any(box.done or box.mark in ("~", "/") for box in boxes)
    return "started" if begun and said == "open" else said


def _status_line(document: Outline, one: Section) -> tuple[int, str] | None:
    """The number and the value of a line such as `**Status:** Done`, among a section's first lines."""
    for number, line in document.prose(one.start + 1, min(one.end, one.start + 8)):
        if line.startswith("#"):
            break
        if match := _STATUS_LINE.match(line):
            return (number, match[1]) if known_status(match[1]) else None
    return None


def _files_in_title(title: str, root: Path | None) -> tuple[str, ...]:
    """The paths in a title such as "Edit `src/app.py`". A bare name says too little about its folder."""
    named = paths.mentioned(title, root)
    return tuple(path for path in named if paths.exists(path, root) or re.search(r"/.*[./]", path))


def _text_around(document: Outline, sections: Iterable[Section]) -> str:
    """The document with each section cut down to its first line."""
    lines: list[str] = []
    at = 0
    for one in sections:
        lines += [*document.lines[at : one.start], one_line(document.lines[one.start], 120)]
        at = one.end
    text = "\n".join([*lines, *document.lines[at:]])
    return re.sub(r"\n{3,}", "\n\n", _WHOLE_PLAN_ORDERS.sub("", text)).strip()


def headings_apart(document: Outline, sections: Sequence[Section]) -> dict[Heading, int]:
    """The headings that neither hold a section nor lie in one, each with the line after its text."""
    starts, ends = [one.start for one in sections], heading_ends(document)

    def is_apart(heading: Heading) -> bool:
        before = bisect_left(starts, ends[heading])
        return heading.level > 0 and (before == 0 or sections[before - 1].end <= heading.line)

    return {heading: end for heading, end in ends.items() if is_apart(heading)}


def _left_out_headings(document: Outline, sections: Sequence[Section]) -> list[Finding]:
    """Names the outermost parts of the document that became no task."""
    apart = headings_apart(document, sections)
    outermost = (one for one in apart if one.parent not in apart)
    names = list(dict.fromkeys(f'"{one_line(one.text, 40)}"' for one in outermost if one.text))
    return left_out(f"the text under {listing(names, 8)}" if names else "", "Workers see it as background.")


def _joined_to_previous(document: Outline, sections: dict[str, Section], numbers: Numbers) -> set[str]:
    """The tasks that their author lets run beside the task before them."""
    sets = list(stated_order.side_by_side(_lines_about(document, sections.values()), numbers))
    tagged: dict[Heading | None, list[str]] = {}
    for id, one in sections.items():
        lines = [line for _, line in document.prose(one.start, one.end)]
        sets += numbers.neighbours([id], stated_order.beside(lines, numbers, one.phase_number))
        in_parallel_phase = one.phase and stated_order.is_tagged_parallel(one.phase.text)
        if in_parallel_phase or stated_order.is_tagged_parallel(lines[0] if lines else "", lines):
            tagged.setdefault(one.phase, []).append(id)
    joined = set()
    for ids in (*sets, *tagged.values()):
        places = {numbers.places[id] for id in ids if id in sections}
        # Leave for two phases to run side by side says nothing of the steps inside each.
        if len({sections[id].phase for id in ids if id in sections}) == 1:
            joined |= {numbers.ids[place] for place in places if place - 1 in places}
    return joined


def _labels(document: Outline, sections: Iterable[Section]) -> set[str]:
    """The words before the numbers of the sections and their phases. A bare number gives an empty one."""
    titles = (text for one in sections for text in (document.lines[one.start], one.phase and one.phase.text))
    return {opening.label for title in titles if title and (opening := numbered(title))}


def _lines_about(document: Outline, sections: Iterable[Section]) -> list[str]:
    """The lines that may speak of the sections. In a plan of waves, "Phase 2" is not "Wave 2"."""
    labels = _labels(document, sections)
    lines = [line for _, line in document.prose()]
    if labels and all(re.fullmatch(PHASE_WORDS, label) for label in labels):
        return [line for line in lines if any(label in line.lower() for label in labels)]
    return lines
