"""GSD's `depends_on`: the references in it, and the plan that each one means."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dagmux.formats.gsd.layout import NUMBER, Key, PlanFile, key, numbers, phase_folder, phase_of
from dagmux.formats.shared.frontmatter import texts

_BETWEEN_REFERENCES = re.compile(
    r"(?:[,;&+]| and |(?<!\.)(?<! to)(?<!through) (?=\d+[-.]\d))(?![^()]{0,200}\))"
)
_REFERENCE = re.compile(r"(?i)(?:(?:plan|phase)s? )?\S*\d\S*(?: (?:to|through) \S+)?(?: \(.*\))?|")
_NOTHING = ("none", "nothing", "null", "~", "n/a", "-", "[]")
_RANGE = re.compile(r"(?i)(?:plans? )?(\d[\d.-]{0,20}?) ?(?:\.\.+| to | through ) ?(\d[\d.-]*)(?: \(|$)")
_IN_FOLDER = re.compile(rf"(?:^|/)({NUMBER})(?:-[a-z][a-z-]*[-/]|/)(\d+)(?:-PLAN(?:\.md)?)?$")
"""A plan by its phase's folder and its own number: `02-api/01` or `02-api-01`."""
_REMARK = re.compile(r"\s[(#–—-]|:\s")
_PHASE_AND_PLAN = re.compile(rf"{NUMBER}-\d")
_FILLERS = ("plan", "plans", "summary", "phase", "phases")


def written(depends_on: Any) -> list[str]:
    """Each reference by itself, whether the value is a list, a line of several, or tables."""
    entries = depends_on if isinstance(depends_on, list) else [depends_on]
    references: list[str] = []
    for entry in texts([_with_phase(entry) for entry in entries]):
        parts = [part.strip() for part in _BETWEEN_REFERENCES.split(" ".join(entry.split()))]
        # Only a list of ids is split: free text stays as its author wrote it.
        is_list = all(len(part) < 300 and _REFERENCE.fullmatch(part) for part in parts)
        if is_list and re.fullmatch(r"(?i)phases? \S+", parts[0]):
            parts = [f"Phase {part}" if re.fullmatch(r"[\d.]+", part) else part for part in parts]
        references += filter(None, parts) if is_list else [entry]
    return [text for text in dict.fromkeys(references) if text.lower().split(" (")[0] not in _NOTHING]


def _with_phase(entry: Any) -> Any:
    """`{phase: 02-api, plan: 01}` as `02-01`, and `{phase: 2}` as `Phase 2`; any other entry as it is."""
    if not isinstance(entry, dict) or not isinstance(phase := entry.get("phase"), str):
        return entry
    plan = entry.get("plan", "")
    for whole in (plan, phase):
        if isinstance(whole, str) and _PHASE_AND_PLAN.match(whole):
            return whole[:300]
    number = phase_of(Path(phase[:300]))
    return f"{number}-{plan[:300]}" if plan and isinstance(plan, str) else f"Phase {number}"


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
                own, phase = key(plan.id if whole else numbers(plan.id)), key(plan.phase)
                # Beside `02-flags`, the `01` of `01-types` is the plan's own number, even in phase 01.
                is_own_number = plan.self_numbered and own == phase
                short = own[len(phase) :] if plan.has_phase and not is_own_number else own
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
        name = self._bare(reference)
        words = key(re.sub(r"(?i)\.md$", "", name))
        wanted = tuple(word for word in words if word not in _FILLERS)
        if words[:1] in (("phase",), ("phases",)) and "plan" not in words:
            return self._other_phase(name, wanted, source)
        if plan := self._plan(words, wanted, source):
            return [plan]
        # `02-09` is a plan that is missing, not all of phase 2.
        return [] if _PHASE_AND_PLAN.match(name) else self._other_phase(name, wanted, source)

    def _bare(self, reference: str) -> str:
        """`reference` without its remark and its folders."""
        text = _REMARK.split(reference, maxsplit=1)[0].rstrip("/")
        if (long := _IN_FOLDER.search(text[-300:])) and key(text) not in self._global:
            return f"{long[1]}-{long[2]}"
        return text.rpartition("/")[2]

    def _plan(self, words: Key, wanted: Key, source: PlanFile) -> PlanFile | None:
        without_slug = key(numbers("-".join(wanted)))
        for spelling in (words, wanted, without_slug) if len(without_slug) > 1 else (words, wanted):
            plan = self._local.get((phase_folder(source.path), spelling)) or self._global.get(spelling)
            # A short form that would be the plan itself is a phase's number.
            if plan and (plan != source or len(spelling) > 1):
                return plan
        return None

    def _other_phase(self, name: str, wanted: Key, source: PlanFile) -> list[PlanFile]:
        plans = self._phases.get(wanted) or self._phases.get(key(phase_of(Path(name)))) or []
        return [] if plans and key(plans[0].phase) == key(source.phase) else plans
