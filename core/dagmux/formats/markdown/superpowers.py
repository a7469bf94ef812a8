"""A superpowers plan: `### Task 1` with its `Files:`, and steps that are boxes or, earlier, bold lines."""

import re
from pathlib import Path

from dagmux.base.files import read_text
from dagmux.formats.markdown.numbering import TASK_WORDS, numbered
from dagmux.formats.markdown.outline import Outline, outline
from dagmux.formats.markdown.sections import Section, by_id, mark_section, plan_of, run_name
from dagmux.formats.markdown.step_finder import labelled_headings, labelled_lines
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.plan.model import Plan

_HEADER = re.compile(r"superpowers:[a-z-]+")
_FILES = re.compile(r"^\*\*Files:\*\*", re.MULTILINE)
_STEP = re.compile(r"^(?:- \[.\] )?\*\*Step \d", re.MULTILINE)


def recognise(source: Source) -> Fit:
    text = source.text
    is_signed = _HEADER.search(text[:2000]) or source.is_under("superpowers")
    if not is_signed and not (_FILES.search(text) and _STEP.search(text)):
        return Fit.NO
    document = outline(text, source.path, as_meant=True)
    openings = (numbered(document.lines[one.start]) for one in _sections(document).values())
    return certain_if(any(opening and re.fullmatch(TASK_WORDS, opening.label) for opening in openings))


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    document = outline(read_text(path), path, as_meant=True)
    design = path.with_name(f"{re.sub(r'-(?:implementation|impl|plan)+$', '', path.stem)}-design.md")
    companions = [design, path.parent.parent / "specs" / design.name]
    name = run_name(path.stem)
    return plan_of(document, _sections(document), "superpowers", path, root, name=name, companions=companions)


def mark(text: str, key: str, path: Path) -> str:
    document = outline(text, path, as_meant=True)
    return mark_section(text, document, _sections(document), key)


def _sections(document: Outline) -> dict[str, Section]:
    return by_id(document, labelled_headings(document) or labelled_lines(document, task_boxes=True))
