"""Finding plans in the places where their tools keep them, without walking the repository."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dagmux.base.text import listing
from dagmux.errors import Invalid
from dagmux.formats.recognition import KNOWN, matches
from dagmux.formats.registry import FORMATS, Format
from dagmux.formats.shared.places import glob
from dagmux.formats.shared.source import Fit, Source

_NO_PLANS = ("readme", "index", "template", "agents", "claude")


def discover(root: Path) -> list[Path]:
    """The plans with work left in the repository at `root`, in the order of the formats."""
    return _found(root, FORMATS.values(), finished=False)


def only_plan_in(folder: Path, format: Format | None = None) -> Path:
    """The plan that someone means by naming `folder`, among those of `format` where that is given."""
    formats = [format] if format else list(FORMATS.values())
    # A repository's GSD phases count as one plan, the whole project.
    homes = [home for home in glob(folder, ".planning", ".gsd") if home.is_dir() and matches(Source(home))]
    found = [home for home in homes if FORMATS["gsd"] in formats]
    usual = _found(folder, formats, finished=False) or _found(folder, formats, finished=True)
    found += [path for path in usual if not any(path.is_relative_to(home) for home in homes)]
    found += glob(folder, "tasks.md", "tasks.json", "issues.jsonl", "graph.json", "features.json")
    found = list(dict.fromkeys(found or glob(folder, "*/tasks.md") or glob(folder, "plan.md")))
    if not found:
        raise Invalid(f"{folder}: this folder holds no plan", KNOWN)
    if len(found) > 1:
        raise Invalid(f"{folder}: holds {len(found)} plans", f"Name one: {listing([str(p) for p in found])}.")
    return found[0]


def _found(folder: Path, formats: Iterable[Format], *, finished: bool) -> list[Path]:
    found: dict[Path, None] = {}
    for format in formats:
        if not format.places:
            found |= dict.fromkeys(getattr(format.load(), "find", lambda _: ())(folder))
        for path in glob(folder, *_from(folder, format.places)):
            if path not in found and _is_plan(path, finished=finished):
                found[path] = None
    return list(found)


def _from(folder: Path, places: Iterable[str]) -> Iterator[str]:
    """`places`, and what is left of each where `folder` is a part of the way, as `openspec/changes` is."""
    for place in places:
        yield place
        parts = place.split("/")
        for depth in range(1, len(parts)):
            if folder.resolve().match("/".join(parts[:depth])):
                yield "/".join(parts[depth:])


def _is_plan(path: Path, *, finished: bool) -> bool:
    """Whether `path` is clearly a plan, and has work left unless `finished` plans count too."""
    if path.stem.lower().rpartition("_")[2] in _NO_PLANS or not (path.is_file() or path.is_dir()):
        return False
    try:
        found = matches(Source(path))
        if not found or found[0].fit is Fit.POSSIBLE:
            return False
        return finished or any(not task.done for task in found[0].format.load().read(path, None).tasks)
    except Invalid:
        return True  # A broken plan is listed, so that its error can be seen.
