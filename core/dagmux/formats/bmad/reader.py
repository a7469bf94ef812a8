"""BMAD's stories as tasks, whichever of its files or folders the operator names."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dagmux.base.columns import counted
from dagmux.base.files import read_text
from dagmux.base.text import one_line
from dagmux.errors import Invalid
from dagmux.formats.bmad import files, layout
from dagmux.formats.bmad.files import STORY_HEADING, EpicStory, SprintEntry, story_id
from dagmux.formats.markdown.file_lists import listed_files
from dagmux.formats.markdown.outline import outline
from dagmux.formats.markdown.sections import title_of
from dagmux.formats.markdown.stated_order import Numbers, dependencies
from dagmux.formats.shared.documents import Documents
from dagmux.formats.shared.merged_tree import MergedTree
from dagmux.formats.shared.notes import left_out, note
from dagmux.formats.shared.paths import ledger
from dagmux.formats.shared.places import glob
from dagmux.formats.shared.prompts import hands_off, prompt, section
from dagmux.formats.shared.sequence import Step, in_sequence
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.status import Status, reason_to_skip, status_of
from dagmux.formats.shared.tasks import distinct, within_limit
from dagmux.plan.model import Origin, Plan, Task

_HOMES = ("_bmad-output", "docs/sprint-artifacts", "docs", "docs/stories")
_DISPUTED = (
    "Done by the story's own file, but not by the sprint status, which decides: {}. "
    "Correct the sprint status, or the story runs again."
)


@dataclass
class _Story:
    number: str
    entry: SprintEntry | None = None
    in_epic: EpicStory | None = None
    file: Path | None = None

    @property
    def epic(self) -> str:
        return self.number.partition(".")[0] if story_id(self.number) else ""

    @cached_property
    def text(self) -> str:
        """What its own file holds, if it has one."""
        return read_text(self.file) if self.file else ""


def recognise(source: Source) -> Fit:
    if source.syntax == "folder":
        return certain_if(layout.plan_in(source.path.resolve()))
    if files.SPRINT.search(source.text):
        return certain_if(source.path.suffix != ".md")
    if not STORY_HEADING.search(source.text):
        return Fit.NO
    if layout.is_story_file(source.path) or "epic" in source.path.stem.lower():
        return Fit.CERTAIN
    if source.is_under("stories") or source.is_under("_bmad-output"):
        return Fit.CERTAIN
    has_epics = re.search(r"(?m)^#+ \W*Epic\b", source.text) and "cceptance" in source.text
    return Fit.LIKELY if has_epics else Fit.POSSIBLE


def find(root: Path) -> list[Path]:
    """The first of BMAD's usual homes that holds a plan, if that has an unfinished story."""
    homes = (layout.plan_in(home) for home in glob(root, *_HOMES) if home.is_dir())
    path = next(filter(None, homes), None) or next(iter(glob(root, "docs/epics.md")), None)
    try:
        return [path] if path and any(_status(story) != "done" for story in _stories(path).values()) else []
    except Invalid:
        return [path] if path else []


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    path = layout.plan_in(path) or path if path.is_dir() else path
    stories = _stories(path)
    if not stories:
        raise Invalid(
            f"{path}: holds no BMAD story", "Name `sprint-status.yaml`, `epics.md` or a story's file."
        )
    numbers = Numbers([(id, story.number, story.epic) for id, story in stories.items()])
    sprint = _sprint(path)
    entries = files.sprint_entries(read_text(sprint)) if sprint else []
    finished = {story_id(entry.key) for entry in entries if status_of(entry.status) == "done"}
    steps = []
    for id, story in stories.items():
        prose = [line for _, line in outline(story.text, story.file).prose()] if story.file else []
        planned = story.in_epic.text.split("\n") if story.in_epic else []
        named, complete, _ = dependencies([*planned, *prose], numbers, id, story.epic)
        # A story may not wait for a later one, so such a mention is about something else.
        earlier = [one for one in named if numbers.places.get(one, len(stories)) < numbers.places[id]]
        status = _status(story)
        territory = listed_files(prose or planned, root) if status == "open" else ()
        task = Task(
            id=id,
            title=_title(story),
            prompt=_prompt(story, status, Documents(story.file or path, root, len(stories)), path),
            deps=tuple(earlier),
            external=tuple(
                one for one in named if one not in stories and story_id(one) and one not in finished
            ),
            files=territory,
            allow_empty=status == "started",
            done=status == "done",
            skip=reason_to_skip(status),
            origin=Origin("bmad", str(path), id),
        )
        steps.append(Step(task, status == "started", story.epic, complete))
    tasks, findings = in_sequence(steps, path)
    bare = [t.id for t in tasks if not (t.done or t.skip or stories[t.id].file or stories[t.id].in_epic)]
    message = "Only a name says what to do in {}. Write its story file, or add it to the epics."
    disputed = [t.id for t in tasks if not (t.done or t.skip) and _own_status(stories[t.id]) == "done"]
    retrospectives = sum("retro" in entry.key for entry in entries if not files.is_story(entry))
    return Plan(
        name=f"story-{tasks[0].id}" if len(tasks) == 1 else "stories",
        source=str(path),
        format="bmad",
        tasks=tasks,
        protected=ledger(sprint, root) if sprint else (),
        findings=(
            *left_out(counted(retrospectives, "retrospective") if retrospectives and path == sprint else ""),
            *note("no_prompt", bare, message, warn=True),
            *note("disputed_status", disputed, _DISPUTED, warn=True),
            *findings,
        ),
    )


def own_files(origin: Origin) -> list[Path]:
    """BMAD has its agents keep their record in the story's file."""
    story = _story(origin)
    return [story.file] if story and story.file else []


def write_back(task: Task, tree: MergedTree) -> None:
    """Sets the story to done in the sprint status and in its own file, as far as it has those."""
    assert task.origin
    story, sprint = _story(task.origin), _sprint(Path(task.origin.path))
    if story and story.entry and sprint:
        tree.edit(sprint, files.mark_sprint, story.entry.key)
    if story and story.file:
        tree.edit(story.file, files.mark_story, task.origin.key)
    if not story:
        tree.warn(f"it is not marked done, as {task.origin.path} no longer holds it. Mark it by hand.")


def _story(origin: Origin) -> _Story | None:
    try:
        return _stories(Path(origin.path)).get(origin.key)
    except Invalid:
        return None


def _sprint(path: Path) -> Path | None:
    if path.is_file() and path.suffix != ".md" and files.SPRINT.search(read_text(path)):
        return path
    return layout.sprint_near(path)


def _stories(path: Path) -> dict[str, _Story]:
    """The stories that `path` lists, each with what the project's other files say about it."""
    folder = path if path.is_dir() else path.parent
    sprint = _sprint(path)
    entries = (
        [entry for entry in files.sprint_entries(read_text(sprint)) if files.is_story(entry)]
        if sprint
        else []
    )
    story_files = layout.stories_near(folder)
    is_epics = folder.name == "epics" if path.is_dir() else path != sprint and not _is_one_story(path)
    epic_files = (glob(path, "*.md") if path.is_dir() else [path]) if is_epics else layout.epics_near(folder)
    planned: dict[str, EpicStory] = {}
    for file in epic_files:
        for one in files.epic_stories(read_text(file), file) if file.is_file() else ():
            # A summary may list a story before the place that tells it in full.
            if one.id not in planned or len(one.text) > len(planned[one.id].text):
                planned[one.id] = one
    if path == sprint:
        stories = [_Story(story_id(entry.key) or entry.key, entry) for entry in entries]
    elif is_epics:
        stories = [_Story(id) for id in (sorted(planned, key=_in_order) if path.is_dir() else planned)]
    elif path.is_dir():
        own = {story_id(name) or name for name in layout.story_files(path)}
        stories = [_Story(id) for id in sorted(own, key=_in_order)]
    else:
        heading = STORY_HEADING.search(read_text(path))
        stories = [_Story(story_id(heading["id"] if heading else path.name) or path.stem, file=path)]
    within_limit(len(stories), path)
    entry_of = {story_id(entry.key): entry for entry in reversed(entries)}
    # Of several files with one number, such as a story and its review, the one with a story's parts counts.
    file_of = {story_id(name): file for name, file in sorted(story_files.items(), key=_is_story_last)}
    for story in stories:
        story.entry = story.entry or entry_of.get(story.number)
        story.in_epic = planned.get(story.number)
        by_key = story_files.get(story.entry.key) if story.entry else None
        story.file = story.file or by_key or file_of.get(story.number) or _named_file(story, folder)
    return dict(zip(distinct(story.number for story in stories), stories, strict=True))


def _is_one_story(path: Path) -> bool:
    ids = {story_id(match["id"]) for match in STORY_HEADING.finditer(read_text(path))}
    return layout.is_story_file(path) or (len(ids) == 1 and "epic" not in path.stem.lower())


def _is_story_last(entry: tuple[str, Path]) -> tuple[bool, int]:
    return layout.is_story_file(entry[1]), -len(entry[0])


def _named_file(story: _Story, folder: Path) -> Path | None:
    """The file of a sprint entry without a number, such as a spike."""
    path = folder / f"{story.number}.md"
    return path if re.fullmatch(r"[\w.-]{1,200}", story.number) and path.is_file() else None


def _in_order(id: str) -> list[tuple[int, str]]:
    return [(int(number), letter) for number, letter in re.findall(r"(\d+)([a-z]?)", id)]


def _status(story: _Story) -> Status:
    """The sprint status decides; without one, the story's own file."""
    return status_of(story.entry.status) if story.entry else _own_status(story)


def _own_status(story: _Story) -> Status:
    stated = files.story_status(story.text)
    return status_of(stated[1]) if stated else "open"


def _title(story: _Story) -> str:
    if heading := STORY_HEADING.search(story.text):
        return title_of(heading["title"])
    if story.in_epic:
        return story.in_epic.title
    key = story.entry.key if story.entry else story.number
    return one_line(re.sub(r"^[\d.-]+[a-z]?-", "", key).replace("-", " ").capitalize(), 80)


def _prompt(story: _Story, status: Status, documents: Documents, path: Path) -> str:
    own = story.text or (story.in_epic.text if story.in_epic else f"Story {story.number}: {_title(story)}")
    if status == "done":
        return _title(story)
    return prompt(
        own,
        section("Its epic", story.in_epic.epic if story.in_epic else ""),
        "The story is begun. See what the repository holds of it, and finish it."
        if status == "started"
        else "",
        documents.named_in(own),
        hands_off(path),
    )
