"""Task Master's `tasks.json`, plain or with tags. A task's subtasks are steps of its one worker."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from dagmux.base.files import read_json
from dagmux.base.text import listing, nearest, one_line
from dagmux.errors import Invalid
from dagmux.formats.shared import json_edit
from dagmux.formats.shared.fields import Id, Text, as_text, items, typed
from dagmux.formats.shared.notes import aside_notes, started_notes
from dagmux.formats.shared.order import Order
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import postpone, within_limit
from dagmux.plan.model import Origin, Plan, Task

_DONE = ("done", "completed")
_PRIORITIES = {"critical": 0, "high": 1, "low": 3}


class _Step(Struct, rename="camel", kw_only=True):
    title: str | None = None
    description: Text = None
    details: Text = None
    test_strategy: Text = None
    status: str | None = None
    dependencies: list[Id] | Id | None = None

    @property
    def state(self) -> str:
        return (self.status or "").strip().lower()


class _Entry(_Step, kw_only=True):
    id: Id
    priority: Id | None = None
    subtasks: list[_Step] | None = None


class _Tag(Struct):
    tasks: list[_Entry]


def recognise(source: Source) -> Fit:
    data = source.data if isinstance(source.data, dict) else {}
    if not isinstance(data.get("tasks"), list):
        return certain_if(any(isinstance(tag, dict) and "tasks" in tag for tag in data.values()))
    keys = {key for task in data["tasks"] if isinstance(task, dict) for key in task}
    own = keys & {"dependencies", "subtasks", "testStrategy", "details", "status"}
    return certain_if(own and "deps" not in keys)


def read(path: Path, root: Path | None, tag: str = "") -> Plan:
    path = path.resolve()
    data = typed(read_json(path), dict[str, Any], path)
    tag = _choose(data, tag, path)
    entries = typed(data[tag] if tag else data, _Tag, f"{path}#{tag}" if tag else path).tasks
    within_limit(len(entries), path)
    entries.sort(key=lambda entry: _PRIORITIES.get(str(entry.priority).lower(), 2))
    tasks = _ordered(entries, [_task(entry, path, tag) for entry in entries], path)
    tasks = postpone(tasks, [task.id for task in tasks if task.skip == "deferred"])
    started = [as_text(entry.id) for entry in entries if entry.state in ("in-progress", "review")]
    usual = tag in ("", "master")
    return Plan(
        name="tasks" if usual else tag,
        source=str(path) if usual else f"{path}#{tag}",
        format="taskmaster",
        tasks=tuple(tasks),
        protected=ledger(path, root),
        findings=(*aside_notes(tasks), *started_notes(started)),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the task `key`, which is `ID` or `TAG#ID`, done."""
    tag, _, id = key.rpartition("#")
    data = json_edit.loads(text)
    place = [tag, "tasks"] if tag else ["tasks"]
    for index, entry in enumerate(typed(data.get(tag) if tag else data, _Tag, path).tasks):
        if as_text(entry.id) == id:
            return text if entry.state in _DONE else json_edit.put(text, [*place, index], "status", "done")
    raise KeyError(key)


def _choose(data: dict[str, Any], wanted: str, path: Path) -> str:
    """The tag to read; empty for a plain file, whose one list is `master`."""
    if isinstance(data.get("tasks"), list) and wanted in ("", "master"):
        return ""
    tags = [name for name, tag in data.items() if isinstance(tag, dict) and "tasks" in tag]
    tag = wanted or (tags[0] if len(tags) == 1 else "master")
    if tag not in tags:
        choice = f"Name one as `{path.name}#TAG`: {listing(tags, 10)}." if tags else "Leave the tag out."
        raise Invalid(f"{path}: has no tag `{tag}`", (wanted and nearest(tag, tags)) or choice)
    return tag


def _task(entry: _Entry, path: Path, tag: str) -> Task:
    id = as_text(entry.id)
    steps = entry.subtasks or []
    # "12.3" is a subtask of task 12.
    deps = [ref.partition(".")[0] for ref in items(entry.dependencies) if not ref.startswith(f"{id}.")]
    return Task(
        id=id,
        title=one_line(entry.title or "", 80),
        prompt=prompt(
            entry.title,
            *_parts(entry),
            section("Subtasks", prompt(*(_step(step) for step in steps if step.state != "cancelled"))),
            hands_off(path),
        ),
        deps=tuple(dict.fromkeys(deps)),
        done=entry.state in _DONE,
        skip=entry.state if entry.state in ("cancelled", "deferred") else "",
        origin=Origin("taskmaster", str(path), f"{tag}#{id}" if tag else id),
    )


def _ordered(entries: list[_Entry], tasks: list[Task], path: Path) -> list[Task]:
    """Makes a task wait for those that its subtasks name. There, a bare number is only a sibling."""
    order, by_id = Order(path), {task.id: task for task in tasks}
    for entry, task in zip(entries, tasks, strict=True):
        named = (ref for step in entry.subtasks or () for ref in items(step.dependencies) if "." in ref)
        order.wait(task, [by_id[id] for ref in named if (id := ref.partition(".")[0]) in by_id])
    return order.applied(tasks)


def _parts(step: _Step) -> list[str]:
    tests = [f"To test it: {text}" for text in items(step.test_strategy)]
    return [*items(step.description), *items(step.details), *tests]


def _step(step: _Step) -> str:
    if step.state in (*_DONE, "deferred"):
        return f"### {step.title} ({step.state}: leave it)"
    return prompt(f"### {step.title}", *_parts(step))
