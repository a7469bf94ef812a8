"""What keeps tasks from running side by side: territories that meet, hot files, and long chains."""

from collections.abc import Iterator
from typing import Literal

from dagmux.advice.survey import Survey
from dagmux.base.text import duration, listing
from dagmux.plan.globs import Glob
from dagmux.plan.model import Finding
from dagmux.plan.territory import narrower
from dagmux.schedule.priority import chains, critical_path

MOST_PAIRS = 100
REMEDIES = (
    "Order the tasks with `deps`, give the file one owner or a later task that aggregates, or split the file."
)


def between_tasks(
    survey: Survey, level: Literal["error", "warning"], *, exclusive: bool
) -> Iterator[Finding]:
    """A finding for each pair of tasks that overlap; with too many pairs, one for each contested path."""
    outcome = "so they take turns" if exclusive else "so their changes may conflict"
    clashes = list(_clashes(survey))
    rivals: dict[str, int] = {}
    for _, id, mask in clashes:
        rivals[id] = rivals.get(id, 0) | mask
    if sum(mask.bit_count() for mask in rivals.values()) <= 2 * MOST_PAIRS:
        for id in survey.ids(survey.mask(rivals)):
            for other in survey.ids(rivals[id]):
                if survey.bit[other] > survey.bit[id]:
                    paths = listing(_places(survey, id, other), 10)
                    message = f"`{id}` and `{other}` overlap on {paths}, {outcome}. {REMEDIES}"
                    yield Finding(level, "overlap", (id, other), message)
        return
    claimants: dict[Glob, dict[str, int]] = {}
    for glob, id, mask in clashes:
        claimants.setdefault(glob, {})[id] = mask
    for glob, masks in sorted(claimants.items(), key=lambda item: -len(item[1])):
        ids = tuple(dict.fromkeys([*masks, next(survey.ids(next(iter(masks.values()))))]))
        yield Finding(level, "overlap", ids, f"{listing(ids)} overlap on {glob.text}, {outcome}. {REMEDIES}")


def bottleneck(survey: Survey, *, exclusive: bool) -> Iterator[Finding]:
    """The chain or the hot file that limits the speed-up most."""
    minutes = survey.minutes
    total = sum(minutes[task.id] for task in survey.tasks)
    ids = critical_path(survey.tasks, chains(survey.tasks, minutes))
    steps = " -> ".join(ids if len(ids) <= 8 else [*ids[:5], f"({len(ids) - 7} more)", *ids[-2:]])
    subject, remedy = f"The chain {steps}", "Drop a dependency that is not needed, or split a task."
    if exclusive and survey.owners:
        hot = max(survey.owners, key=lambda glob: sum(map(minutes.__getitem__, survey.owners[glob])))
        globs = [hot] if hot.wild else [g for g in survey.territories.index.meeting(hot) if _holds(g, hot)]
        users = tuple(dict.fromkeys(id for glob in globs for id in survey.owners[glob]))
        if sum(map(minutes.__getitem__, users)) > sum(map(minutes.__getitem__, ids)):
            ids, subject = users, f"{hot.text}, which {len(users)} tasks change in turn,"
            remedy = "Give it one owner, split it, or list it under `shared` in [merge]."
    load = sum(map(minutes.__getitem__, ids))
    if len(ids) > 1 and load:
        share = f"{duration(load * 60)} of the {duration(total * 60)} of work"
        message = f"{subject} takes {share}, which limits the speed-up to {total / load:.1f}x. {remedy}"
        yield Finding("info", "bottleneck", ids, message)


def _holds(glob: Glob, path: Glob) -> bool:
    return narrower(glob, path) == path.text


def _clashes(survey: Survey) -> Iterator[tuple[Glob, str, int]]:
    """Each entry of a task's territory that others could be in at the same time, and those others."""
    masks = {glob: survey.mask(ids) for glob, ids in survey.owners.items()}
    for glob, ids in survey.owners.items():
        there = 0
        for other in survey.territories.index.meeting(glob):
            there |= masks[other]
        for id in ids:
            if there != survey.bit[id] and (rivals := survey.beside(id, there)):
                yield glob, id, rivals


def _places(survey: Survey, one: str, other: str) -> list[str]:
    territories = survey.territories
    theirs = set(territories.of[other])
    met = ((own, glob) for own in territories.of[one] for glob in territories.index.meeting(own))
    return list(dict.fromkeys(narrower(own, glob) for own, glob in met if glob in theirs))
