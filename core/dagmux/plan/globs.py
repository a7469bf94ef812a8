"""One entry of a territory: a file, a folder or a glob, in which only `*` and `**` are wild.

Nothing here looks at the disk, since a plan names files that do not exist yet. An entry covers what lies
beneath it unless its name looks like a file's, so that `**/*.md` meets `docs` and not `main.py`.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

ANY = "**"
_FILE_NAME = re.compile(r".\.[^.]+$|^[A-Z][a-z]+file$|^LICENSE$|^\.(?:env|\w+rc|\w+ignore)$")


class Glob(NamedTuple):
    text: str
    """As written, without a leading `./` or a trailing slash."""
    parts: tuple[str, ...]
    """Its path segments; a folder ends in `**`."""

    @property
    def wild(self) -> bool:
        return "*" in self.text


@lru_cache(maxsize=1 << 16)
def parse(pattern: str, ignore_case: bool = False) -> Glob:
    """`pattern` in the form that the other functions here compare."""
    if ignore_case:
        glob = parse(pattern)  # Case tells a file such as Makefile from a folder, so it is folded last.
        return Glob(fold(glob.text), tuple(map(fold, glob.parts)))
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    text = ("/" if pattern.startswith("/") else "") + "/".join(names) if names else ANY
    parts: list[str] = []
    for name in text.split("/"):
        # People write `src/**.py` for `src/**/*.py`.
        parts += [ANY, name[1:]] if name.startswith(ANY) and name != ANY else [name]
    if parts[-1] != ANY and (pattern.endswith("/") or not _FILE_NAME.search(parts[-1])):
        parts.append(ANY)
    return Glob(text, tuple(parts))


def fold(path: str) -> str:
    """Return the spelling that all names of one file have on macOS, where accents have two forms too."""
    return unicodedata.normalize("NFC", path).casefold()


def contains(glob: Glob, names: Sequence[str]) -> bool:
    """Whether the path with the segments `names` lies in `glob`."""
    if not glob.wild:
        own = glob.text.split("/")
        return list(names[: len(own)]) == own
    return _spans(glob.parts, names, _name_matches)


def within(inner: Glob, outer: Glob) -> bool:
    """Whether every path of `inner` lies in `outer`."""
    if not outer.wild:
        return contains(outer, inner.text.split("/"))
    return _spans(outer.parts, inner.parts, lambda part, name: name != ANY and _name_matches(part, name))


def meet(a: Glob, b: Glob) -> bool:
    """Whether some path lies in both."""
    for one, other in ((a, b), (b, a)):
        if not one.wild and f"{other.text}/".startswith(f"{one.text}/"):
            return True
    if not (a.wild or b.wild):
        return False
    if ANY not in a.parts:
        return _spans(b.parts, a.parts, _names_meet)
    if ANY not in b.parts:
        return _spans(a.parts, b.parts, _names_meet)
    # Each `**` can swallow the other's middle, so only the two ends have to agree.
    return _heads_meet(a.parts, b.parts) and _heads_meet(a.parts[::-1], b.parts[::-1])


def _heads_meet(a: Sequence[str], b: Sequence[str]) -> bool:
    return all(map(_names_meet, a[: a.index(ANY)], b[: b.index(ANY)]))


def _spans(parts: Sequence[str], names: Sequence[str], fits: Callable[[str, str], bool]) -> bool:
    """Whether `parts` account for all of `names`, with `**` taking any number of them."""
    ends = [0]
    for part in parts:
        if part == ANY:
            ends = list(range(ends[0], len(names) + 1))
        else:
            ends = [end + 1 for end in ends if end < len(names) and fits(part, names[end])]
        if not ends:
            return False
    return ends[-1] == len(names)


def _name_matches(part: str, name: str) -> bool:
    if "*" not in part:
        return part == name
    head, *middle, tail = part.split("*")
    if not name.startswith(head):
        return False
    at = len(head)
    for piece in middle:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return name.endswith(tail, at)


def _names_meet(a: str, b: str) -> bool:
    if "*" not in a:
        return _name_matches(b, a)
    if "*" not in b:
        return _name_matches(a, b)
    (head_a, *_, tail_a), (head_b, *_, tail_b) = a.split("*"), b.split("*")
    return (head_a.startswith(head_b) or head_b.startswith(head_a)) and (
        tail_a.endswith(tail_b) or tail_b.endswith(tail_a)
    )
