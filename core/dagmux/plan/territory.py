"""Territories: which paths a task's `files` cover, and where two tasks could collide."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain

from dagmux.plan.globs import ANY, Glob, contains, meet, parse, within


def covers(patterns: Sequence[str], path: str) -> bool:
    """Whether `path`, relative to the repository's root, lies in the territory `patterns`."""
    names = path.removeprefix("./").rstrip("/").split("/")
    return any(contains(parse(pattern), names) for pattern in patterns if pattern)


def overlap(a: Sequence[str], b: Sequence[str], shared: Sequence[str] = ()) -> list[str]:
    """The paths or globs at which two territories meet, outside `shared`."""
    ours, theirs = claimed(a, shared), claimed(b, shared)
    index, wanted = Index([*ours, *theirs]), set(theirs)
    places = (narrower(one, other) for one in ours for other in index.meeting(one) if other in wanted)
    return list(dict.fromkeys(places))


def claimed(patterns: Sequence[str], shared: Sequence[str] = ()) -> tuple[Glob, ...]:
    """The entries of a territory that keep other tasks out: those that are not wholly `shared`."""
    globs = dict.fromkeys(parse(pattern) for pattern in patterns if pattern)
    return tuple(glob for glob in globs if not any(within(glob, parse(free)) for free in shared if free))


def narrower(a: Glob, b: Glob) -> str:
    """Of two entries that meet, the one that says best where."""
    if within(a, b) != within(b, a):
        return a.text if within(a, b) else b.text
    return max(a.text, b.text, key=lambda text: (len(text.partition("*")[0]), len(text), text))


class Index:
    """Finds the entries that meet a given one, without comparing it with them all.

    Two entries can meet only if the text before their first `*` agrees, and the text after their last.
    """

    def __init__(self, globs: Iterable[Glob]) -> None:
        heads = {glob: glob.text.partition("*")[0] if glob.wild else f"{glob.text}/" for glob in globs}
        self._heads = _Prefixes(heads)
        self._tails: _Prefixes | None = None
        self._known: dict[Glob, tuple[Glob, ...]] = {}

    def meeting(self, glob: Glob) -> tuple[Glob, ...]:
        """The entries that meet `glob`, which is one of them."""
        if glob not in self._known:
            groups = self._heads.agreeing(glob)
            if (count := sum(map(len, groups))) > 16:
                self._tails = self._tails or _Prefixes({one: self._tail(one) for one in self._heads.keys})
                by_tail = self._tails.agreeing(glob)
                groups = by_tail if sum(map(len, by_tail)) < count else groups
            self._known[glob] = tuple(other for other in chain(*groups) if other == glob or meet(glob, other))
        return self._known[glob]

    def _tail(self, glob: Glob) -> str:
        """What every path in `glob` ends with, backwards."""
        # A name such as `next.js` turns out to be a folder when another entry lies beneath it.
        if glob.parts[-1] == ANY or (not glob.wild and len(self._heads.starting(f"{glob.text}/")) > 1):
            return ""
        return f"/{glob.text}".rpartition("*")[2][::-1]


class _Prefixes:
    """Entries by a key, looked up by that key's beginnings and continuations."""

    def __init__(self, keys: dict[Glob, str]) -> None:
        self.keys = keys
        self._sorted = sorted(keys, key=keys.__getitem__)
        self._sorted_keys = [keys[glob] for glob in self._sorted]
        self._exact: dict[str, list[Glob]] = {}
        for glob, key in keys.items():
            self._exact.setdefault(key, []).append(glob)
        self._lengths = sorted(set(map(len, self._exact)))

    def starting(self, key: str) -> list[Glob]:
        keys = self._sorted_keys
        return self._sorted[bisect_left(keys, key) : bisect_left(keys, f"{key}\U0010ffff")]

    def agreeing(self, glob: Glob) -> list[list[Glob]]:
        key = self.keys[glob]
        shorter = (self._exact.get(key[:n]) for n in self._lengths[: bisect_left(self._lengths, len(key))])
        return [*filter(None, shorter), self.starting(key)]
