"""Grouping incidents so that no two groups share a file."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from dagmux.formats.shared.tasks import distinct
from dagmux.incidents.files import Files
from dagmux.incidents.history import History
from dagmux.incidents.model import Incident, Island
from dagmux.plan.model import RESERVED_IDS


class _Groups:
    """These are disjoint sets of paths, and of the tuples that stand for things without a path."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def of(self, member: Hashable) -> Hashable:
        parents = self._parents
        while (parent := parents.setdefault(member, member)) != member:
            parents[member] = member = parents[parent]
        return member

    def join(self, first: Hashable, others: Iterable[Hashable]) -> None:
        for other in others:
            self._parents[self.of(other)] = self.of(first)

    def paths(self) -> list[str]:
        return sorted(member for member in self._parents if isinstance(member, str))


def islands(incidents: Sequence[Incident], files: Files, history: History) -> list[Island]:
    """Return the islands, those with the most failures first."""
    groups = _Groups()
    for incident in incidents:
        subject = files.subject(incident.test_file)
        suggested = [("island", str(incident.suggested_island))] if incident.suggested_island else []
        groups.join(
            _anchor(incident), [_anchor(incident), *incident.files, *filter(None, [subject]), *suggested]
        )
    _grow(groups, files, history)

    members: dict[Hashable, list[Incident]] = {}
    for incident in incidents:
        members.setdefault(groups.of(_anchor(incident)), []).append(incident)
    territories: dict[Hashable, list[str]] = {group: [] for group in members}
    for path in groups.paths():
        territories[groups.of(path)].append(path)
    ranked = sorted(
        members, key=lambda group: (-sum(one.count for one in members[group]), territories[group])
    )
    ids = distinct(_name(members[group]) for group in ranked)
    return [
        Island(
            id, tuple(territories[group]), tuple(replace(one, suggested_island=id) for one in members[group])
        )
        for id, group in zip(ids, ranked, strict=True)
    ]


def _anchor(incident: Incident) -> Hashable:
    """Failures that name no file could be anywhere, so one worker takes them all."""
    return incident.files[0] if incident.files else ("unplaced", str(incident.suggested_island or ""))


def _grow(groups: _Groups, files: Files, history: History) -> None:
    """Add the files that change with just one island, and join islands whose files change together."""
    seeds = set(groups.paths())
    _join_co_changed(groups, seeds, files, history)
    claims: dict[str, set[Hashable]] = {}
    for seed in seeds:
        for path in (history.co_changed(seed) & files.paths) - seeds:
            claims.setdefault(path, set()).add(groups.of(seed))
    for path, (group, *rivals) in claims.items():
        if not rivals:
            groups.join(group, [path])
    _join_co_changed(groups, set(groups.paths()), files, history)
    # An incident may name a folder, which covers the files of others.
    held = set(groups.paths())
    for path in held:
        groups.join(path, held.intersection(map(str, PurePosixPath(path).parents)))


def _join_co_changed(groups: _Groups, paths: set[str], files: Files, history: History) -> None:
    for path in paths:
        groups.join(path, history.mutually_co_changed(path) & files.paths)


def _name(incidents: Sequence[Incident]) -> str:
    suggested = [str(one.suggested_island) for one in incidents if one.suggested_island]
    stems = [PurePosixPath(one.file) for one in incidents if one.file]
    names = suggested or [
        f"fix-{path.parent.name if path.stem in ('__init__', 'index', 'mod') else path.stem}"
        for path in stems
    ]
    name = Counter(names).most_common(1)[0][0] if names else "fix-unplaced"
    name = re.sub(r"[^\w.-]+", "-", name)[:80].strip("-") or "fix"
    return f"fix-{name}" if name in RESERVED_IDS else name
