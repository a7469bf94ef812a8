"""The plain Markdown of an agent's plan mode: numbered steps or phases, among background and criteria."""

import re
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.files import read_text
from dagmux.base.text import one_line
from dagmux.formats.markdown.outline import Item, Outline, outline
from dagmux.formats.markdown.sections import Section, by_id, mark_section, plan_of, run_name
from dagmux.formats.markdown.step_finder import (
    doubtful_heading,
    find_steps,
    is_criterion,
    is_work,
    unassigned_work,
)
from dagmux.formats.shared.source import Fit, Source
from dagmux.plan.model import Finding, Plan

_WHOLE = "plan"
"""The id of the one task that a document without numbered steps becomes."""


def recognise(source: Source) -> Fit:
    document = outline(source.text, source.path, as_meant=True)
    found = find_steps(document)
    sections = by_id(document, found.sections).values()
    inside = {box for one in sections for box in one.boxes}
    loose = [item for item in document.items if item not in inside and not is_criterion(item.heading)]
    if not sections:
        return _fit_beside_boxes(document, source) if loose else _fit_as_one_task(document, source)
    # `1. [ ] ...` is a checklist's item too, and a long checklist may hold a short procedure.
    is_list_of_boxes = all(one.boxes and one.boxes[0].line == one.start for one in sections) and all(
        document.lines[one.start].lstrip()[:1].isdigit() for one in sections
    )
    is_todo_list = bool(re.search(r"(?i)todo|checklist|backlog", source.path.stem))
    outnumbered = len(loose) > 2 * len(inside) and (bool(inside) or is_todo_list or not found.explicit)
    has_headings = all(document.lines[one.start].startswith("#") for one in sections)
    has_own_list = not has_headings and sum(_is_listed_work(item) for item in loose) >= len(sections)
    if is_list_of_boxes or outnumbered or has_own_list:
        return Fit.POSSIBLE
    if found.explicit and not inside and not loose:
        return Fit.CERTAIN  # Any boxes are criteria, so the file is no checklist.
    has_criteria = _is_named_plan(source) and any(map(is_criterion, document.headings))
    return Fit.LIKELY if found.explicit or document.items or has_criteria else Fit.POSSIBLE


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    document = outline(read_text(path), path, as_meant=True)
    # A Conductor track or an OpenSpec change whose plan has left its tool's form still has its documents.
    beside = (path.with_name("spec.md"), path.with_name("proposal.md"))
    companions = beside if path.name in ("plan.md", "tasks.md") else ()
    name = run_name(path.stem)
    sections = _sections(document)
    plan = plan_of(document, sections, "steps", path, root, name=name, companions=companions)
    if all(task.done for task in plan.tasks):
        return plan
    unassigned = [
        Finding(
            "warning",
            "unassigned_work",
            (),
            f'{path}:{heading.line + 1}: No task does what "{one_line(heading.text, 40)}" describes. '
            "If that is work, number it like the steps.",
        )
        for heading in unassigned_work(document, list(sections.values()))
    ]
    doubts = _doubts(document, sections, path)
    return replace(plan, findings=(*doubts, *plan.findings, *unassigned))


def mark(text: str, key: str, path: Path) -> str:
    document = outline(text, path, as_meant=True)
    return mark_section(text, document, _sections(document), key)


def _sections(document: Outline) -> dict[str, Section]:
    sections = find_steps(document).sections
    if not sections and any(map(str.strip, document.lines)):
        sections = [Section(_WHOLE, document.title or "The whole plan", 0, len(document.lines))]
    return by_id(document, sections)


def _doubts(document: Outline, sections: dict[str, Section], path: Path) -> list[Finding]:
    heading = doubtful_heading(document, next(iter(sections.values()))) if len(sections) > 1 else None
    if not heading:
        return []
    message = (
        f'{path}:{heading.line + 1}: The numbered items under "{one_line(heading.text, 40)}" became the '
        "tasks, but they may only describe the result. If so, give the work headings such as `## Step 1`. "
        "`--format steps` confirms this reading."
    )
    return [Finding("warning", "other_reading", (), message)]


def _fit_as_one_task(document: Outline, source: Source) -> Fit:
    """A plan without numbered steps is one task, and the boxes under its "Verification" are its criteria."""
    described = [h for h in document.headings if not is_criterion(h) and any(map(str.strip, h.body))]
    if document.items:
        return Fit.LIKELY if sum(heading.level > 1 for heading in described) > 1 else Fit.NO
    return Fit.POSSIBLE if _is_named_plan(source) and len(described) > 1 else Fit.NO


def _fit_beside_boxes(document: Outline, source: Source) -> Fit:
    """A design that is mostly prose may be one task, though it holds a list of boxes."""
    with_boxes = {item.heading for item in document.items}
    prose = [h for h in document.headings if h not in with_boxes and any(map(str.strip, h.body))]
    return Fit.POSSIBLE if _is_named_plan(source) and len(prose) > 3 * len(with_boxes) else Fit.NO


def _is_named_plan(source: Source) -> bool:
    return source.is_under("plans") or "plan" in source.path.stem.lower()


def _is_listed_work(item: Item) -> bool:
    """Whether a box stands right under the title, or under a heading such as "Tasks"."""
    return item.heading.level < 2 or is_work(item.heading, item.heading.trail[1])
