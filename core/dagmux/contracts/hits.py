"""Telling the occurrences that a diff adds from those that it only keeps or moves."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from dagmux.contracts.model import FileChange


class Hit(NamedTuple):
    """A hit is one occurrence of something forbidden."""

    path: str
    line: int
    rule: int
    """This is the index of the rule that matched."""
    what: Hashable
    """Two hits have the same `what` where one may be the other, moved."""
    context: Hashable = None


def added(changes: Sequence[FileChange], hits: Callable[[str, bytes], Iterable[Hit]]) -> list[Hit]:
    """Return the hits that the changes add, which leaves out those that only moved."""
    old = [hit for path, before, _ in changes if before for hit in hits(path, before)]
    new = [hit for path, _, after in changes if after for hit in hits(path, after)]
    # The likeliest pairs go first, so that of two equal lines the new one is reported.
    likeness: tuple[Callable[[Hit], Hashable], ...] = (
        lambda hit: (hit.what, hit.path, hit.context),
        lambda hit: (hit.what, hit.path),
        lambda hit: hit.what,
    )
    for key in likeness:
        old, new = _unpaired(old, new, key), _unpaired(new, old, key)
    return new


def _unpaired(hits: list[Hit], partners: list[Hit], key: Callable[[Hit], Hashable]) -> list[Hit]:
    spare, left = Counter(map(key, partners)), []
    for hit in hits:
        spare[key(hit)] -= 1
        if spare[key(hit)] < 0:
            left.append(hit)
    return left
