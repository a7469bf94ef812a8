"""An OpenSpec change's `tasks.md`: sections such as `## 1. Setup`, with boxes such as `- [ ] 1.1 ...`."""

from pathlib import Path

from dagmux.base.files import read_text
from dagmux.formats.markdown.numbering import numbered
from dagmux.formats.markdown.outline import Heading, Outline, outline
from dagmux.formats.markdown.sections import (
    Section,
    by_id,
    heading_ends,
    item_section,
    mark_section,
    plan_of,
    run_name,
)
from dagmux.formats.shared.places import glob
from dagmux.formats.shared.source import Fit, Source
from dagmux.plan.model import Plan


def recognise(source: Source) -> Fit:
    if not source.has_boxes or source.is_under(".kiro"):
        return Fit.NO
    is_change = source.is_under("openspec") or source.path.with_name("proposal.md").exists()
    if is_change and source.path.name == "tasks.md":
        return Fit.CERTAIN
    document = outline(source.text, source.path, as_meant=True)
    outer = [item for item in document.items if not item.parent]
    for item in outer:
        own, above = numbered(item.text), numbered(item.heading.text)
        if not (own and above and above.rank == "bare" and own.number.startswith(f"{above.number}.")):
            return Fit.NO
    return Fit.LIKELY if outer and "_Requirements" not in source.text else Fit.NO


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    document = outline(read_text(path), path, as_meant=True)
    companions = glob(path.parent, "proposal.md", "specs/*/spec.md", "specs/*/*/spec.md", "design.md")
    name = run_name(path.parent.name if path.stem == "tasks" else path.stem)
    return plan_of(document, _sections(document), "openspec", path, root, name=name, companions=companions)


def mark(text: str, key: str, path: Path) -> str:
    document = outline(text, path, as_meant=True)
    return mark_section(text, document, _sections(document), key)


def _sections(document: Outline) -> dict[str, Section]:
    """The numbered sections; without any, the headings above boxes; without those, the boxes themselves.

    OpenSpec counts every box as work, so a heading without a number that holds boxes is a task too.
    """
    ends = heading_ends(document)
    holders = dict.fromkeys(item.heading for item in document.items)
    chosen: dict[Heading, None] = {}
    for holder in holders:
        above = [one for one in holder.trail if one in chosen or (one.level > 1 and numbered(one.text))]
        chosen[above[0] if above else holder] = None
    is_divided = len(chosen) > 1 or any(numbered(heading.text) for heading in chosen)
    if not is_divided:
        outer = [item for item in document.items if not item.parent and item.text]
        parts = [(item.line, item.text) for item in outer]
    else:
        parts = [(max(heading.line, 0), heading.text) for heading in chosen]
    sections = []
    for place, (line, text) in enumerate(parts):
        opening = numbered(text)
        number, title = (opening.number, opening.title) if opening else (str(place + 1), text)
        sections.append(item_section(document, line, number, title))
    if is_divided:
        # The title may hold boxes itself, and then ends where the next section begins.
        starts = [*(one.start for one in sections[1:]), len(document.lines)]
        for one, heading, start in zip(sections, chosen, starts, strict=True):
            one.end = min(ends[heading], start)
    return by_id(document, sections)
