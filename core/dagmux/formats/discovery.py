"""Finding plans in the places where their tools keep them, without walking the repository."""

import re
from pathlib import Path

from dagmux.base.text import listing
from dagmux.errors import Invalid
from dagmux.formats.recognise import KNOWN, is_gsd_folder

_PLACES = (
    "specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    ".taskmaster/tasks/tasks.json",
    "tasks/tasks.json",
    ".beads/issues.jsonl",
    ".orchestration/graph.json",
    ".gitcore/features.json",
)
_OWN_FILES = ("tasks.md", "tasks.json", "issues.jsonl", "graph.json", "features.json", "*/tasks.md")
_TOML_PLACES = ("*.toml", "plans/*.toml", ".dagmux/*.toml", "docs/plans/*.toml")
_CHECKLIST_NAMES = re.compile(r"(?:.*[-_.])?(?:todo|tasks|plan|checklist|backlog|roadmap)\.md", re.IGNORECASE)
_TASK_TABLE = re.compile(rb"^\s*\[\[\s*(?:task|pattern)\s*\]\]", re.MULTILINE)
_OPEN_BOX = re.compile(rb"^[ \t]*(?:[-*+]|\d+[.)]) +\[ \]", re.MULTILINE)
_PEEK_BYTES = 64 * 1024


def discover(root: Path) -> list[Path]:
    """The plans in the repository at `root`: dagmux's own first, and loose checklists last."""
    found = [path for path in _glob(root, *_TOML_PLACES) if _holds(path, _TASK_TABLE)]
    for home in (root / ".planning", root / ".gsd"):
        phases = [folder for folder in _glob(home, "phases/*") if _has_open_plan(folder)]
        found += [*phases, home] if len(phases) > 1 else phases
    found += _glob(root, *_PLACES)
    notes = [path for path in _glob(root, "*.md", "docs/*.md") if _CHECKLIST_NAMES.fullmatch(path.name)]
    return found + [path for path in notes if _holds(path, _OPEN_BOX)]


def only_plan_in(folder: Path) -> Path:
    """The plan that someone means by naming `folder`."""
    homes = [home for home in (folder / ".planning", folder / ".gsd") if is_gsd_folder(home)]
    others = [path for path in discover(folder) if not any(path.is_relative_to(home) for home in homes)]
    found = list(dict.fromkeys([*homes, *others, *_glob(folder, *_OWN_FILES)]))
    if not found:
        raise Invalid(f"{folder}: this folder holds no plan", KNOWN)
    if len(found) > 1:
        raise Invalid(f"{folder}: holds {len(found)} plans", f"Name one: {listing([str(p) for p in found])}.")
    return found[0]


def _glob(folder: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _holds(path: Path, mark: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(mark.search(file.read(_PEEK_BYTES).removeprefix(b"\xef\xbb\xbf")))
    except OSError:
        return False


def _has_open_plan(folder: Path) -> bool:
    from dagmux.formats.gsd.layout import plans_in

    return folder.is_dir() and any(not plan.done for plan in plans_in(folder))
