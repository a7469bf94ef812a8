"""A Cursor plan: `todos` in the frontmatter, alone or in `phases`; earlier, boxes under "To-dos"."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.base.files import read_text
from dagmux.base.text import one_line
from dagmux.formats.markdown.cautions import closed_plan, for_a_person
from dagmux.formats.markdown.outline import Item, left_out_boxes, outline, tick
from dagmux.formats.markdown.sections import run_name
from dagmux.formats.shared.documents import Documents, shortened
from dagmux.formats.shared.frontmatter import frontmatter, texts
from dagmux.formats.shared.line_edit import Lines, with_value
from dagmux.formats.shared.notes import unknown_status_notes
from dagmux.formats.shared.paths import declared, ledger
from dagmux.formats.shared.prompts import REST_OF_PLAN, only_this, prompt, red_test_advice, section
from dagmux.formats.shared.sequence import Step, in_sequence
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.status import Status, reason_to_skip, status_of
from dagmux.formats.shared.tasks import distinct, id_from_words, may_change_nothing, within_limit
from dagmux.plan.model import RESERVED_IDS, Origin, Plan, Task

_TODOS = re.compile(r"^\s*todos\s*:", re.MULTILINE)
_BODY = re.compile(r"^---[ \t]*\n.*?^---[ \t]*$", re.MULTILINE | re.DOTALL)


class _Todo(NamedTuple):
    written_id: str
    content: str
    written_status: str
    phase: str = ""
    deps: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    box: Item | None = None

    @property
    def status(self) -> Status:
        return status_of(self.written_status)


def recognise(source: Source) -> Fit:
    is_cursors = source.path.name.endswith(".plan.md") or source.is_under(".cursor")
    has_frontmatter = "---" in source.text[:500] and _TODOS.search(source.text)
    return certain_if((is_cursors or has_frontmatter) and _todos(source.text, source.path))


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    text = read_text(path)
    keys = frontmatter(text, path) or {}
    todos = _todos(text, path)
    ids = {todo.written_id: id for id, todo in reversed(todos.items())}
    documents = Documents(path, root, len(todos))
    overview = "".join(texts(keys.get("overview"))[:1])
    body = prompt(overview, _BODY.sub("", text, count=1) if keys else text)
    listed = [f"{id}: {one_line(todo.content)}" for id, todo in list(todos.items())[:100]]
    background = prompt(
        section(REST_OF_PLAN, shortened(body, 2 * documents.room)),
        section("All of the plan's todos", listed),
        documents.named_in(body),
    )
    steps = []
    for id, todo in todos.items():
        task = Task(
            id=id,
            title=one_line(todo.content, 80),
            prompt=prompt(
                todo.content,
                f"It is a part of: {todo.phase}" if todo.phase else "",
                red_test_advice(todo.content),
                "" if todo.status == "done" else background,
                only_this(path),
            ),
            deps=tuple(ids[one] for one in todo.deps if ids.get(one, id) != id),
            external=tuple(one for one in todo.deps if one not in ids),
            files=declared(todo.files, root),
            allow_empty=may_change_nothing(todo.content),
            done=todo.status == "done",
            skip=reason_to_skip(todo.status),
            origin=Origin("cursor", str(path), id),
        )
        steps.append(Step(task, todo.status == "started", todo.phase, states_deps=bool(task.deps)))
    tasks, findings = in_sequence(steps, path)
    taken = {todo.box.line for todo in todos.values() if todo.box}
    document = outline(text, path, as_meant=True)
    loose = (item for item in document.items if item.line not in taken)
    return Plan(
        name=run_name(path.stem),
        source=str(path),
        format="cursor",
        tasks=tasks,
        goal=overview or "".join(texts(keys.get("name"))[:1]),
        protected=ledger(path, root),
        findings=(
            *left_out_boxes(loose, "Workers see them as background."),
            *unknown_status_notes({id: todo.written_status for id, todo in todos.items()}),
            *closed_plan(document, len(document.lines), tasks, path),
            *for_a_person(tasks),
            *findings,
        ),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the todo `key` completed."""
    todo = _todos(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), path)[key]
    if todo.status == "done":
        return text
    if todo.box:
        return tick(text, [todo.box.line])
    field, value = ("id", todo.written_id) if todo.written_id else ("content", todo.content)
    own = re.compile(rf"""[\s{{-]*+(?:.*, *)?{field}:\s*["']?{re.escape(value)}["']?\s*(?:[,}}#].*)?""")
    lines = Lines(text)
    end = next((n for n, line in enumerate(lines) if n and line.strip() == "---"), len(lines))
    places = [number for number in range(end) if own.fullmatch(lines[number])]
    if not places:
        raise KeyError(key)
    for number in places:
        _complete(lines, number, field)
    return lines.text()


def _complete(lines: Lines, number: int, field: str) -> None:
    """Sets the status of the todo that has `field` on line `number`."""
    if re.match(r"\s*-\s*\{", lines[number]):
        marked = with_value(lines[number], "status", "completed")
        lines[number] = marked if marked != lines[number] else marked.replace("{", "{status: completed, ", 1)
        return
    column = lines[number].index(f"{field}:")
    start = next((n for n in range(number, 0, -1) if "-" in lines[n][:column]), number)
    end = next((n for n in range(start + 1, len(lines)) if lines[n][:column].strip()), len(lines))
    for own in range(start, end):
        if re.match(r"status\s*:", lines[own][column:]):
            lines[own] = with_value(lines[own], "status", "completed")
            return
    lines.add_below(number, f"{' ' * column}status: completed")


def _todos(text: str, path: Path) -> dict[str, _Todo]:
    keys = (frontmatter(text, path) if _TODOS.search(text) else None) or {}
    found: dict[object, _Todo] = {}
    phases = [one for one in _list(keys.get("phases")) if isinstance(one, dict)]
    groups = [("".join(texts(one.get("name"))[:1]), _list(one.get("todos"))) for one in phases]
    groups.append(("", _list(keys.get("todos"))))
    within_limit(sum(len(entries) for _, entries in groups), path)
    for phase, entries in groups:
        known = set(found)
        for todo in _from_entries(entries, phase):
            # A plan with phases may list the same todos again at its top.
            if phase or todo.written_id not in known:
                found[len(found) if todo.written_id in found or not todo.written_id else todo.written_id] = (
                    todo
                )
    todos = list(found.values()) or list(_from_boxes(text, path))
    ids = (todo.written_id if _is_usable(todo.written_id) else id_from_words(todo.content) for todo in todos)
    return dict(zip(distinct(ids), todos, strict=True))


def _is_usable(id: str) -> bool:
    return bool(id) and id == one_line(id, 90) and id not in RESERVED_IDS


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _from_entries(entries: list[Any], phase: str) -> Iterator[_Todo]:
    for entry in entries:
        keys = entry if isinstance(entry, dict) else {"content": entry}
        id, status = ("".join(texts(keys.get(name))[:1]) for name in ("id", "status"))
        content = "".join(texts(keys.get("content") or keys.get("title") or keys.get("description"))[:1])
        deps = texts(keys.get("dependencies") or keys.get("depends_on") or keys.get("dependsOn"))
        if content or id:
            files = tuple(texts(keys.get("files")))
            yield _Todo(id, content or id, status, phase, tuple(deps), files)


def _from_boxes(text: str, path: Path) -> Iterator[_Todo]:
    for item in outline(text, path, as_meant=True).items:
        if item.text and re.fullmatch(r"(?i)to-?dos", item.heading.text):
            status = "done" if item.done else "cancelled" if item.is_struck else "open"
            yield _Todo("", item.full_text, status, box=item)
