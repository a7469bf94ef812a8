"""GitCore's `features.json`, as a ledger without edges or with milestones and dependencies."""

import json
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from dagmux.base.files import read_json
from dagmux.base.text import one_line
from dagmux.formats.shared import json_edit, paths
from dagmux.formats.shared.fields import Id, Text, as_text, items, typed
from dagmux.formats.shared.notes import aside_notes
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import postpone, within_limit
from dagmux.plan.model import Origin, Plan, Task

_DONE = ("done", "complete", "completed", "implemented", "stable", "verified")
_ASIDE = ("cancelled", "deferred", "deprecated")
_COMMAND = re.compile(
    r"(?:\./\S+|\w+=\S*|\S+\.sh|bash|bun|bundle|cargo|cd|ctest|cypress|dart|deno|docker|dotnet|flutter|go|gradle"
    r"|jest|just|make|mix|mvn|nix|node|npm|npx|php|phpunit|playwright|pnpm|poetry|pwsh|pytest|python[\d.]*|rake"
    r"|rspec|sh|swift|tox|true|turbo|uv|vitest|yarn|zig)(?!\S)"
)
"""`tests` also holds remarks ("covered by e2e") and the names of test files, which would fail as commands."""
_DETAILS = {
    "user_story": "User story",
    "steps": "Steps",
    "acceptance_criteria": "Acceptance criteria",
    "gaps": "Gaps",
    "notes": "Notes",
}


class _Feature(Struct):
    id: Id | None = None
    name: str | None = None
    description: str | None = None
    user_story: Any = None
    steps: Any = None
    acceptance_criteria: Any = None
    gaps: Any = None
    notes: Any = None
    dependencies: list[Id] | Id | None = None
    implemented_in: Text = None
    files: Text | int = None
    tests: Text | int = None
    passes: bool | None = None
    progress_pct: float | None = None
    status: str | None = None

    @property
    def state(self) -> str:
        return (self.status or "").strip().lower()

    @property
    def done(self) -> bool:
        if self.passes is not None:
            return self.passes
        return self.state in _DONE if self.progress_pct is None else self.progress_pct >= 100


def recognise(source: Source) -> Fit:
    if isinstance(source.data, dict):
        return certain_if("features" in source.data)
    if "number" in source.first_record or not source.first_record.keys() & {"passes", "steps"}:
        return Fit.NO
    return Fit.CERTAIN if source.is_under(".gitcore") else Fit.LIKELY


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    features = _features(read_json(path), path)
    tasks = [_task(id, feature, path, root) for id, feature, _ in features]
    tasks = postpone(tasks, [task.id for task in tasks if task.skip == "deferred"])
    return Plan(
        name="features",
        source=str(path),
        format="gitcore",
        tasks=tuple(tasks),
        protected=ledger(path, root),
        findings=tuple(aside_notes(tasks)),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the feature `key` finished: by `passes` or, without that, by its progress and status."""
    feature, place = {id: (one, at) for id, one, at in _features(json_edit.loads(text), path)}[key]
    if feature.done:
        return text
    if feature.passes is not None or (feature.progress_pct is None and feature.status is None):
        return json_edit.put(text, place, "passes", True)
    if feature.progress_pct is not None:
        text = json_edit.put(text, place, "progress_pct", 100)
    return text if feature.status is None else json_edit.put(text, place, "status", "done")


def _features(data: Any, path: Path) -> list[tuple[str, _Feature, json_edit.Place]]:
    """Each feature, with its id and its place in the file."""
    top, listed = (["features"], data.get("features")) if isinstance(data, dict) else ([], data)
    entries = listed if isinstance(listed, dict) else dict(enumerate(typed(listed, list[Any], path)))
    within_limit(len(entries), path)
    found: list[tuple[str, _Feature, json_edit.Place]] = []
    for at, entry in entries.items():
        label = at if isinstance(at, str) else str(at + 1)
        feature = typed(entry, _Feature, f"{path}: feature {label}")
        name = label if isinstance(at, str) else one_line(feature.name or "", 100) or label
        found.append((name if feature.id is None else as_text(feature.id), feature, [*top, at]))
    return found


def _task(id: str, feature: _Feature, path: Path, root: Path | None) -> Task:
    places = feature.implemented_in or (None if isinstance(feature.files, int) else feature.files)
    files = paths.declared(places.split(",") if isinstance(places, str) else places or [], root)
    tests = items(feature.tests) if not isinstance(feature.tests, int) else []
    commands = tuple(test for test in tests if _COMMAND.match(test))
    return Task(
        id=id,
        title=one_line(feature.name or feature.description or "", 80),
        prompt=prompt(
            feature.name,
            feature.description,
            *(section(title, _words(getattr(feature, field))) for field, title in _DETAILS.items()),
            section("Tests", [test for test in tests if test not in commands]),
            hands_off(path),
        ),
        deps=tuple(items(feature.dependencies)),
        files=files,
        verify=commands,
        done=feature.done,
        skip=feature.state if feature.state in _ASIDE and not feature.done else "",
        origin=Origin("gitcore", str(path), id),
    )


def _words(value: Any) -> Text:
    """A field that only the agent reads, in whatever shape its author gave it."""
    if isinstance(value, list):
        return [one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in value]
    return json.dumps(value, ensure_ascii=False) if value and not isinstance(value, str) else value or None
