"""Ralph's `prd.json`: an object with `userStories`, or a plain list of stories with `steps`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.base.files import read_json
from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.formats.shared import json_edit, paths
from dagmux.formats.shared.documents import Documents
from dagmux.formats.shared.fields import Id, items, typed
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.sequence import Step, in_sequence
from dagmux.formats.shared.source import Fit, Source
from dagmux.formats.shared.status import Status, reason_to_skip, status_of
from dagmux.formats.shared.tasks import distinct, may_change_nothing, within_limit
from dagmux.plan.model import Origin, Plan, Task

_OWN_LISTS = ("userStories", "user_stories", "stories")
_LISTS = (*_OWN_LISTS, "tasks", "features", "items", "requirements")
_GROUPS = ("phases", "epics", "milestones")
_DONE = ("passes", "complete", "completed", "done")
_STARTED = ("started", "inProgress", "in_progress")
_TITLES = ("title", "name", "description", "story")
_DEPS = ("dependsOn", "depends_on", "dependencies", "blockedBy", "blocked_by", "deps")
_FILES = ("files", "file", "filesToModify", "filesToCreate", "files_to_modify", "files_to_create")
_UNSAID = {"id", "priority", "status", *_DONE, *_STARTED, *_DEPS}
"""The keys that say nothing to a worker."""


class _Story(NamedTuple):
    keys: dict[str, Any]
    place: json_edit.Place
    group: int | None

    def first(self, names: tuple[str, ...]) -> Any:
        return next((self.keys[name] for name in names if self.keys.get(name) not in (None, "")), None)

    @property
    def status(self) -> Status:
        said, passes = status_of(self.keys.get("status")), self.first(_DONE)
        if _is_true(passes):
            return "done"
        if said == "done" and passes is not None:
            return "open"
        return "started" if said == "open" and _is_true(self.first(_STARTED)) else said


def recognise(source: Source) -> Fit:
    data = source.data
    stories = list(_stories(data))
    keys = {key for story in stories for key in story.keys}
    if not stories or source.is_under(".gitcore") or keys & {"number", "issue_type", "testStrategy"}:
        return Fit.NO
    if isinstance(data, dict) and any(name in data for name in _OWN_LISTS):
        return Fit.CERTAIN
    if re.search(r"(?i)prd|ralph", source.path.stem) and keys & {*_TITLES}:
        return Fit.CERTAIN
    if isinstance(data, list) and keys & {"steps", "acceptanceCriteria"} and "implemented_in" not in keys:
        # GitCore's ledger has this shape too, and its features have no order.
        return Fit.POSSIBLE if source.path.stem == "features" or keys & {*_DEPS} else Fit.LIKELY
    return Fit.NO


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    data = read_json(path)
    stories = _by_id(data, path)
    if not stories:
        raise Invalid(f"{path}: holds no story", "List them under `userStories`, each with a `title`.")
    head = data if isinstance(data, dict) else {}
    about = [text for key in ("project", "description") if isinstance(text := head.get(key), str)]
    documents = Documents(path, root, len(stories))
    named = {id: _named(story.first(_DEPS), f"{path}: story {id}") for id, story in stories.items()}
    # Where every list of dependencies is empty, that is the template's doing and says nothing.
    is_graph = any(one in stories for ones in named.values() for one in ones)
    steps = []
    for id, story in _by_priority(stories):
        title = _words(story.first(_TITLES))
        listed = [one for name in _FILES for one in _entries(story.keys.get(name)) if isinstance(one, str)]
        files = paths.declared(listed, root)
        text = prompt(*(_part(key, value) for key, value in story.keys.items() if key not in _UNSAID))
        cited = "" if story.status == "done" else documents.named_in(prompt(text, *about), files)
        task = Task(
            id=id,
            title=one_line(title, 80),
            prompt=prompt(text, section("The project", prompt(*about)), cited, hands_off(path)),
            deps=tuple(one for one in named[id] if one in stories and one != id),
            external=tuple(one for one in named[id] if one not in stories),
            files=files,
            allow_empty=may_change_nothing(title),
            done=story.status == "done",
            skip=reason_to_skip(story.status),
            origin=Origin("ralph", str(path), id),
        )
        states_deps = is_graph and story.first(_DEPS) is not None and not task.external
        steps.append(Step(task, story.status == "started", story.group, states_deps))
    tasks, findings = in_sequence(steps, path)
    branch = re.sub(r"[^\w.-]+", "-", _words(head.get("branchName")).rpartition("/")[2])[:60].strip("-.")
    return Plan(
        name=branch or path.stem,
        source=str(path),
        format="ralph",
        tasks=tasks,
        goal=about[-1] if about else "",
        protected=paths.ledger(path, root),
        findings=tuple(findings),
    )


def mark(text: str, key: str, path: Path) -> str:
    """`text` with the story `key` finished, by the keys that it has for that."""
    story = _by_id(json_edit.loads(text), path)[key]
    if story.status == "done":
        return text
    flags = [name for name in _DONE if name in story.keys]
    if "status" in story.keys:
        text = json_edit.put(text, story.place, "status", "done")
    elif not flags:
        flags = ["passes"]
    for name in flags:
        text = json_edit.put(text, story.place, name, True)
    return text


def _stories(data: Any) -> Iterator[_Story]:
    """The stories at the top of the file, or else those of its phases."""
    if isinstance(data, list):
        yield from (_Story(one, [at], None) for at, one in enumerate(data) if isinstance(one, dict))
    elif isinstance(data, dict):
        stories = list(_listed(data, [], None))
        for name in _GROUPS:
            groups = data[name] if not stories and isinstance(data.get(name), list) else []
            stories += [story for at, one in enumerate(groups) for story in _listed(one, [name, at], at)]
        yield from stories


def _listed(holder: Any, place: list[str | int], group: int | None) -> Iterator[_Story]:
    lists = (name for name in _LISTS if isinstance(holder, dict) and isinstance(holder.get(name), list))
    if name := next(lists, None):
        records = enumerate(holder[name])
        yield from (_Story(one, [*place, name, at], group) for at, one in records if isinstance(one, dict))


def _by_id(data: Any, path: Path) -> dict[str, _Story]:
    stories = list(_stories(data))
    within_limit(len(stories), path)
    ids = []
    for number, story in enumerate(stories, 1):
        written = story.first(("id",))
        ids.append(str(number) if written is None else "".join(_named([written], f"{path}: story {number}")))
    return dict(zip(distinct(ids), stories, strict=True))


def _by_priority(stories: dict[str, _Story]) -> list[tuple[str, _Story]]:
    """Priority 1 goes first. A story without a number for it goes last, and ties keep the file's order."""

    def rank(entry: tuple[str, _Story]) -> tuple[int, float]:
        number = re.fullmatch(r"-?\d{1,9}(?:\.\d{1,9})?", str(entry[1].keys.get("priority")).strip())
        return entry[1].group or 0, float(number[0]) if number else float("inf")

    return sorted(stories.items(), key=rank)


def _named(value: Any, place: str) -> list[str]:
    return items(typed(_entries(value), list[Id], place))


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "yes")


def _words(value: Any) -> str:
    """A value that only the agent reads, in whatever shape its author gave it."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _part(key: str, value: Any) -> str:
    """One key of a story as a part of its prompt: `acceptanceCriteria` under "Acceptance criteria"."""
    if key in _TITLES:
        return _words(value)
    title = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).capitalize()
    return section(title, [_words(one) for one in value] if isinstance(value, list) else _words(value))
