"""GitHub issues, from a `github:` query or from the JSON that `gh` saved."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dagmux.base.files import read_json
from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.formats.github import issue_text
from dagmux.formats.github.api import Issue, Query, fetch
from dagmux.formats.shared import json_edit
from dagmux.formats.shared.fields import typed
from dagmux.formats.shared.notes import outside_notes
from dagmux.formats.shared.prompts import prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import within_limit
from dagmux.plan.model import Origin, Plan, Task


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
            "Save them with `gh issue list --state all --json number,title,body,state,comments,url`.",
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
    return _plan(query.name, str(query), issues, "", root)


def mark(text: str, key: str, path: Path) -> str:
    """The saved issues `text`, with issue `key` closed."""
    for record, place in _records(json_edit.loads(text), []):
        issue = typed(record, Issue, path)
        if str(issue.number) == key:
            closed = "closed" if issue.state.islower() else "CLOSED"
            return text if issue.closed else json_edit.put(text, place, "state", closed)
    raise KeyError(key)


def _records(data: Any, place: list[int]) -> Iterator[tuple[Any, list[int]]]:
    """Each issue with its place, whether the file holds one, a list, or a list of pages."""
    if isinstance(data, list):
        for index, entry in enumerate(data):
            yield from _records(entry, [*place, index])
    else:
        yield data, place


def _plan(name: str, source: str, found: Sequence[Issue], path: str, root: Path | None) -> Plan:
    issues = sorted((issue for issue in found if issue.pull_request is None), key=lambda issue: issue.number)
    known = {str(issue.number) for issue in issues}
    waits: dict[str, list[str]] = {id: [] for id in known}
    for issue in issues:
        for text in (issue.body or "", *issue.trusted_comments, *issue.links):
            for blocks, other in issue_text.references(text, issue.repo):
                if not blocks:
                    waits[str(issue.number)].append(other)
                elif other in known:
                    waits[other].append(str(issue.number))
    tasks = tuple(_task(issue, waits[str(issue.number)], known, path, root) for issue in issues)
    return Plan(name=name, source=source, format="github", tasks=tasks, findings=tuple(outside_notes(tasks)))


def _task(issue: Issue, waits: list[str], known: set[str], path: str, root: Path | None) -> Task:
    id = str(issue.number)
    others = [other for other in dict.fromkeys(waits) if other != id]
    body = re.sub(r"\r\n?", "\n", issue.body or "")
    return Task(
        id=id,
        title=one_line(issue.title, 80),
        prompt=prompt(
            f"GitHub issue #{id}: {issue.title}",
            body,
            section("Comments", "\n\n---\n\n".join(issue.trusted_comments)),
            "Do not close the issue or comment on it.",
        ),
        deps=tuple(other for other in others if other in known),
        external=tuple(other if "#" in other else f"#{other}" for other in others if other not in known),
        files=issue_text.territory(body, root),
        done=issue.closed,
        origin=Origin("github", path, id, repo=issue.repo),
    )
