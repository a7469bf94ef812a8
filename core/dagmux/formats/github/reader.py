"""GitHub issues, from a `github:` query or from the JSON that `gh` saved."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dagmux.base.files import read_json
from dagmux.base.text import listing, one_line
from dagmux.errors import Invalid
from dagmux.formats.github import issue_text
from dagmux.formats.github.api import Issue, Query, fetch, look_up
from dagmux.formats.github.relations import Relations
from dagmux.formats.shared import json_edit
from dagmux.formats.shared.fields import typed
from dagmux.formats.shared.hierarchy import with_hierarchy
from dagmux.formats.shared.notes import aside_notes, note, outside_notes
from dagmux.formats.shared.prompts import prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import postpone, within_limit
from dagmux.plan.model import Finding, Origin, Plan, Task


def recognise(source: Source) -> Fit:
    is_issue = isinstance(source.data, dict) and {"number", "title"} <= source.data.keys()
    return certain_if(is_issue or "number" in source.first_record)


def read(path: Path, root: Path | None) -> Plan:
    """The issues that `gh issue list --json` or `gh api` wrote to `path`."""
    path = path.resolve()
    records = [record for record, _ in _records(read_json(path), [])]
    within_limit(len(records), path)
    issues = [typed(record, Issue, f"{path}: entry {number}") for number, record in enumerate(records, 1)]
    if issues and not any("body" in record for record in records):
        raise Invalid(
            f"{path}: these issues were saved without their bodies",
            "Save them with `gh issue list --state all "
            "--json number,title,body,state,stateReason,comments,url`.",
        )
    return _plan(path.stem, str(path), issues, str(path), root)


def read_query(source: str, root: Path | None) -> Plan:
    """The issues, open and closed, that `gh` finds for `source`."""
    query = Query.parse(source)
    issues = fetch(query, root)
    if not issues:
        raise Invalid(
            f"{source}: no issue matches", "Check the spelling with `gh label list` or `gh issue list`."
        )
    return _plan(query.name, str(query), issues, "", root, query)


def mark(text: str, key: str, path: Path) -> str:
    """The saved issues `text`, with issue `key` closed."""
    for record, place in _records(json_edit.loads(text), []):
        issue = typed(record, Issue, path)
        if str(issue.number) == key:
            closed = "closed" if (issue.state or "").islower() else "CLOSED"
            return text if issue.closed else json_edit.put(text, place, "state", closed)
    raise KeyError(key)


def _records(data: Any, place: list[int]) -> Iterator[tuple[Any, list[int]]]:
    """Each issue with its place, whether the file holds one, a list, or a list of pages."""
    if isinstance(data, list):
        for index, entry in enumerate(data):
            yield from _records(entry, [*place, index])
    else:
        yield data, place


def _plan(
    name: str, source: str, found: Sequence[Issue], path: str, root: Path | None, query: Query | None = None
) -> Plan:
    issues = sorted((issue for issue in found if issue.pull_request is None), key=lambda issue: issue.number)
    relations = Relations(issues)
    if query:
        relations.outside |= look_up(query, root, relations.unknown())
    tasks = with_hierarchy(
        [_task(issue, relations, path, root) for issue in issues], relations.children, source
    )
    tasks = postpone(tasks, [id for id in relations.issues if relations.open_outside(id)])
    findings = (*aside_notes(tasks), *_dropped_notes(tasks, relations), *outside_notes(tasks))
    return Plan(name=name, source=source, format="github", tasks=tuple(tasks), findings=findings)


def _task(issue: Issue, relations: Relations, path: str, root: Path | None) -> Task:
    id = str(issue.number)
    body = re.sub(r"\r\n?", "\n", issue.body or "")
    children = [_written(child) for child in relations.children.get(id, ())]
    blockers = [_written(other) for other in relations.open_outside(id)]
    held = f"waits for {listing(blockers)}, still open outside this plan" if blockers else ""
    return Task(
        id=id,
        title=one_line(issue.title, 80),
        prompt=prompt(
            f"GitHub issue #{id}: {issue.title}",
            body,
            section("Comments", "\n\n---\n\n".join(issue.trusted_comments)),
            f"Its sub-issues had their own workers: {listing(children, 30)}. Do only what they left undone."
            if children
            else "",
            "Do not close the issue or comment on it.",
        ),
        deps=tuple(other for other in relations.blockers[id] if other in relations.issues),
        external=tuple(map(_written, relations.unknown_for(id))),
        files=issue_text.territory(body, root),
        allow_empty=bool(children),
        done=issue.closed and not issue.dropped,
        skip=issue.dropped or held,
        origin=Origin("github", path, id, repo=issue.repo),
    )


def _written(name: str) -> str:
    return name if "#" in name else f"#{name}"


def _dropped_notes(tasks: Sequence[Task], relations: Relations) -> list[Finding]:
    dropped = {id for id, issue in relations.issues.items() if issue.dropped}
    ids = [task.id for task in tasks if dropped.intersection(task.deps) and not (task.done or task.skip)]
    message = "A blocker of {} was closed without being done. Make sure that the work still makes sense."
    return note("dropped_dep", ids, message, warn=True)
