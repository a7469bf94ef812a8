"""The files of a GSD project: which are plans, and which of those are finished."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

Key = tuple[str, ...]
"""An id in parts, without padding or case, so that `02-01`, `2.1` and `2_01` are one."""

_PLAN = re.compile(r"(?:([^.].*)-)?PLAN\.(?i:md)|PLAN-(\d.*)\.(?i:md)")
_SUMMARY = re.compile(r"(?:(.+)-)?SUMMARY\.(?i:md)|SUMMARY-(\d.*)\.(?i:md)")
NUMBER = r"\d+[A-Za-z]?(?:\.\d+)*"
_NUMBERS = re.compile(rf"{NUMBER}(?:-{NUMBER})*(?=-|$)")
_PHASE = re.compile(rf"(?i:phase[-_ ]?|[A-Z]{{1,6}}-)?({NUMBER})(?=[-_ ]|$)")


class PlanFile(NamedTuple):
    id: str
    path: Path
    phase: str
    """The phase's number as its folder spells it, or else the folder's name."""
    summary: Path | None
    self_numbered: bool = False
    """Whether its phase counts plans without the phase's number, as in `01-types` and `02-flags`."""

    @property
    def done(self) -> bool:
        return self.summary is not None

    @property
    def has_phase(self) -> bool:
        """Whether the id opens with the phase's number, as `03-01` does and `01` does not."""
        own, phase = key(self.id), key(self.phase)
        return own[: len(phase)] == phase and len(own) > len(phase)


@lru_cache(maxsize=256)
def key(text: str) -> Key:
    return tuple(re.sub(r"^0+(?=\d)", "", part) for part in re.findall(r"[^\W_]+", text.lower()))


def in_order(text: str) -> list[tuple[int, int, str]]:
    """A sort key that puts `2` before `2.1` before `2A` before `10`, and numbers before words."""
    parts = re.findall(r"\d{1,9}|[^\W\d_]+", text.lower())
    return [(0, int(part), "") if part.isdecimal() else (1, 0, part) for part in parts]


def phase_of(folder: Path) -> str:
    number = _PHASE.match(folder.name)
    return number[1] if number else folder.name


def phase_folder(plan: Path) -> Path:
    return plan.parent.parent if plan.parent.name == "plans" else plan.parent


def plans_in(folder: Path) -> list[PlanFile]:
    """The plans of one phase, in the order of their numbers."""
    phase = phase_of(folder)
    files = [*folder.glob("*"), *folder.glob("plans/*")]
    plans = {path: match[1] or match[2] or "" for path in files if (match := _PLAN.fullmatch(path.name))}
    summaries = {
        match[1] or match[2] or "": path for path in files if (match := _SUMMARY.fullmatch(path.name))
    }
    stems = set(plans.values())
    # A summary may leave out or change its plan's slug. The phase's own summary finishes no plan.
    spare = {key(numbers(stem)): path for stem, path in summaries.items() if stem not in stems}
    self_numbered = any(len(own := key(numbers(stem))) == 1 and own != key(phase)[:1] for stem in stems)
    if not self_numbered or any(len(key(numbers(stem))) > 1 for stem in stems):
        spare.pop(key(phase), None)
    spare.pop((), None)
    found = [
        PlanFile(
            stem or phase, path, phase, summaries.get(stem) or spare.get(key(numbers(stem))), self_numbered
        )
        for path, stem in plans.items()
        if not os.path.isdir(path)
    ]
    return sorted(found, key=lambda plan: (in_order(plan.id), plan.id))


def summary_paths(plan: Path) -> list[Path]:
    """Where a plan's summary belongs: under the plan's full name, or under its numbers alone."""
    head, _, tail = plan.name.rpartition("PLAN")
    names = [f"{head}SUMMARY{tail}"]
    if "-" in (short := numbers(head)):
        names.append(f"{short}-SUMMARY.md")
    return [plan.with_name(name) for name in dict.fromkeys(names)]


def numbers(id: str) -> str:
    """`07-01` of `07-01-gated-data`."""
    match = _NUMBERS.match(id)
    return match[0] if match else ""
