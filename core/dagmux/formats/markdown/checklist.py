"""Any Markdown file with `- [ ]` items."""

import re
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.files import read_text
from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.formats.markdown.cautions import closed_plan, for_a_person
from dagmux.formats.markdown.outline import Item, Outline, context, outline, tick
from dagmux.formats.shared import paths
from dagmux.formats.shared.notes import aside_notes
from dagmux.formats.shared.order import Order
from dagmux.formats.shared.places import glob, holds
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.source import Fit, Source
from dagmux.formats.shared.tasks import distinct, id_from_words
from dagmux.plan.model import Origin, Plan, Task

_NAMES = re.compile(r"(?:.*[-_.])?(?:todo|tasks|plan|checklist|backlog|roadmap)\.md", re.IGNORECASE)
_OPEN_BOX = re.compile(rb"^[ \t]*(?:[-*+]|\d+[.)]) +\[ \]", re.MULTILINE)


def recognise(source: Source) -> Fit:
    return Fit.LIKELY if source.has_boxes else Fit.NO


def find(root: Path) -> list[Path]:
    notes = [path for path in glob(root, "*.md", "docs/*.md") if _NAMES.fullmatch(path.name)]
    return [path for path in notes if holds(path, _OPEN_BOX)]


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    text = read_text(path)
    document = outline(text, path)
    tasks = {item: _task(id, item, path, root) for id, item in _by_id(document).items()}
    if not tasks:
        raise Invalid(
            f"{path}: holds no checklist item outside code blocks", "Write one as `- [ ] What to do`."
        )
    order = Order(path)
    # An item is finished after those beneath it, so it comes after them in a file's queue too.
    order.in_turn(tasks[item] for item in _children_first(list(tasks)))
    for item, task in tasks.items():
        if item.parent in tasks and not task.done:
            order.wait(tasks[item.parent], [task])
            tasks[item.parent] = replace(tasks[item.parent], allow_empty=True)
    linked = order.applied(list(tasks.values()))
    return Plan(
        name=path.stem.lower(),
        source=str(path),
        format="checklist",
        tasks=tuple(linked),
        goal=document.title,
        findings=(
            *aside_notes(linked),
            *closed_plan(outline(text, path, as_meant=True), document.items[0].line, linked, path),
            *for_a_person(linked),
        ),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the item `key` ticked."""
    item = _by_id(outline(text, path))[key]
    return text if item.done else tick(text, [item.line])


def _by_id(document: Outline) -> dict[str, Item]:
    items = [item for item in document.items if item.text]
    return dict(zip(distinct(id_from_words(item.text) for item in items), items, strict=True))


def _task(id: str, item: Item, path: Path, root: Path | None) -> Task:
    larger = [parent.full_text for parent in item.parents]
    struck = item.is_struck or item.mark == "~"
    return Task(
        id=id,
        title=one_line(item.text, 80),
        prompt=prompt(
            item.full_text,
            section("It is a part of", larger),
            section("Where it stands in the list", context(item.heading)),
            hands_off(path),
        ),
        files=paths.mentioned(item.full_text, root),
        done=item.done,
        skip="struck out" if struck and not item.done else "",
        origin=Origin("checklist", str(path), id),
    )


def _children_first(items: list[Item]) -> list[Item]:
    ends = {owner: item.line for item in items for owner in (*item.parents, item)}
    return sorted(items, key=lambda item: (ends[item], -item.line))
