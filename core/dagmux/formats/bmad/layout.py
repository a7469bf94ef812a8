"""Where a BMAD project keeps its files, relative to the one that the operator names."""

import re
from pathlib import Path

from dagmux.formats.bmad.files import SPRINT_FILES, story_id
from dagmux.formats.shared.places import glob, holds

_STORY_FOLDERS = ("implementation-artifacts", "sprint-artifacts", "stories")
_HAS_STORY = re.compile(rb"^(?:#+ |\*\*)[^\w\n]*Story[ -]\d+[a-z]?[.-]\d", re.MULTILINE)
_HAS_TASKS = re.compile(rb"^#+ (?:Tasks ?/ ?Subtasks|Dev Agent Record|Dev Notes)", re.MULTILINE)


def plan_in(folder: Path) -> Path | None:
    """What stands for the project in `folder`: its sprint status, its folder of stories, or its epics."""
    is_output = folder.name in ("_bmad-output", "planning-artifacts")
    homes = [folder, *(folder / name for name in _STORY_FOLDERS)] if is_output else [folder]
    if sprints := [path for home in homes for path in glob(home, *SPRINT_FILES)]:
        return sprints[0]
    if is_output and (epics := glob(folder, "epics.md", "epics", "planning-artifacts/epics*")):
        return epics[0]
    has_epics = folder.name == "epics" and any(holds(path, _HAS_STORY) for path in folder.glob("*.md"))
    return folder if has_epics or any(map(is_story_file, story_files(folder).values())) else None


def is_story_file(path: Path) -> bool:
    return holds(path, _HAS_STORY) and holds(path, _HAS_TASKS)


def sprint_near(path: Path) -> Path | None:
    """The sprint status that tracks the stories of an epics file, a story file or their folder."""
    folder = path if path.is_dir() else path.parent
    return next(
        iter(
            _near(folder, [f"{home}/{name}" for home in (".", *_STORY_FOLDERS[:2]) for name in SPRINT_FILES])
        ),
        None,
    )


def epics_near(folder: Path) -> list[Path]:
    """The epics that belong to the sprint status or the stories in `folder`."""
    patterns = [
        f"{home}/{name}" for home in (".", "*planning-artifacts") for name in ("*epics*.md", "epics/*.md")
    ]
    return _near(folder, patterns)


def stories_near(folder: Path) -> dict[str, Path]:
    """The story files that belong to the sprint status or the epics in `folder`."""
    homes = [folder, *_near(folder, [*_STORY_FOLDERS, "implementation-artifacts/stories"])]
    return {name: path for home in reversed(homes) for name, path in story_files(home).items()}


def story_files(folder: Path) -> dict[str, Path]:
    """The Markdown files in `folder` that are named like stories, by their names without `.md`."""
    return {path.stem: path for path in glob(folder, "*.md") if story_id(path.name) and path.is_file()}


def _near(folder: Path, patterns: list[str]) -> list[Path]:
    """The matches in `folder` or else above it, as far up as BMAD's own folders go."""
    homes = [folder]
    while homes[-1].name in (*_STORY_FOLDERS, "epics") or homes[-1].name.endswith("planning-artifacts"):
        homes.append(homes[-1].parent)
    patterns = [pattern.removeprefix("./") for pattern in patterns]
    return next((found for home in homes if (found := glob(home, *patterns))), [])
