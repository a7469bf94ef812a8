"""Backlog.md: a folder with one Markdown file for each task, whose frontmatter holds its id and status."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.files import read_text
from dagmux.base.text import listing, one_line
from dagmux.errors import Invalid
from dagmux.formats.markdown.file_lists import listed_files
from dagmux.formats.shared import paths
from dagmux.formats.shared.documents import Documents
from dagmux.formats.shared.frontmatter import frontmatter, texts
from dagmux.formats.shared.hierarchy import with_hierarchy
from dagmux.formats.shared.line_edit import Lines, with_value
from dagmux.formats.shared.notes import (
    aside_notes,
    left_out,
    outside_notes,
    started_notes,
    unknown_status_notes,
)
from dagmux.formats.shared.places import glob, holds
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.status import Status, reason_to_skip, status_of
from dagmux.formats.shared.tasks import distinct, postpone, within_limit
from dagmux.plan.model import Finding, Origin, Plan, Task

_TASK_FILE = re.compile(
    rb"\A\s*---\s(?=.{0,4000}?^id:)(?=.{0,4000}?^status:)(?=.{0,4000}?^title:)", re.MULTILINE | re.DOTALL
)
_FILE_NAME = re.compile(r"[A-Za-z]+-\d[\d.]*(?: -|-|\.md)")
_FRONTMATTER = re.compile(r"\A\s*---.*?^---[ \t]*$", re.MULTILINE | re.DOTALL)
_SECTION_MARKER = re.compile(r"^<!-- [A-Z_:]+ -->\n?", re.MULTILINE)
_PRIORITIES = {"high": 0, "medium": 1, "low": 3}


class _File(NamedTuple):
    path: Path
    keys: dict[str, Any]
    body: str

    def text(self, key: str) -> str:
        return "".join(texts(self.keys.get(key))[:1])

    @property
    def rank(self) -> tuple[int, list[int]]:
        return _PRIORITIES.get(self.text("priority").lower(), 2), _number(self.text("id"))


def recognise(source: Source) -> Fit:
    if source.syntax == "folder":
        return certain_if(any(_is_task_file(path) for path in _folder(source.path).glob("*.md")))
    return certain_if(_is_task_file(source.path))


def read(path: Path, root: Path | None) -> Plan:
    path = _folder(path.resolve())
    folder = path if path.is_dir() else path.parent
    names = glob(folder, "*.md") if path.is_dir() else [path]
    within_limit(len(names), path)
    parsed = [_parse(name) for name in names if name.is_file()]
    files = sorted((file for file in parsed if file.text("id")), key=lambda file: file.rank)
    if not files:
        raise Invalid(
            f"{path}: holds no Backlog.md task", "A task's file opens with frontmatter that has an `id`."
        )
    by_id = dict(zip(distinct(file.text("id") for file in files), files, strict=True))
    ids = {_key(file.text("id")): id for id, file in reversed(by_id.items())}
    done_word = _done_word(folder)
    statuses = {id: _status(file.text("status"), done_word) for id, file in by_id.items()}
    finished = {_key(name.name) for name in glob(folder.parent, "completed/*.md")}
    if not path.is_dir():
        finished |= _finished_siblings(files[0], done_word)
    children: dict[str, list[str]] = {}
    tasks = []
    for id, file in by_id.items():
        parent = ids.get(_key(file.text("parent_task_id") or file.text("parent")))
        if parent and parent != id:
            children.setdefault(parent, []).append(id)
        named = [one for one in texts(file.keys.get("dependencies")) if ids.get(_key(one)) != id]
        task = _task(id, file, statuses[id], by_id[parent] if parent else None, root, len(files))
        deps = tuple(dict.fromkeys(ids[_key(one)] for one in named if _key(one) in ids))
        external = tuple(one for one in named if _key(one) not in ids and _key(one) not in finished)
        tasks.append(replace(task, deps=deps, external=external))
    tasks = [replace(task, allow_empty=task.id in children) for task in with_hierarchy(tasks, children, path)]
    tasks = postpone(tasks, [task.id for task in tasks if task.skip == "deferred"])
    others = [file.path.name for file in parsed if not file.text("id") and file.path.stem.lower() != "readme"]
    return Plan(
        name="backlog" if path.is_dir() else tasks[0].id.lower(),
        source=str(path),
        format="backlog",
        tasks=tuple(tasks),
        findings=(
            *(_left_out(folder, others) if path.is_dir() else ()),
            *unknown_status_notes({id: by_id[id].text("status") for id in by_id if statuses[id] == "open"}),
            *aside_notes(tasks),
            *started_notes([id for id, status in statuses.items() if status == "started"]),
            *outside_notes(tasks),
        ),
    )


def own_files(origin: Origin) -> list[Path]:
    """Backlog.md has its agents keep their notes in the task's file."""
    return [Path(origin.path)]


def mark(text: str, key: str, path: Path) -> str:
    """The task file `text` with the project's last status, which is the one that means finished."""
    keys = frontmatter(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), path) or {}
    done_word = _done_word(path.parent)
    if _status("".join(texts(keys["status"])), done_word) == "done":
        return text
    lines = Lines(text)
    number = next(number for number, line in enumerate(lines) if re.match(r"(?i)\s*status\s*:", line))
    lines[number] = with_value(lines[number], "status", done_word)
    return lines.text()


def _folder(path: Path) -> Path:
    """`backlog` stands for `backlog/tasks`."""
    is_home = path.resolve().name.lstrip(".") == "backlog" or (path / "config.yml").is_file()
    return path / "tasks" if is_home and (path / "tasks").is_dir() else path


def _is_task_file(path: Path) -> bool:
    is_placed = _FILE_NAME.match(path.name) or "backlog" in path.resolve().parent.parent.name
    return holds(path, _TASK_FILE) and bool(is_placed or holds(path, re.compile(rb"\ncreated_date:")))


def _parse(path: Path) -> _File:
    text = read_text(path)
    body = _SECTION_MARKER.sub("", _FRONTMATTER.sub("", text, count=1))
    return _File(path, frontmatter(text, path) or {}, body)


def _number(id: str) -> list[int]:
    number = re.match(r"\D*(\d{1,9}(?:\.\d{1,9})*)", id)
    return [int(part) for part in number[1].split(".")] if number else []


def _key(id: str) -> str:
    """One spelling for `task-7`, `TASK-007` and `7`. A project that changes its prefix keeps its numbers."""
    is_task = _number(id) and not re.match(r"(?i)draft|doc|decision|https?:", id)
    return ".".join(map(str, _number(id))) if is_task else id.lower()


def _done_word(folder: Path) -> str:
    """The project's status that plainly means finished, or else its last that sets no task aside."""
    for config in glob(folder.parent, "config.yml", "config.yaml"):
        keys = frontmatter(f"---\n{read_text(config).removeprefix('---')}\n---\n", config) or {}
        statuses = [word for word in texts(keys.get("statuses")) if re.fullmatch(r"[^\n:#'\"]+", word)]
        statuses = [word for word in statuses if not reason_to_skip(status_of(word))]
        if statuses:
            return next((word for word in statuses if status_of(word) == "done"), statuses[-1])
    return "Done"


def _status(written: str, done_word: str) -> Status:
    return "done" if written.lower() == done_word.lower() else status_of(written)


def _finished_siblings(file: _File, done_word: str) -> set[str]:
    needed = {_key(one) for one in texts(file.keys.get("dependencies"))}
    siblings = (_parse(path) for path in glob(file.path.parent, "*.md") if _key(path.name) in needed)
    return {_key(one.path.name) for one in siblings if _status(one.text("status"), done_word) == "done"}


def _task(id: str, file: _File, status: Status, parent: _File | None, root: Path | None, count: int) -> Task:
    files = paths.declared(texts(file.keys.get("modified_files")), root)
    files = files or listed_files(file.body.split("\n"), root)
    references = [*texts(file.keys.get("references")), *texts(file.keys.get("documentation"))]
    text = prompt(file.text("title"), file.body, section("References", references))
    if status != "done":
        documents = Documents(file.path, root, count)
        larger = section(f"It is a part of: {parent.text('title')}", parent.body[:4000]) if parent else ""
        text = prompt(text, larger, documents.named_in(text, files), hands_off(file.path))
    return Task(
        id=id,
        title=one_line(file.text("title"), 80),
        prompt=text,
        files=files,
        done=status == "done",
        skip=reason_to_skip(status),
        origin=Origin("backlog", str(file.path), id),
    )


def _left_out(folder: Path, others: list[str]) -> list[Finding]:
    parts = [
        f"{counted(count, 'file')} in `{name}`"
        for name in ("drafts", "completed", "archive/tasks")
        if name != folder.name and (count := len(glob(folder.parent, f"{name}/*.md")))
    ]
    if others:
        parts.append(f"{listing([f'`{one_line(name, 60)}`' for name in others])}, without an `id`")
    return left_out("; ".join(parts))
