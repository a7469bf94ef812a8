"""Territories: which paths a task's `files` cover, and where two tasks could collide."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise

from dagmux.plan.globs import ANY, Glob, contains, fold, meet, parse, within


def covers(patterns: Sequence[str], path: str, ignore_case: bool = False) -> bool:
    """Whether `path`, relative to the repository's root, lies in the territory `patterns`."""
    names = (fold(path) if ignore_case else path).removeprefix("./").rstrip("/").split("/")
    return any(contains(parse(pattern, ignore_case), names) for pattern in patterns if pattern)


def overlap(
    a: Sequence[str], b: Sequence[str], shared: Sequence[str] = (), ignore_case: bool = False
) -> list[str]:
    """The paths or globs at which two territories meet, outside `shared`."""
    ours, theirs = claimed(a, shared, ignore_case), claimed(b, shared, ignore_case)
    index, wanted = Index([*ours, *theirs]), set(theirs)
    places = (narrower(one, other) for one in ours for other in index.meeting(one) if other in wanted)
    return list(dict.fromkeys(places))


def claimed(
    patterns: Sequence[str], shared: Sequence[str] = (), ignore_case: bool = False
) -> tuple[Glob, ...]:
    """The entries of a territory that keep other tasks out: those that are not wholly `shared`."""
    globs = dict.fromkeys(parse(pattern, ignore_case) for pattern in patterns if pattern)
    free = [parse(pattern, ignore_case) for pattern in shared if pattern]
    return tuple(glob for glob in globs if not any(within(glob, one) for one in free))


def narrower(a: Glob, b: Glob) -> str:
    """Of two entries that meet, the one that says best where."""
    if within(a, b) != within(b, a):
        return a.text if within(a, b) else b.text
    return max(a.text, b.text, key=lambda text: (len(text.partition("*")[0]), len(text), text))


class Index:
    """Finds the entries that meet a given one, without comparing it with them all.

    Two entries can meet only if the text before their first `*` agrees, and the text after their last.
    Any text can end a path in a folder, so folders are kept apart and found by their beginnings alone.
    """

    def __init__(self, globs: Iterable[Glob]) -> None:
        heads = {glob: _head(glob) for glob in globs}
        # A name such as `next.js` turns out to be a folder when another entry lies beneath it.
        parents = {a for a, b in pairwise(sorted(set(heads.values()))) if b.startswith(a)}
        parents.update(head for glob, head in heads.items() if glob.wild)
        folders = {
            glob: head
            for glob, head in heads.items()
            if glob.parts[-1] == ANY or (not glob.wild and head in parents)
        }
        self._folders = _Prefixes(folders)
        self._files = _Prefixes({glob: head for glob, head in heads.items() if glob not in folders})
        self._known: dict[Glob, tuple[Glob, ...]] = {}

    def meeting(self, glob: Glob) -> tuple[Glob, ...]:
        """The entries that meet `glob`, which is one of them."""
        if glob not in self._known:
            head = _head(glob)
            files = self._files.agreeing(head)
            if _size(files) > 8 and glob in self._files.keys:
                files = min(files, self._file_tails.agreeing(_tail(glob)), key=_size)
            near = chain(*self._folders.agreeing(head), *files)
            self._known[glob] = tuple(other for other in near if other == glob or meet(glob, other))
        return self._known[glob]

    @cached_property
    def _file_tails(self) -> "_Prefixes":
        return _Prefixes({glob: _tail(glob) for glob in self._files.keys})


def _head(glob: Glob) -> str:
    return f"{glob.text}/".partition("*")[0]


def _tail(glob: Glob) -> str:
    """What every path of a file's entry ends with, backwards."""
    return f"/{glob.text}".rpartition("*")[2][::-1]


def _size(groups: list[list[Glob]]) -> int:
    return sum(map(len, groups))


class _Prefixes:
    """Entries by a key, looked up by a text that continues their key or begins it."""

    def __init__(self, keys: dict[Glob, str]) -> None:
        self.keys = keys
        self._sorted = sorted(keys, key=keys.__getitem__)
        self._sorted_keys = sorted(keys.values())
        self._exact: dict[str, list[Glob]] = {}
        for glob, key in keys.items():
            self._exact.setdefault(key, []).append(glob)
        self._lengths = sorted(set(map(len, self._exact)))

    def agreeing(self, text: str) -> list[list[Glob]]:
        keys, lengths = self._sorted_keys, self._lengths[: bisect_left(self._lengths, len(text))]
        longer = self._sorted[bisect_left(keys, text) : bisect_left(keys, f"{text}\U0010ffff")]
        return [*filter(None, [self._exact.get(text[:length]) for length in lengths]), longer]
