"""dev-loop's `graph.json`, with the `status` and `briefs` folders beside it."""

import os
from pathlib import Path

from msgspec import Struct

from dagmux.base.files import read_json, read_text
from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.formats.shared import json_edit, paths
from dagmux.formats.shared.fields import Id, Text, as_text, items, typed
from dagmux.formats.shared.merged_tree import MergedTree
from dagmux.formats.shared.notes import note, started_notes
from dagmux.formats.shared.prompts import prompt
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import within_limit
from dagmux.plan.model import Origin, Plan, Task

_FINISHED = ("approved", "merged", "done")


class _Node(Struct):
    id: Id
    title: str | None = None
    prompt: str | None = None
    description: str | None = None
    deps: list[Id] | Id | None = None
    files: Text = None
    outputs: Text = None
    consumes: Text = None


class _Graph(Struct):
    tasks: list[_Node]
    goal: str | None = None


def recognise(source: Source) -> Fit:
    return certain_if(isinstance(source.data, dict) and isinstance(source.data.get("tasks"), list))


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    graph = typed(read_json(path), _Graph, path)
    within_limit(len(graph.tasks), path)
    phases = {id: _phase(status_file(path, id)) for node in graph.tasks for id in items(node.id)}
    tasks = tuple(_task(node, phases, path, root) for node in graph.tasks)
    vague = [task.id for task in tasks if not task.done and task.prompt == _bare_prompt(task.id, path)]
    unmerged = [id for id, phase in phases.items() if phase == "approved"]
    started = [id for id, phase in phases.items() if phase not in (*_FINISHED, "pending", "failed")]
    return Plan(
        name=path.stem,
        source=str(path),
        format="devloop",
        tasks=tasks,
        goal=graph.goal or "",
        findings=(
            *note(
                "no_prompt",
                vague,
                "Nothing says what to do in {}. Write `briefs/ID.md` beside the graph.",
                warn=True,
            ),
            *note(
                "unmerged", unmerged, "Approved, so counted as done: {}. Merge that work first.", warn=True
            ),
            *started_notes(started),
        ),
    )


def write_back(task: Task, tree: MergedTree) -> None:
    """Writes the task's status file, where the graph is tracked."""
    assert task.origin
    graph = paths.inside(task.origin.path, tree.root)
    file = status_file(Path(task.origin.path), task.origin.key)
    if file and graph and tree.read(graph) is not None:
        # An untracked file of that name in the operator's checkout would stand in the way of landing.
        tree.edit(file, mark, task.origin.key, create=not os.path.lexists(file))


def status_file(graph: Path, id: str) -> Path | None:
    """Where dev-loop keeps a task's state; `None` for an id that cannot be a file's name."""
    return _beside(graph, "status", f"{id}.json")


def mark(text: str, key: str, path: Path) -> str:
    """The status file `text`, which may be empty, with the task `key` merged."""
    if not text.strip():
        text = json_edit.put("{}\n", [], "task", key)
    return (
        text
        if json_edit.loads(text).get("phase") in _FINISHED
        else json_edit.put(text, [], "phase", "merged")
    )


def _beside(graph: Path, folder: str, name: str) -> Path | None:
    usable = name.isprintable() and "/" not in name and len(name.encode()) < 250
    return graph.parent / folder / name if usable else None


def _phase(status: Path | None) -> str:
    """As in dev-loop, a task whose file is missing or unreadable is pending."""
    try:
        data = read_json(status) if status else None
    except Invalid:
        return "pending"
    return str(data.get("phase") or "pending") if isinstance(data, dict) else "pending"


def _task(node: _Node, phases: dict[str, str], path: Path, root: Path | None) -> Task:
    id = as_text(node.id)
    brief = _beside(path, "briefs", f"{id}.md")
    text = prompt(
        node.title, node.description, node.prompt, read_text(brief) if brief and brief.is_file() else ""
    )
    return Task(
        id=id,
        title=one_line(node.title or "", 80),
        prompt=text or _bare_prompt(id, path),
        deps=tuple(items(node.deps)),
        files=paths.declared(items(node.files), root),
        outputs=tuple(items(node.outputs)),
        consumes=tuple(items(node.consumes)),
        done=phases.get(id) in _FINISHED,
        origin=Origin("devloop", str(path), id),
    )


def _bare_prompt(id: str, path: Path) -> str:
    return f"Carry out the task `{id}` of `{path.name}`. Ask the operator what is unclear."
