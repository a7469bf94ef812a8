"""The export of a beads database: `issues.jsonl`, or the array that `bd list --json` prints."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.files import parse_json, read_text
from dagmux.base.text import one_line
from dagmux.formats.shared import json_edit
from dagmux.formats.shared.fields import Text, items, typed
from dagmux.formats.shared.hierarchy import add_hierarchy
from dagmux.formats.shared.notes import aside_notes, outside_notes, started_notes
from dagmux.formats.shared.order import Order
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if, is_json_lines
from dagmux.formats.shared.tasks import as_group, postpone, within_limit
from dagmux.plan.model import Origin, Plan, Task


class _Link(Struct):
    depends_on_id: str
    type: str = "blocks"


class _Issue(Struct):
    id: str
    title: str = ""
    description: str | None = None
    design: Text = None
    acceptance_criteria: Text = None
    notes: Text = None
    status: str = "open"
    priority: int = 2
    issue_type: str = "task"
    estimated_minutes: float | None = None
    dependencies: list[_Link] | None = None

    def linked(self, kind: str) -> list[str]:
        return items([link.depends_on_id for link in self.dependencies or () if link.type == kind])


def recognise(source: Source) -> Fit:
    if source.syntax == "jsonl":
        return Fit.CERTAIN
    record = source.data if isinstance(source.data, dict) else source.first_record
    return certain_if("issue_type" in source.first_record or {"id", "title"} <= record.keys())


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    issues = sorted(_issues(read_text(path), path), key=lambda issue: issue.priority)
    by_id = {issue.id: issue for issue in issues}
    children: dict[str, list[str]] = {}
    for issue in issues:
        for parent in issue.linked("parent-child"):
            children.setdefault(parent, []).append(issue.id)
    tasks = _ordered(issues, [_task(issue, by_id, children, path) for issue in issues], children, path)
    tasks = postpone(tasks, [task.id for task in tasks if task.skip])
    started = [issue.id for issue in issues if issue.status in ("in_progress", "hooked")]
    return Plan(
        name="beads",
        source=str(path),
        format="beads",
        tasks=tuple(tasks),
        protected=ledger(path, root),
        findings=(*aside_notes(tasks), *started_notes(started), *outside_notes(tasks)),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the issue `key` closed."""
    parts = re.split(r"([\r\n]+)", text) if is_json_lines(text.removeprefix("\ufeff")) else [text]
    closed = [_close(part, key) if '"' in part else None for part in parts]
    if not any(closed):
        raise KeyError(key)
    return "".join(new or old for new, old in zip(closed, parts, strict=True))


def _close(text: str, id: str) -> str | None:
    """One JSON value with the issue closed, or `None` where it does not hold that issue."""
    data = json_edit.loads(text)
    for index, record in enumerate(data if isinstance(data, list) else [data]):
        if record.get("id") == id:
            if record.get("status") in ("closed", "tombstone"):
                return text
            return json_edit.put(text, [index] if isinstance(data, list) else [], "status", "closed")
    return None


def _issues(text: str, path: Path) -> list[_Issue]:
    records: list[tuple[str, Any]]
    if is_json_lines(text):
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        within_limit(len(lines) - len(re.findall(r'"status": ?"tombstone"', text)), path)
        records = [(f"{path}:{number}", parse_json(line, path, number)) for number, line in lines]
    else:
        data = parse_json(text, path)
        listed = data if isinstance(data, list) else [data]
        within_limit(len(listed), path)
        records = [(f"{path}: issue {number}", record) for number, record in enumerate(listed, 1)]
    # Newer exports hold other records too, such as memories, each with its `_type`.
    kept = [
        (at, one) for at, one in records if not isinstance(one, dict) or one.get("_type", "issue") == "issue"
    ]
    return [issue for at, one in kept if (issue := typed(one, _Issue, at)).status != "tombstone"]


def _task(issue: _Issue, by_id: dict[str, _Issue], children: dict[str, list[str]], path: Path) -> Task:
    blockers = issue.linked("blocks")
    parents = [by_id[id] for id in issue.linked("parent-child") if id in by_id]
    task = Task(
        id=issue.id,
        title=one_line(issue.title, 80),
        prompt=prompt(
            issue.title,
            issue.description,
            section("Design", issue.design),
            section("Acceptance criteria", issue.acceptance_criteria),
            section("Notes", issue.notes),
            *(section(f"It is a part of: {parent.title}", parent.description) for parent in parents),
            hands_off(path),
        ),
        deps=tuple(id for id in blockers if id in by_id),
        external=tuple(id for id in blockers if id not in by_id),
        minutes=issue.estimated_minutes if 0 < (issue.estimated_minutes or 0) < 1e6 else None,
        allow_empty=issue.id in children,
        done=issue.status == "closed",
        origin=Origin("beads", str(path), issue.id),
    )
    if not task.done:
        task = replace(task, skip=_why_not(issue, by_id, issue.id in children))
    return as_group(task) if issue.issue_type == "epic" and issue.id in children else task


def _why_not(issue: _Issue, by_id: dict[str, _Issue], has_children: bool) -> str:
    if issue.status in ("deferred", "pinned"):
        return issue.status
    if issue.issue_type == "epic" and not has_children:
        return "an epic with no issues"
    if issue.linked("conditional-blocks"):
        return "meant to run only if another issue fails"
    waits = any(by_id[id].status != "closed" for id in issue.linked("blocks") if id in by_id)
    return "marked blocked, by nothing in this file" if issue.status == "blocked" and not waits else ""


def _ordered(
    issues: list[_Issue], tasks: list[Task], children: dict[str, list[str]], path: Path
) -> list[Task]:
    """The order of parents and children. An issue that `waits-for` another waits for that one's children."""
    order, by_id = Order(path), {task.id: task for task in tasks}
    add_hierarchy(order, tasks, children)
    for issue, task in zip(issues, tasks, strict=True):
        for parent in issue.linked("waits-for"):
            order.wait(task, [by_id[id] for id in children.get(parent, ())])
    return order.applied(tasks)
