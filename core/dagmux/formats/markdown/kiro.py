"""Kiro's `tasks.md`, and cc-sdd's variant of it: checkboxes numbered `1.` and `1.1`."""

import re
from pathlib import Path

from dagmux.base.files import read_text
from dagmux.formats.markdown.kiro_order import by_file, by_waves, ordered, read_waves
from dagmux.formats.markdown.outline import Item, Outline, context, left_out_boxes, outline, tick
from dagmux.formats.markdown.specs import (
    Spans,
    background,
    only_checks,
    repeat_notes,
    spec_name,
    territory,
    title_of,
)
from dagmux.formats.shared.notes import note, outside_notes
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import as_group, distinct
from dagmux.plan.model import Finding, Origin, Plan, Task

_NUMBER = r"\d{1,6}(?:\.\d{1,6}){0,9}"
_OPENING = re.compile(
    rf"(?P<star>\\?\*(?!\*))?\s*+(?:\*\*)?(?P<number>{_NUMBER})\\?[.)]?(?P<late>\\?\*(?!\*))?(?:\*\*)?\s"
)
_DEPENDS = re.compile(r"(?:_|\*\*|^\W*)Depends(?: on)?\**:([^_\n]*)", re.IGNORECASE | re.MULTILINE)
_SPAN = re.compile(rf"({_NUMBER})(?: ?[-–] ?({_NUMBER}))?")
_DOCUMENTS = ("requirements.md", "design.md")
_UNREADABLE_GRAPH = Finding(
    "warning",
    "unreadable_graph",
    (),
    "The JSON block of `waves` cannot be read, so tasks run in the file's order. "
    'Write it as {"waves": [{"tasks": ["1.1", "2.1"]}]}.',
)


def recognise(source: Source) -> Fit:
    """Whether the file is numbered throughout, or in part and with Kiro's other marks."""
    document = outline(source.text, source.path)
    numbered = [item for item in document.items if _OPENING.match(item.text)]
    if ".kiro" in source.path.resolve().parts or any("_Requirements" in item.full_text for item in numbered):
        return certain_if(numbered)
    outer = [item for item in document.items if not item.parent]
    return certain_if(numbered and all(re.match(r"\W*\d+\\?\.", item.text) for item in outer))


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    text = read_text(path)
    document = outline(text, path)
    entries = _entries(document)
    texts = _texts(document, entries)
    parents = _parents(entries)
    groups = {parent for trail in parents.values() for parent in trail}
    closing = background(path, root, _DOCUMENTS)
    spans = Spans(entries)
    tasks = {}
    for id, (item, opening) in entries.items():
        named = [one for owner in (*parents[id], id) for one in _dependencies(texts[owner], spans)]
        title = title_of(item.text[opening.end() :].replace("(P)", ""))
        task = Task(
            id=id,
            title=title,
            prompt=prompt(
                texts[id],
                section("It is a part of", "\n\n".join(texts[parent] for parent in parents[id])),
                section("Where it stands in the plan", context(item.heading)),
                closing,
            ),
            deps=tuple(
                one for one in dict.fromkeys(named) if one in entries and one not in (id, *parents[id])
            ),
            external=tuple(one for one in dict.fromkeys(named) if one not in entries),
            files=territory(re.sub(r"(?m)_\s*$", "", texts[id]), path, root),
            allow_empty=only_checks(title),
            done=item.done,
            origin=Origin("kiro", str(path), id),
        )
        tasks[id] = as_group(task) if id in groups else task

    starred = {id for id, (_, opening) in entries.items() if opening["star"] or opening["late"]}
    optional = [id for id in entries if starred.intersection((id, *parents[id]))]
    parallel = {id for id, (item, _) in entries.items() if "(P)" in item.text}
    work, waves = [task for id, task in tasks.items() if id not in groups], read_waves(text)
    steps = by_waves(work, parents, waves) if waves else list(by_file(work, parents, parallel))
    linked = ordered(tasks, steps, parents, set(optional), path)
    numbered = {item for item, _ in entries.values()}
    message = "Optional, so nothing waits for them: {}. `dagmux skip` drops one."
    return Plan(
        name=spec_name(path),
        source=str(path),
        format="kiro",
        tasks=tuple(linked),
        protected=ledger(path, root),
        findings=(
            *([_UNREADABLE_GRAPH] if waves is None else []),
            *left_out_boxes(item for item in document.items if numbered.isdisjoint([item, *item.parents])),
            *note("optional", [id for id in optional if not tasks[id].done], message),
            *repeat_notes(linked, [opening["number"] for _, opening in entries.values()]),
            *outside_notes(linked),
        ),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the task `key` ticked."""
    item, _ = _entries(outline(text, path))[key]
    return text if item.done else tick(text, [item.line])


_Entries = dict[str, tuple[Item, re.Match[str]]]


def _entries(document: Outline) -> _Entries:
    found = [(item, opening) for item in document.items if (opening := _OPENING.match(item.text))]
    return dict(zip(distinct(opening["number"] for _, opening in found), found, strict=True))


def _texts(document: Outline, entries: _Entries) -> dict[str, str]:
    """Each task's own words, with the unnumbered boxes beneath it as its steps."""
    ids = {item: id for id, (item, _) in entries.items()}
    lines = {id: [item.full_text.lstrip("\\* ")] for item, id in ids.items()}
    for item in document.items:
        if item not in ids and (owners := [ids[parent] for parent in item.parents if parent in ids]):
            lines[owners[-1]].append(f"- {item.full_text}")
    return {id: "\n".join(text) for id, text in lines.items()}


def _parents(entries: _Entries) -> dict[str, list[str]]:
    """For each task, the groups that it is in. Numbers decide, since many files indent nothing."""
    latest: dict[str, str] = {}
    parents: dict[str, list[str]] = {}
    for id, (_, opening) in entries.items():
        parent = latest.get(opening["number"].rpartition(".")[0])
        parents[id] = [*parents[parent], parent] if parent else []
        latest[opening["number"]] = id
    return parents


def _dependencies(text: str, spans: Spans) -> list[str]:
    return [
        id for line in _DEPENDS.findall(text) for span in _SPAN.findall(line) for id in spans.between(*span)
    ]
