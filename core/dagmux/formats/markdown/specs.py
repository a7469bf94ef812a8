"""What Spec Kit and Kiro share: a `tasks.md` beside the documents that its tasks implement."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dagmux.base.text import listing, one_line
from dagmux.formats.shared import paths
from dagmux.formats.shared.notes import note
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.prompts import hands_off, prompt
from dagmux.plan.model import Finding, Task

_CITED = (
    "spec.md",
    "plan.md",
    "data-model.md",
    "research.md",
    "quickstart.md",
    "requirements.md",
    "design.md",
)
_ONLY_CHECKS = re.compile(
    r"\W*(?:final )?(?:(?:run|verify|validate|confirm|check|checkpoint)\b"
    r"|(?:read|review|inspect|audit) (?:`|current |existing ))",
    re.IGNORECASE,
)


def spec_name(path: Path) -> str:
    """`specs/004-tts-api/tasks.md` is `004-tts-api`."""
    return path.parent.name if path.stem == "tasks" else path.stem


def background(path: Path, root: Path | None, names: Iterable[str]) -> str:
    """The end of every prompt: which of the documents `names` stand beside `path`, and where."""
    found = [f"`{name}`" for name in names if (path.parent / name).exists()]
    if not found:
        return hands_off(path)
    folder = inside(path.parent, root)
    where = (
        f"`{folder}` or, where your worktree lacks them, in `{path.parent}`" if folder else f"`{path.parent}`"
    )
    return prompt(f"Read {listing(found, 10)} first, in {where}.", hands_off(path))


def territory(text: str, path: Path, root: Path | None) -> tuple[str, ...]:
    """The paths in a task of the spec at `path`, less the spec's own documents, which tasks merely cite."""
    return tuple(
        file
        for file in paths.mentioned(text, root, prose=True)
        if paths.exists(file, root) or not (file in _CITED or paths.exists(file, path.parent))
    )


def title_of(text: str) -> str:
    """The words after a task's number, without the end of an emphasis that opened before it."""
    return one_line(text.replace("**", "", text.count("**") % 2) if "/**" not in text else text, 80)


def only_checks(title: str) -> bool:
    """Whether a task such as "Run the full test suite" can be done without changing anything."""
    return bool(_ONLY_CHECKS.match(title))


def repeat_notes(tasks: Sequence[Task], written: Sequence[str]) -> list[Finding]:
    """Says which tasks were renamed because the number that is `written` for them occurs twice."""
    renamed = [task.id for task, id in zip(tasks, written, strict=True) if task.id != id and not task.done]
    return note("repeated_id", renamed, "A number is used again, so the repeat is called {}.")


class Spans:
    """Reads a range of tasks, such as `T009-T012`, by the order of the file."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = list(ids)
        self._places = {id: place for place, id in enumerate(self._ids)}

    def between(self, first: str, last: str) -> list[str]:
        """The ids from `first` to `last`, which may be empty; just those two where they span nothing."""
        start, end = self._places.get(first), self._places.get(last)
        if start is None or end is None or start > end:
            return [id for id in (first, last) if id]
        return self._ids[start : end + 1]
