"""Everything that a plan's author should hear before it runs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from dagmux.advice import commands, gaps, long_chain, mentions, overlaps
from dagmux.advice.survey import Survey
from dagmux.config.model import Config
from dagmux.plan.graph import ancestors
from dagmux.plan.model import Finding, Plan, Task
from dagmux.plan.result_faults import unjudged

MOST_OF_A_KIND = 100
_LEVELS = ("error", "warning", "info")


def findings(plan: Plan, config: Config, *, strict: bool = False, root: Path | None = None) -> list[Finding]:
    """The plan's own findings and the checker's, gravest first. With `strict`, an overlap is an error.

    `root` is where the plan's paths start; by default, the current repository.
    """
    if root is None:
        from dagmux.repo import find_root

        root = find_root() or Path.cwd()
    survey = Survey(plan.tasks, config.merge.shared, config.ignore_case)
    exclusive = config.overlap == "exclusive"
    level: Literal["error", "warning"] = "error" if strict else "warning"
    found = [
        *plan.findings,
        *overlaps.between_tasks(survey, level, exclusive=exclusive),
        *_contested_winners(plan.tasks, config, level),
        *mentions.of_unmade_files(survey, root),
        *gaps.missing_producers(plan.tasks),
        *unjudged(plan.tasks),
        *gaps.unknown_agents(survey.tasks, config),
        *gaps.odd_paths(survey.tasks),
        *commands.lock_prone(survey, config),
        *gaps.unknown_territories(survey.tasks),
        *gaps.missing_instructions(survey.tasks),
        *overlaps.bottleneck(survey, exclusive=exclusive),
        *long_chain.offer(plan, survey.tasks, root),
    ]
    return sorted(_capped(found), key=lambda finding: _LEVELS.index(finding.level))


def _contested_winners(
    tasks: Sequence[Task], config: Config, level: Literal["error", "warning"]
) -> Iterator[Finding]:
    """Candidates claim no territory, so nothing keeps another task off the files that a winner changes."""
    by_id = {task.id: task for task in tasks}
    finals = {}
    for task in tasks:
        if task.pick and task.pick.merge:
            entries = [by_id[id] for id in sorted(ancestors(by_id, task.id)) if by_id[id].candidate]
            files = tuple(path for one in entries if one.group == task.group for path in one.files)
            finals[task.id] = replace(task, result="", files=files)
    if finals:
        survey = Survey([*(by_id | finals).values()], config.merge.shared, config.ignore_case)
        found = overlaps.between_tasks(survey, level, exclusive=False)
        yield from (finding for finding in found if finals.keys() & finding.tasks)


def _capped(found: Iterable[Finding]) -> Iterable[Finding]:
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for finding in found:
        kinds.setdefault((finding.level, finding.kind), []).append(finding)
    for same in kinds.values():
        yield from same[:MOST_OF_A_KIND]
        if rest := same[MOST_OF_A_KIND:]:
            tasks = tuple(dict.fromkeys(id for finding in rest for id in finding.tasks))
            yield Finding(rest[0].level, rest[0].kind, tasks, f"{len(rest):,} more findings of this kind.")
