"""Telling which entry of a side is which entry of the base, so that each has one key in all versions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from dagmux.merge import lines
from dagmux.merge.entries import Entries, Entry, comment_text
from dagmux.merge.table import ORDERED

Key = Hashable
"""An entry of the base has its index as its key. An added entry has a tuple."""
Keyed = dict[Key, Entry]

_MAX_PAIRS = 400
"""Where a side rewrote more at one place, entries are not compared pair by pair."""


class Versions(NamedTuple):
    base: Keyed
    ours: Keyed
    theirs: Keyed


def loose_comments(base: Entries, *sides: Entries) -> set[bytes]:
    """The base's comments that a side has put another entry under. They head a group and stay put."""

    def subjects(version: Entries) -> dict[bytes, list[Hashable]]:
        found: dict[bytes, list[Hashable]] = defaultdict(list)
        for above, entry in pairwise(version.entries):
            if above.role == "comment":
                found[comment_text(above)].append(entry.meaning.names or entry.body)
        return found

    old = subjects(base)
    return {
        comment
        for side in sides
        for comment, below in subjects(side).items()
        if len(below) == len(old.get(comment, ())) == 1 and below != old[comment]
    }


def match(base: list[Entry], side: list[Entry]) -> Keyed:
    """The entries of `side` by key, in their order."""
    old, new = _identities(base, side)
    found: dict[int, int] = {}
    changes = lines.changes(old, new)
    at = new_at = 0
    for change in [*changes, lines.Change(len(old), len(old), len(new), len(new))]:
        found.update(zip(range(new_at, change.new_start), range(at, change.start), strict=True))
        at, new_at = change.end, change.new_end

    # An entry with a name of its own is the same entry wherever it has moved.
    gone = {old[i]: i for change in changes for i in range(change.start, change.end) if _can_move(base[i])}
    for change in changes:
        for index in range(change.new_start, change.new_end):
            if new[index] in gone:
                found[index] = gone.pop(new[index])
    taken = set(found.values())
    for change in changes:
        removed = [index for index in range(change.start, change.end) if index not in taken]
        added = [index for index in range(change.new_start, change.new_end) if index not in found]
        if removed and added:
            found.update(_edited(base, side, removed, added))

    keyed: Keyed = {}
    seen: Counter[Hashable] = Counter()
    anchor: Key = -1
    for index, entry in enumerate(side):
        if index in found:
            anchor = found[index]
            keyed[anchor] = entry
            continue
        # The same statement at two places is two statements.
        identity: Hashable = _label(entry) or (None if entry.role == "import" else anchor, entry.body)
        if isinstance(anchor, tuple) and entry.role != "release":
            identity = anchor, identity  # Two new releases may each list one fix.
        seen[identity] += 1
        keyed[identity, seen[identity]] = entry
        if entry.role == "release":
            anchor = identity
    return keyed


def pair_new_imports(base: Keyed, ours: Keyed, theirs: Keyed) -> tuple[Keyed, Keyed]:
    """Give one key to two new imports that share a name, such as `import {a}` and `import {a, b}`."""

    def new_imports(side: Keyed, other: Keyed) -> dict[str, Key]:
        keys = (key for key, entry in side.items() if key not in base and entry.role == "import")
        return {name: key for key in keys if key not in other for name in side[key].meaning.names}

    mine, other = new_imports(ours, theirs), new_imports(theirs, ours)
    pairs = {(mine[name], other[name]) for name in mine.keys() & other.keys()}
    renamed = {their_key: my_key for my_key, their_key in pairs}
    if not pairs or not len(pairs) == len(renamed) == len(set(renamed.values())):
        return ours, theirs
    return ours, {renamed.get(key, key): entry for key, entry in theirs.items()}


def _label(entry: Entry) -> tuple[str, ...]:
    """The names that identify an entry. An import statement is known by its text, as it may list any."""
    return () if entry.meaning.role == "import" else entry.meaning.names


def _can_move(entry: Entry) -> bool:
    return entry.role not in (*ORDERED, "comment")


def _identities(base: list[Entry], side: list[Entry]) -> tuple[list[Hashable], list[Hashable]]:
    """What to compare for each entry: its names where they are unique in both versions, or else its text."""
    old, new = [_label(entry) for entry in base], [_label(entry) for entry in side]
    unfit = {(), *(label for labels in (old, new) for label, count in Counter(labels).items() if count > 1)}
    return (
        [entry.body if label in unfit else label for entry, label in zip(base, old, strict=True)],
        [entry.body if label in unfit else label for entry, label in zip(side, new, strict=True)],
    )


def _edited(base: list[Entry], side: list[Entry], removed: list[int], added: list[int]) -> dict[int, int]:
    """Of the entries that a side replaced at one place, the base's index for each that it only edited."""
    pairs: dict[int, int] = {}

    def take(candidates: Iterable[tuple[int, int]]) -> None:
        nonlocal removed, added
        found = list(candidates)
        old_counts, new_counts = Counter(old for old, _ in found), Counter(new for _, new in found)
        pairs.update({new: old for old, new in found if old_counts[old] == new_counts[new] == 1})
        taken = set(pairs.values())
        removed, added = [i for i in removed if i not in taken], [i for i in added if i not in pairs]

    def by(feature: Callable[[Entry], Iterable[Hashable]]) -> set[tuple[int, int]]:
        holders = defaultdict(list)
        for index in removed:
            for value in feature(base[index]):
                holders[base[index].part.node.type, value].append(index)
        return {
            (old, new)
            for new in added
            for value in feature(side[new])
            for old in holders[side[new].part.node.type, value][:2]
        }

    take(by(lambda entry: [entry.body.partition(b"\n")[0]]))
    take(by(lambda entry: entry.meaning.names))
    if len(removed) * len(added) <= _MAX_PAIRS:
        take((old, new) for old in removed for new in added if _is_renamed(base[old], side[new]))
    take(by(lambda entry: [] if entry.meaning.names else [None]))
    # Statements that changed places are removed and added, not edited.
    in_order = [old for new, old in sorted(pairs.items())]
    if in_order != sorted(in_order):
        return {new: old for new, old in pairs.items() if _can_move(base[old])}
    return pairs


def _is_renamed(old: Entry, new: Entry) -> bool:
    """Whether most lines below the first are the same. A section or key under another name is another."""
    if old.part.node.type != new.part.node.type or (old.meaning.names and old.role != "definition"):
        return False
    before, after = (set(entry.body.split(b"\n")[1:]) for entry in (old, new))
    shared = len(before & after)
    return shared >= 3 and 2 * shared > max(len(before), len(after))
