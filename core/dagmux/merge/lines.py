"""Comparing and merging sequences of lines, as git does. It keeps what git merges inside a definition."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from dagmux.merge.table import Conflict

_MAX_PASSES = 8
_MAX_PAIRS = 10_000
"""A stretch without a unique line is compared pair by pair up to this size. A larger counts as replaced."""

_MAX_LINE = 200
"""A longer line is not compared word by word."""

Rows = tuple[int, int]
"""The lines from the first up to the second. Where the two are equal, the place above that line."""


class Change(NamedTuple):
    """The base's elements from `start` up to `end` became the side's from `new_start` up to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes(base: Sequence[Hashable], side: Sequence[Hashable]) -> list[Change]:
    """What differs, in order. This is a patience diff, whose time is close to linear."""
    return list(_changes(base, side, Change(0, len(base), 0, len(side)), _MAX_PASSES))


def trim(base: Sequence[Hashable], side: Sequence[Hashable], within: Change) -> Change:
    """`within`, without the elements that its two stretches begin and end with alike."""
    start, end, new_start, new_end = within
    while start < end and new_start < new_end and base[start] == side[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and base[end - 1] == side[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return Change(start, end, new_start, new_end)


def _changes(
    base: Sequence[Hashable], side: Sequence[Hashable], within: Change, passes: int
) -> Iterator[Change]:
    start, end, new_start, new_end = within = trim(base, side, within)
    old, new = base[start:end], side[new_start:new_end]
    if not (old and new):
        if old or new:
            yield within
    elif passes and (anchors := _unique_pairs(old, new)):
        at, new_at = 0, 0
        for index, new_index in [*anchors, (len(old), len(new))]:
            if index > at or new_index > new_at:
                between = Change(start + at, start + index, new_start + new_at, new_start + new_index)
                yield from _changes(base, side, between, passes - 1)
            at, new_at = index + 1, new_index + 1
    elif len(old) * len(new) > _MAX_PAIRS:
        yield within
    else:
        for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if tag != "equal":
                yield Change(start + a, start + b, new_start + c, new_start + d)


def _unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest series of elements that occur once in each sequence, and in the same order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {element: index for index, element in enumerate(new) if new_counts[element] == 1}
    pairs = [
        (i, places[element])
        for i, element in enumerate(old)
        if old_counts[element] == 1 and element in places
    ]
    tops: list[int] = []
    piles = []
    for _, place in pairs:
        pile = bisect_left(tops, place)
        tops[pile : pile + 1] = [place]
        piles.append(pile)
    series, wanted = [], len(tops) - 1
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == wanted:
            series.append(pair)
            wanted -= 1
    return series[::-1]


def merge(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[Rows], list[Rows]]:
    """The merged text, and the base's lines that each side alone changed. Changes that touch conflict."""
    old = base.split(b"\n")
    mine, other = (_edits(old, side.split(b"\n")) for side in (ours, theirs))
    my_rows = [rows for edit, rows in mine.items() if edit not in other]
    other_rows = [rows for edit, rows in other.items() if edit not in mine]
    shared = [rows for edit, rows in mine.items() if edit in other]
    if touch(my_rows, other_rows) or touch(shared, my_rows + other_rows):
        raise Conflict
    result: list[bytes] = []
    at = 0
    for start, end, new in sorted(mine | other):
        result += [*old[at:start], *new]
        at = end
    return b"\n".join(result + old[at:]), my_rows, other_rows


def _edits(old: list[bytes], new: list[bytes]) -> dict[tuple[int, int, tuple[bytes, ...]], Rows]:
    """Each change, with all the lines at which it may have been made.

    An insertion that begins or ends like its neighbours fits at several places, and git may choose another.
    """
    edits = {}
    found = changes(old, new)
    for index, (start, end, new_start, new_end) in enumerate(found):
        moved = old[start:end] if new_start == new_end else new[new_start:new_end]
        first, last = start, end
        if start == end or new_start == new_end:
            floor = found[index - 1].end if index else 0
            ceiling = found[index + 1].start if index + 1 < len(found) else len(old)
            while first > floor and old[first - 1] == moved[(first - 1 - start) % len(moved)]:
                first -= 1
            while last < ceiling and old[last] == moved[(last - end) % len(moved)]:
                last += 1
        edits[start, end, tuple(new[new_start:new_end])] = first, last
    return edits


def revives(base: bytes, ours: bytes, theirs: bytes, result: bytes) -> bool:
    """Whether `result` has a line more often than one side, though neither added such a line.

    A line that one side moved and the other removed looks like a removal on both, and would come back.
    A line that both moved would be there twice.
    """
    old, mine, other, merged = (
        Counter(line.strip(b" \t\r,;|") for line in text.split(b"\n"))
        for text in (base, ours, theirs, result)
    )
    return any(
        min(mine[line], other[line]) < merged[line]
        and max(mine[line], other[line]) <= count
        and re.search(rb"\w\w", line)
        for line, count in old.items()
    )


def revives_renamed(base: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether a line that both sides removed is new elsewhere on just one of them, with one word changed.

    That side may have renamed an entry and moved it, even to another list, while the other removed it.
    """
    old, mine, other = (
        [b" ".join(line.split()).strip(b" ,;|") for line in text.split(b"\n")]
        for text in (base, ours, theirs)
    )
    gone = set(old).difference(mine, other)
    for side, rival in ((mine, other), (other, mine)) if gone else ():
        own = set(side).difference(old, rival)
        removed: set[tuple[bytes, bytes]] = set()
        added: set[tuple[bytes, bytes]] = set()
        for start, end, new_start, new_end in changes(old, side):
            before = {line: _shapes(line) for line in gone.intersection(old[start:end])}
            after = {shape for line in own.intersection(side[new_start:new_end]) for shape in _shapes(line)}
            # A line that has its new form at the same place was edited, and not moved.
            removed.update(*(shapes for shapes in before.values() if after.isdisjoint(shapes)))
            added |= after.difference(*before.values())
        if removed & added:
            return True
    return False


def _shapes(line: bytes) -> list[tuple[bytes, bytes]]:
    """For each word in `line`, the text before it and after it."""
    words = list(re.finditer(rb"\w[\w-]*", line)) if len(line) <= _MAX_LINE else []
    return [(line[: word.start()], line[word.end() :]) for word in words if len(words) > 1]


def touch(ours: list[Rows], theirs: list[Rows], apart: int = 1) -> bool:
    """Whether any of `ours` and any of `theirs` have fewer than `apart` lines between them.

    With `apart` at 0, they must share a line.
    """
    if not (ours and theirs):
        return False
    reached = [-apart - 2, -apart - 2]
    for (start, end), side in sorted([(rows, 0) for rows in ours] + [(rows, 1) for rows in theirs]):
        if start - reached[1 - side] < apart:
            return True
        reached[side] = max(reached[side], end)
    return False
