"""dagmux's own plan file. `schema.py` lists its keys."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import asdict, replace

from dagmux.base.files import read_text
from dagmux.base.text import one_line
from dagmux.base.toml_schema import Document, Keys
from dagmux.config.layer import check_layer
from dagmux.config.model import Config
from dagmux.errors import Invalid
from dagmux.formats.native.checks import WORK, faults, texts
from dagmux.formats.native.difference import differences
from dagmux.formats.native.matches import matches
from dagmux.formats.native.schema import Defaults, LinesTable, PlanFile, TaskTable
from dagmux.formats.shared.places import glob, holds
from dagmux.formats.shared.source import Fit, Source
from dagmux.plan import for_each
from dagmux.plan.defaults import DEFAULT_KEYS
from dagmux.plan.graph import MAX_TASKS
from dagmux.plan.model import Finding, Lines, Origin, Pick, Plan, Task
from dagmux.plan.patterns.stages import Pattern
from dagmux.plan.patterns.templates import TEMPLATES

MAX_EDGES = 1_000_000
MAX_PROMPT_CHARACTERS = 200_000_000

_LISTS = ("deps", "external", "files", "outputs", "consumes", "verify", "locks")
_REPLACED_BY_FLAGS = ("agent", "review")


def recognise(source: Source) -> Fit:
    return Fit.CERTAIN


def find(root: Path) -> list[Path]:
    task_table = re.compile(rb"^\s*\[\[\s*(?:task|pattern)\s*\]\]", re.MULTILINE)
    files = glob(root, "*.toml", "plans/*.toml", ".dagmux/*.toml", "docs/plans/*.toml")
    return [path for path in files if holds(path, task_table)]


def read(path: Path, root: Path | None) -> Plan:
    """The plan in `path`, with every `for_each` whose items are known and every pattern expanded."""
    document = Document.read(path)
    _catch_slips(document)
    file = document.convert(document.tables, PlanFile)
    if not file.task:
        raise Invalid(f"{path}: the plan has no task", "Add a [[task]] table with an `id` and a `prompt`.")
    config = {key: value for key, value in document.tables.items() if key in Config.__struct_fields__}
    check_layer(document, config, trusted=False)
    config |= {key: value for key in _REPLACED_BY_FLAGS if (value := getattr(file.defaults, key))}
    protected = tuple(config.pop("protected", ()))

    reader = _Tasks(document, path.resolve().parent, root)
    for index, table in enumerate(file.task):
        written = document.tables["task"][index].keys()
        taken = {*written, *_REPLACED_BY_FLAGS, *(WORK if written & WORK else ())}
        inherited = {
            k: getattr(file.defaults, k) for k in document.tables.get("defaults", ()) if k not in taken
        }
        reader.add(replace(table, **inherited), ("task", index), written)
    tasks = reader.joined()
    return Plan(
        name=file.name.strip() or _name(path.resolve()),
        source=str(path.resolve()),
        format="toml",
        tasks=tasks,
        goal=file.goal,
        base=file.base or None,
        slots=file.slots,
        protected=protected,
        config=config,
        findings=(*reader.findings, *differences(tasks, file.previous_deps)),
        defaults=reader.defaults(file.defaults) if "defaults" in document.tables else None,
    )


def locate(path: Path, findings: Iterable[Finding]) -> list[str]:
    """The `file:line` that each finding is about."""
    document = Document.read(path)
    indexes = {str(table.get("id")): index for index, table in enumerate(document.tables.get("task", ()))}
    keys = {
        "unknown_dep": "deps",
        "cycle": "deps",
        "duplicate_output": "outputs",
        "bad_pick": "pick",
        "bad_list": "for_each",
    }
    places = []
    for finding in findings:
        id = finding.tasks[-1] if finding.tasks else ""
        index = indexes.get(id, indexes.get(id.partition(":")[0]))
        places.append(document.place(() if index is None else ("task", index, keys.get(finding.kind, "id"))))
    return places


class _Tasks:
    """Turns `[[task]]` tables into the tasks of one graph."""

    def __init__(self, document: Document, folder: Path, root: Path | None) -> None:
        self.document, self.folder, self.root = document, folder, root or folder
        self.tasks: list[Task] = []
        self.groups: dict[str, list[str]] = {}
        """For each table that became several tasks, the ids that a dependency on it means."""
        self.findings: list[Finding] = []
        self._characters = 0
        self._read_text = cache(read_text)

    def add(self, table: TaskTable, keys: Keys, written: Collection[str]) -> None:
        if fault := next(faults(table, written), None):
            message = f"task `{one_line(str(table.id), 100)}` {fault.message}"
            raise self.document.error((*keys, fault.key), message, fault.hint)
        tasks = self._expand(self._template(table), table, keys)
        if len(self.tasks) + len(tasks) > MAX_TASKS:
            raise self.document.error(keys, f"more than {MAX_TASKS:,} tasks", "Split the plan into several.")
        self.tasks += tasks

    def defaults(self, table: Defaults) -> Task:
        """The defaults for a task that is made during the run. It has no item, so entries with one go."""
        task = self._template(TaskTable(id="", **asdict(table)))
        kept = {}
        for key in DEFAULT_KEYS:
            kept[key] = value = getattr(task, key)
            if isinstance(value, tuple):
                kept[key] = tuple(entry for entry in value if for_each.ITEM not in entry)
            elif isinstance(value, dict):
                kept[key] = dict(pair for pair in value.items() if for_each.ITEM not in repr(pair))
        return Task("", agent=task.agent, **kept)

    def joined(self) -> tuple[Task, ...]:
        """All the tasks, each waiting for every member of the groups that it names."""
        for id in sorted(self.groups.keys() & {task.id for task in self.tasks}):
            self._duplicate(id)
        for task in self.tasks:
            if task.lines and task.lines.task in self.groups:
                message = (
                    f"{self.document.name}: `{task.id}` takes the lines of `{task.lines.task}`, which is"
                    " several tasks. Let one task gather their results, and take the lines of that."
                )
                self.findings.append(Finding("error", "bad_list", (task.id,), message))
        edges = sum(len(self.groups.get(id, "1")) for task in self.tasks for id in task.deps)
        if edges > MAX_EDGES:
            hint = "Put one task between the two large groups, and let the later group depend on that."
            raise self.document.error((), f"more than {MAX_EDGES:,} dependencies", hint)
        return tuple(for_each.fan_in(self.tasks, self.groups))

    def _expand(self, template: Task, table: TaskTable, keys: Keys) -> list[Task]:
        """The tasks that one table stands for."""
        if table.pattern:
            task = self._with_prompt(template, table.prompt_file, keys)
            return TEMPLATES[table.pattern](self._pattern(task, table, keys))
        if table.for_each is None or isinstance(table.for_each, LinesTable):
            return [self._with_prompt(template, table.prompt_file, keys)]
        tasks = []
        for item in self._items(table.for_each, (*keys, "for_each")):
            filled = self._with_prompt(template, table.prompt_file.replace(for_each.ITEM, item), keys)
            tasks += for_each.expand(filled, [item])
        if template.id in self.groups:
            self._duplicate(template.id)
        self.groups[template.id] = [task.id for task in tasks]
        return tasks

    def _pattern(self, task: Task, table: TaskTable, keys: Keys) -> Pattern:
        attempts = (None,) * table.attempts if isinstance(table.attempts, int) else table.attempts
        items: Sequence[str] = ()
        if isinstance(table.for_each, str | tuple):
            items = self._items(table.for_each, (*keys, "for_each"))
        return Pattern(task, attempts, tuple(dict.fromkeys(items)), table.keep, table.criteria, table.judge)

    def _items(self, source: Sequence[str | int], keys: Keys) -> list[str]:
        items = matches(source, self.root) if isinstance(source, str) else [str(s) for s in source]
        if not items and isinstance(source, str):
            hint = (
                f"Correct the glob, which is relative to {self.root}, or list the items in square brackets."
            )
            raise self.document.error(keys, f"`for_each` finds nothing at `{one_line(source)}`", hint)
        if not items or not all(item.strip() for item in items):
            raise self.document.error(keys, "`for_each` is empty or has an empty item", "Name every item.")
        if len(items) > MAX_TASKS:
            raise self.document.error(keys, f"`for_each` gives more than {MAX_TASKS:,} tasks", "Narrow it.")
        return items

    def _with_prompt(self, task: Task, name: str, keys: Keys) -> Task:
        if name:
            path = next(filter(os.path.exists, (self.folder / name, self.root / name)), self.folder / name)
            try:
                task = replace(task, prompt=self._read_text(path))
            except Invalid as error:
                message = f"cannot read `prompt_file`: {error.message}"
                raise self.document.error((*keys, "prompt_file"), message, error.hint) from None
        self._characters += len(task.prompt)
        if self._characters > MAX_PROMPT_CHARACTERS:
            hint = "Keep the long text in a file of the repository, and name that file in the prompt."
            raise self.document.error(keys, "the prompts add up to more than 200 MB", hint)
        return task

    def _template(self, table: TaskTable) -> Task:
        fields = {key: value for key, value in asdict(table).items() if key in Task.__struct_fields__}
        fields |= {key: texts(fields[key]) for key in _LISTS}
        fields["id"] = str(table.id)
        fields["follows"] = None if table.follows is None else str(table.follows)
        fields["must_contain"] = {path: texts(wanted) for path, wanted in table.must_contain.items()}
        if origin := table.origin:
            path = origin.path and str((self.folder / origin.path).resolve())
            fields["origin"] = Origin(origin.format, path, origin.key, repo=origin.repo)
        if pick := table.pick:
            fields["pick"] = Pick(texts(pick.among), pick.keep, pick.merge, pick.at_least)
        if isinstance(lines := table.for_each, LinesTable):
            fields["lines"] = Lines(str(lines.lines_of), lines.file, lines.max_items)
        return Task(**fields)

    def _duplicate(self, id: str) -> None:
        message = f"{self.document.name}: Two tasks have the id `{id}`. Give each an id of its own."
        self.findings.append(Finding("error", "duplicate_id", (id,), message))


def _catch_slips(document: Document) -> None:
    """Mistakes that deserve a better hint than the nearest key or the expected type."""
    tasks = document.tables.get("task", [])
    if isinstance(tasks, dict):
        hint = "Write [[task]], with two brackets, above each task, and give it an `id`."
        raise document.error(("task",), "`task` is one table, not a list of tasks", hint)
    if isinstance(tasks, list) and len(tasks) > MAX_TASKS:
        raise document.error((), f"more than {MAX_TASKS:,} tasks", "Split the plan into several.")
    outer = set(PlanFile.__struct_fields__) - set(TaskTable.__struct_fields__)
    for index, table in enumerate(tasks if isinstance(tasks, list) else ()):
        for key in sorted(outer.intersection(table)) if isinstance(table, dict) else ():
            hint = f"`{key}` is a setting of the whole plan: move it above the first table."
            raise document.error(("task", index, key), f"unknown key `{key}` in `task`", hint)


def _name(path: Path) -> str:
    return path.stem.removesuffix(".plan") or "plan"
