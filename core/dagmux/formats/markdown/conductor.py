"""A Conductor track's `plan.md`: boxes such as `- [ ] Task: ...` under phases, with sub-tasks beneath."""

import re
from pathlib import Path

from dagmux.base.files import read_text
from dagmux.base.text import listing
from dagmux.errors import Invalid
from dagmux.formats.markdown.file_lists import listed_files
from dagmux.formats.markdown.numbering import numbered
from dagmux.formats.markdown.outline import Item, Outline, context, left_out_boxes, outline, tick
from dagmux.formats.markdown.sections import item_section, run_name, title_of
from dagmux.formats.markdown.stated_order import is_tagged_parallel
from dagmux.formats.markdown.step_finder import is_criterion
from dagmux.formats.shared.documents import Documents
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import only_this, prompt, red_test_advice, section
from dagmux.formats.shared.sequence import Step, in_sequence
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import distinct, id_from_words, may_change_nothing
from dagmux.plan.model import Origin, Plan, Task

_TASK = re.compile(r"[*_]*+(?:[0-9a-f]{7} )?Task(?: [\w.]{1,8})?[*_]*+ ?[:：][\s*_]*+", re.IGNORECASE)
_SUB_TASK = re.compile(r"\W*+sub-?task\b", re.IGNORECASE)
_COMMIT = re.compile(r"\s[\[(`]*+(?:(?:commit|checkpoint):? )?(?=[a-f]*\d)[0-9a-f]{7,40}[\])`]*+\s*$")
_MANUAL = re.compile(r"Conductor\W+User Manual Verification", re.IGNORECASE)
_MANUAL_RULES = (
    "This is the checkpoint of a phase. Run the project's tests and mend what fails. Then put the steps by "
    "which a person can verify the phase in your summary, and report done: the operator's review is that "
    "verification. Make no checkpoint commit and no git note."
)


def recognise(source: Source) -> Fit:
    if not source.has_boxes:
        return Fit.NO
    if _is_registry(source.path, source.text):
        return Fit.CERTAIN
    document = outline(source.text, source.path, as_meant=True)
    labelled = [item for item in document.items if _TASK.match(item.text)]
    in_track = source.is_under("conductor") and source.path.name == "plan.md"
    if labelled and (in_track or _MANUAL.search(source.text)):
        return Fit.CERTAIN
    openings = (numbered(heading.text) for heading in document.headings)
    if in_track and not any(opening and opening.rank != "phase" for opening in openings):
        return certain_if(_entries(document))  # Agents often leave out the label `Task:`.
    is_phased = labelled and all(_phase(item) for item in labelled) and "Task:" in source.text
    return Fit.LIKELY if is_phased else Fit.NO


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    text = read_text(path)
    if _is_registry(path, text):
        plans = [str(plan) for plan in sorted(path.parent.glob("tracks/*/plan.md"))]
        hint = f"Name a track's plan: {listing(plans)}." if plans else "Name a track's `plan.md`."
        raise Invalid(f"{path}: lists Conductor's tracks, and is no plan itself", hint)
    document = outline(text, path, as_meant=True)
    entries = _entries(document)
    documents = Documents(path, root, len(entries), [path.with_name("spec.md")])
    steps: list[Step] = []
    was_tagged = False
    for id, boxes in entries.items():
        item = boxes[0]
        end = item_section(document, boxes[-1].line, "", "").end
        end = max(end, item_section(document, item.line, "", "").end)
        own = "\n".join(document.lines[item.line : end])
        title, is_manual = _words(item), bool(_MANUAL.search(item.text))
        files = listed_files((line for _, line in document.prose(item.line, end)), root)
        task = Task(
            id=id,
            title=title_of(title),
            prompt=prompt(
                own,
                _MANUAL_RULES if is_manual else red_test_advice(title),
                section("Where it stands in the plan", context(item.heading)),
                "" if item.done else documents.named_in(own, files),
                only_this(path),
            ),
            files=files,
            checkpoint=is_manual,
            allow_empty=is_manual or may_change_nothing(title),
            done=item.done,
            skip="cancelled" if item.mark == "-" or (title.startswith("~~") and not item.done) else "",
            origin=Origin("conductor", str(path), id),
        )
        started = item.mark in ("~", "/") or any(box.done for box in boxes)
        tagged = not is_manual and is_tagged_parallel(f"{item.text} {item.heading.text}")
        together = tagged and was_tagged and steps[-1].phase is item.heading
        steps.append(Step(task, started, item.heading, with_previous=together))
        was_tagged = tagged
    tasks, findings = in_sequence(steps, path)
    taken = {box for boxes in entries.values() for one in boxes for box in (one, *one.parents)}
    return Plan(
        name=run_name(path.parent.name if path.stem == "plan" else path.stem),
        source=str(path),
        format="conductor",
        tasks=tasks,
        goal=document.title,
        protected=ledger(path, root),
        findings=(*left_out_boxes(item for item in document.items if item not in taken), *findings),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the task `key` and its sub-tasks ticked."""
    boxes = _entries(outline(text, path, as_meant=True))[key]
    if boxes[0].done:
        return text
    return tick(text, [box.line for box in boxes if box is boxes[0] or not (box.done or box.mark == "-")])


def _is_registry(path: Path, text: str) -> bool:
    return path.name == "tracks.md" and "Track:" in text


def _phase(item: Item) -> str:
    """The number of the phase that `item` stands in, if any."""
    openings = (numbered(heading.text) for heading in reversed(item.heading.trail))
    return next((opening.number for opening in openings if opening and opening.rank == "phase"), "")


def _words(item: Item) -> str:
    """An item's text without its label, and without the commit that Conductor appends."""
    label = _TASK.match(item.text)
    return _COMMIT.sub("", item.text[label.end() if label else 0 :][:2000])


def _entries(document: Outline) -> dict[str, list[Item]]:
    """Each task's box, followed by its sub-tasks. Beside labelled tasks, a box without a label is one too."""
    labelled = {item for item in document.items if _TASK.match(item.text)}
    around = {parent for item in labelled for parent in item.parents} - labelled
    headings = {item.heading for item in labelled}
    entries: list[list[Item]] = []
    for item in document.items:
        last = entries[-1][0] if entries else None
        if last and (last in item.parents or (_SUB_TASK.match(item.text) and last.heading is item.heading)):
            entries[-1].append(item)
        elif item.text and item not in around:
            is_work = item.heading in headings or ((_phase(item) or not labelled) and not _is_check(item))
            if is_work:
                entries.append([item])
    return dict(zip(distinct(_id(boxes[0]) for boxes in entries), entries, strict=True))


def _is_check(item: Item) -> bool:
    return is_criterion(item.heading) and not numbered(item.heading.text)


def _id(item: Item) -> str:
    if _MANUAL.search(item.text):
        return f"verify-phase-{_phase(item)}".rstrip("-")
    return id_from_words(_words(item))
