"""The files of a GSD project: which are plans, which are finished, and which plan a reference means."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

Key = tuple[str, ...]
"""An id in parts, without padding or case, so that `02-01`, `2.1` and `2_01` are one."""

_PLAN = re.compile(r"(?:([^.].*)-)?PLAN\.(?i:md)|PLAN-(\d.*)\.(?i:md)")
_SUMMARY = re.compile(r"(?:(.+)-)?SUMMARY\.(?i:md)|SUMMARY-(\d.*)\.(?i:md)")
_NUMBER = r"\d+[A-Za-z]?(?:\.\d+)*"
_NUMBERS = re.compile(rf"{_NUMBER}(?:-{_NUMBER})*(?=-|$)")
_RANGE = re.compile(r"(?i)(?:plans? )?(\d[\d.-]{0,20}?) ?(?:\.\.+| to | through ) ?(\d[\d.-]*)(?: \(|$)")
_IN_FOLDER = re.compile(rf"(?:^|/)({_NUMBER})(?:-[a-z][a-z-]*[-/]|/)(\d+)(?:-PLAN(?:\.md)?)?$")
"""A plan by its phase's folder and its own number: `02-api/01` or `02-api-01`."""
_PHASE = re.compile(rf"(?i:phase[-_ ]?|[A-Z]{{1,6}}-)?({_NUMBER})(?=[-_ ]|$)")


class PlanFile(NamedTuple):
    id: str
    path: Path
    phase: str
    """The phase's number as its folder spells it, or else the folder's name."""
    summary: Path | None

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
    spare = {key(_numbers(stem)): path for stem, path in summaries.items() if stem not in stems}
    spare = {numbers: path for numbers, path in spare.items() if numbers not in ((), key(phase))}
    found = [
        PlanFile(stem or phase, path, phase, summaries.get(stem) or spare.get(key(_numbers(stem))))
        for path, stem in plans.items()
        if not os.path.isdir(path)
    ]
    return sorted(found, key=lambda plan: (in_order(plan.id), plan.id))


def summary_paths(plan: Path) -> list[Path]:
    """Where a plan's summary belongs: under the plan's full name, or under its numbers alone."""
    head, _, tail = plan.name.rpartition("PLAN")
    names = [f"{head}SUMMARY{tail}"]
    if "-" in (numbers := _numbers(head)):
        names.append(f"{numbers}-SUMMARY.md")
    return [plan.with_name(name) for name in dict.fromkeys(names)]


class References:
    """Finds the plan behind each spelling of a `depends_on` entry."""

    def __init__(self, plans: Iterable[PlanFile]) -> None:
        self._local: dict[tuple[Path, Key], PlanFile] = {}
        self._global: dict[Key, PlanFile] = {}
        self._phases: dict[Key, list[PlanFile]] = {}
        plans = list(plans)
        for plan in plans:
            self._phases.setdefault(key(plan.phase), []).append(plan)
        # Whole ids go in last, so that they win over any other plan's short form.
        for whole in (False, True):
            for plan in reversed(plans):
                own, phase = key(plan.id if whole else _numbers(plan.id)), key(plan.phase)
                short = own[len(phase) :] if plan.has_phase else own
                if short:
                    self._local[phase_folder(plan.path), short] = plan
                    self._local[phase_folder(plan.path), own] = plan
                    self._global[(*phase, *short)] = plan

    def resolve(self, reference: str, source: PlanFile) -> list[PlanFile]:
        """The plan that `source` means by `reference`, or every plan of the phase or range that it names."""
        if ends := _RANGE.match(reference):
            first, last = (self._named(end, source) for end in ends.groups())
            if first and last and first[0].phase == last[-1].phase:
                plans = self._phases[key(first[0].phase)]
                return plans[plans.index(first[0]) : plans.index(last[-1]) + 1]
            return []
        return self._named(reference, source)

    def _named(self, reference: str, source: PlanFile) -> list[PlanFile]:
        text = re.split(r"\s[(#–—-]|:\s", reference, maxsplit=1)[0].rstrip("/")
        if (long := _IN_FOLDER.search(text[-300:])) and key(text) not in self._global:
            text = f"{long[1]}-{long[2]}"
        text = text.rpartition("/")[2]
        parts = key(re.sub(r"(?i)\.md$", "", text))
        wanted = tuple(part for part in parts if part not in ("plan", "plans", "summary", "phase", "phases"))
        phase = self._phases.get(wanted) or self._phases.get(key(phase_of(Path(text)))) or []
        phase = [] if key(source.phase) == key(phase[0].phase if phase else "") else phase
        if parts[:1] in (("phase",), ("phases",)) and "plan" not in parts:
            return phase
        folder = phase_folder(source.path)
        for spelling in (parts, wanted, key(_numbers("-".join(wanted)))):
            if spelling != wanted and spelling != parts and len(spelling) < 2:
                continue
            plan = self._local.get((folder, spelling)) or self._global.get(spelling)
            # A short form that would be the plan itself is a phase's number.
            if plan and (plan != source or len(spelling) > 1):
                return [plan]
        return phase if not re.match(rf"{_NUMBER}-\d", text) else []


def _numbers(id: str) -> str:
    """`07-01` of `07-01-gated-data`."""
    match = _NUMBERS.match(id)
    return match[0] if match else ""
