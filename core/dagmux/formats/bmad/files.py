"""BMAD's three kinds of file: the sprint status, the epics, and one file for each story."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dagmux.formats.markdown.outline import outline
from dagmux.formats.markdown.sections import heading_ends, title_of
from dagmux.formats.shared.line_edit import Lines, with_value
from dagmux.formats.shared.status import status_of

SPRINT_FILES = ("sprint-status.yaml", "sprint-status.yml")
SPRINT = re.compile(r"^development_status *:", re.MULTILINE)
STORY_HEADING = re.compile(
    r"^(?P<level>#{1,5} |\*\*)[^\w\n]*+Story[ -](?P<id>\d{1,4}[a-z]?(?:[.-]\d{1,4}[a-z]?){1,2})\b"
    r"[*\s]*?[:：.–—-]*+[ \t]*+(?P<title>.*)",
    re.MULTILINE | re.IGNORECASE,
)
_STORY_KEY = re.compile(
    r"(?:story-)?(\d{1,4}[a-z]?)[.-](\d{1,4}[a-z]?)(?:\.(\d{1,3}))?(?![a-z\d])", re.IGNORECASE
)
_ENTRY = re.compile(r"""\s++["']?([^\s#:"'][^:"']*+)["']?\s*+:\s*+["']?([^#"']*+)""")
_NO_STORY = re.compile(r"(?:[a-z]+-)?epic-[\w.]+|.*retrospective.*", re.IGNORECASE)
_STATUS = re.compile(r"[#*\s-]*+status[*\s]*+(?:[:：][*\s]*+(.*)|$)", re.IGNORECASE)


class SprintEntry(NamedTuple):
    key: str
    status: str
    line: int
    field: str
    """The key on that line: the entry's own, or `status` where the entry is a mapping."""


class EpicStory(NamedTuple):
    id: str
    title: str
    text: str
    epic: str
    """The heading and the introduction of its epic."""


def story_id(name: str) -> str | None:
    """`1.2` for a key or a file name such as `1-2-log-in`, `1.2.story.md` or `story-1.2.md`."""
    match = _STORY_KEY.match(name)
    return ".".join(part.lower().lstrip("0") or "0" for part in match.groups() if part) if match else None


def sprint_entries(text: str) -> list[SprintEntry]:
    """The entries of `development_status`. It is read by lines, as the file's head is often no valid YAML."""
    entries: list[SprintEntry] = []
    within, depth = False, 0
    for number, line in enumerate(Lines(text.removeprefix("\ufeff"))):
        if re.match(r"[^\s#]", line):
            within = bool(SPRINT.match(line))
        elif within and (match := _ENTRY.match(line)):
            key, value, indent = match[1].strip(), match[2].strip(), len(line) - len(line.lstrip())
            if not entries or indent <= depth or story_id(key) or _NO_STORY.fullmatch(key):
                entries.append(SprintEntry(key, value, number, key))
                depth = indent
            elif key == "status":
                entries[-1] = entries[-1]._replace(status=value, line=number, field=key)
    return [entry for entry in entries if entry.status or story_id(entry.key)]


def is_story(entry: SprintEntry) -> bool:
    """Whether an entry is work, rather than an epic or its retrospective."""
    return bool(story_id(entry.key)) or not _NO_STORY.fullmatch(entry.key)


def mark_sprint(text: str, key: str, path: Path) -> str:
    """The sprint status `text` with the entry `key` done."""
    entry = {entry.key: entry for entry in sprint_entries(text)}[key]
    lines = Lines(text)
    if status_of(entry.status) != "done":
        lines[entry.line] = with_value(lines[entry.line], entry.field, "done")
    return lines.text()


def epic_stories(text: str, path: Path) -> Iterator[EpicStory]:
    """The stories of an epics file, which are headings or bold lines."""
    document = outline(text, path, as_meant=True)
    ends = heading_ends(document)
    starts = [(n, match) for n, line in document.prose() if (match := STORY_HEADING.match(line))]
    headings = iter(document.headings)
    heading, following = next(headings), next(headings, None)
    for place, (start, match) in enumerate(starts):
        while following and following.line <= start:
            heading, following = following, next(headings, None)
        end = min(ends[heading], starts[place + 1][0] if place + 1 < len(starts) else len(document.lines))
        epics = [one for one in heading.trail if re.match(r"(?i)\W*epic\b", one.text)]
        introduction = "\n".join(epics[-1].body).partition("**Story")[0].strip()[:2000] if epics else ""
        epic = f"{epics[-1].text}\n\n{introduction}" if epics else ""
        own = "\n".join(document.lines[start:end]).strip().removesuffix("---").strip()
        yield EpicStory(story_id(match["id"]) or match["id"], title_of(match["title"]), own, epic)


def story_status(text: str) -> tuple[int, str] | None:
    """The line and the value of a story's status: `Status: Done`, or the line under a heading "Status"."""
    lines = Lines(text)[:60]
    for number, line in enumerate(lines):
        if match := _STATUS.fullmatch(line.rstrip()):
            if match[1]:
                return number, match[1]
            below = ((n, one.strip()) for n, one in enumerate(lines[number + 1 :], number + 1) if one.strip())
            return next((found for found in below if not found[1].startswith("#")), None)
    return None


def mark_story(text: str, key: str, path: Path) -> str:
    """The story file `text` with its status done, in the case that the file uses."""
    found = story_status(text)
    if not found or status_of(found[1]) == "done":
        return text
    number, value = found
    lines = Lines(text)
    word = value.strip("*'\" ")
    before, _, after = lines[number].rpartition(word)
    lines[number] = f"{before}{'done' if word.islower() else 'Done'}{after}"
    return lines.text()
