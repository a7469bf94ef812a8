"""The order of a merged list's entries."""

import re
from collections import deque
from collections.abc import Callable, Container, Iterable
from itertools import pairwise

from dagmux.merge import releases
from dagmux.merge.entries import Entry
from dagmux.merge.matching import Key, Keyed, Versions
from dagmux.merge.table import ORDERED, Conflict, Contradiction, Listing

_RANKS = {"import": 1, "field": 2, "key": 3, "variable": 3, "definition": 3, "section": 4}
_LAST = 5
"""A statement such as `main()` goes below the other side's definitions, since it may come to need them."""
_IMPORT_FOR_EFFECT = re.compile(rb"""import\s*['"]""")
_WORD = re.compile(r"\w+")
_COUNTER = re.compile(r"\b(await|auto(?=\()|next(?=\()|\w+(?=\+\+|--)|(?<=\+\+)\w+)")
_RECEIVER = re.compile(r"(?<![\w.])([a-z_]\w*)\.\w+\(")
_PLACEHOLDERS = (b"pass", b"...")

SortKey = Callable[[Entry], str]


def runs(keys: Iterable[Key], anchors: Container[Key]) -> dict[Key, list[Key]]:
    """For each anchor among `keys`, and `None` for the start, the other keys that directly follow it."""
    run: list[Key] = []
    found: dict[Key, list[Key]] = {None: run}
    for key in keys:
        if key in anchors:
            run = found[key] = []
        else:
            run.append(key)
    return found


def order(versions: Versions, listing: Listing, *, is_prose: bool) -> list[Key]:
    """The keys of the merged list: all that no side removed."""
    base, ours, theirs = versions
    _refuse_rival_replacements(versions)
    shared = ours.keys() & theirs.keys()
    mine, other = ([key for key in side if key in shared or key not in base] for side in (ours, theirs))
    my_runs, other_runs = runs(mine, shared), runs(other, shared)
    anchors = _anchors(versions, my_runs, other_runs)
    weaver = _Weaver(versions, listing)
    with_removed = (runs(ours, shared), runs(theirs, shared)) if is_prose else ()
    keys: list[Key] = []
    for anchor, following in pairwise([None, *anchors, None]):
        if anchor is not None:
            keys.append(anchor)
        if my_runs[anchor] and other_runs[anchor]:
            woven = weaver.weave(my_runs[anchor], other_runs[anchor], anchor, following)
            keys += _around_reworded(versions, [side[anchor] for side in with_removed]) or woven
        else:
            keys += my_runs[anchor] + other_runs[anchor]
    _refuse_changed_headings(versions, keys)
    return keys


def _around_reworded(versions: Versions, sides: list[list[Key]]) -> list[Key]:
    """The order of what both sides have at one place of a text, where one has reworded the items there.

    An item is known by its words, so a reworded one looks new. It still has the old one's place.
    """
    base, ours, theirs = versions
    keeping = [run for run in sides if any(key in base for key in run)]
    has_release = any((ours.get(key) or theirs[key]).role == "release" for run in sides for key in run)
    if len(keeping) != 1 or has_release:
        return []
    run, reworded = keeping[0], sides[1 - sides.index(keeping[0])]
    old = [index for index, key in enumerate(run) if key in base]
    if len(old) == len(reworded):
        new = dict(zip(old, reworded, strict=True))
        return [new.get(index, key) for index, key in enumerate(run)]
    if old[-1] - old[0] >= len(old):
        raise Conflict  # The addition stands between items whose new versions cannot be told apart.
    return [*run[: old[0]], *reworded, *run[old[-1] + 1 :]]


def _anchors(
    versions: Versions, my_runs: dict[Key, list[Key]], other_runs: dict[Key, list[Key]]
) -> list[Key]:
    """The order of the entries that both sides have, which is that of the side that changed it."""
    base, ours, _ = versions
    mine, other = list(my_runs)[1:], list(other_runs)[1:]
    if mine == other:
        return mine
    old = [key for key in base if key in my_runs]
    my_old, other_old = ([key for key in keys if key in base] for keys in (mine, other))
    if old not in (my_old, other_old) and my_old != other_old:
        raise Conflict
    leader, follower, added = (
        (other, mine, my_runs) if my_old == old != other_old else (mine, other, other_runs)
    )

    # Imports and keys may move. Code must stay around the other side's addition, which builds on it.
    def is_fixed(key: Key) -> bool:
        return key is not None and ours[key].role not in ("import", "key")

    kept = set(pairwise([None, *leader, None]))
    for pair in pairwise([None, *follower, None]):
        if pair not in kept and added[pair[0]] and any(map(is_fixed, pair)):
            raise Conflict
    if my_old == other_old and list(filter(is_fixed, mine)) != list(filter(is_fixed, other)):
        raise Conflict
    if my_old != other_old and any(is_fixed(key) and key not in base for key in mine):
        raise Conflict
    return leader


def _refuse_rival_replacements(versions: Versions) -> None:
    """An entry that is gone from both sides may have been renamed or rewritten, which must then agree."""
    base, ours, theirs = versions
    gone = [key for key in base.keys() - ours.keys() - theirs.keys() if base[key].body not in _PLACEHOLDERS]
    if not gone:
        return

    def replacements(side: Keyed) -> dict[Key, list[Key]]:
        added = runs(side, base)
        return {key: added[anchor] for anchor, keys in runs(base, side).items() for key in keys}

    mine, other = replacements(ours), replacements(theirs)
    if any(mine[key] != other[key] for key in gone):
        raise Conflict
    # The item of a set is nothing but its name, so any new item may be the old one, renamed and moved.
    own = [(ours.get(key) or theirs[key]) for key in (ours.keys() ^ theirs.keys()) - base.keys()]
    if {_unnamed(base[key]) for key in gone if base[key].meaning.names} & set(map(_unnamed, own)):
        raise Contradiction


def _unnamed(entry: Entry) -> bytes:
    """The text of an entry without its name."""
    return entry.body.replace(_name(entry).encode(), b"")


def _refuse_changed_headings(versions: Versions, keys: list[Key]) -> None:
    """An addition must stay under the heading that its side put it under: its release, or `private`."""
    base, ours, theirs = versions

    def headings(entries: Iterable[tuple[Key, Entry]]) -> dict[Key, bytes]:
        found, current = {}, b""
        for key, entry in entries:
            if entry.meaning.role == "heading":
                current = entry.body
            elif entry.meaning.role == "release":
                current = entry.body.partition(b"\n")[0]
            elif key not in base and entry.meaning.role != "comment":
                found[key] = current
        return found

    def newest(key: Key) -> Entry:
        is_theirs = key not in ours or (key in base and ours[key].body == base[key].body)
        return theirs[key] if is_theirs else ours[key]

    merged = headings((key, newest(key)) for key in keys).items()
    if not all(headings(side.items()).items() <= merged for side in (ours, theirs)):
        raise Contradiction


class _Weaver:
    """Orders what both sides added at one place, keeping each side's own order."""

    def __init__(self, versions: Versions, listing: Listing) -> None:
        self.versions, self.listing = versions, listing
        self._sort_keys: list[SortKey] | None = None
        self._bound: set[str] = set()
        self._variables: set[str] = set()

    def weave(self, ours: list[Key], theirs: list[Key], above: Key, below: Key) -> list[Key]:
        _, my_entries, other_entries = self.versions
        ours, my_releases = releases.split(ours, my_entries)
        theirs, other_releases = releases.split(theirs, other_entries)
        keys = self._weave_entries(ours, theirs, above, below) if ours and theirs else ours + theirs
        if my_releases or other_releases:
            both = [(my_releases, my_entries), (other_releases, other_entries)]
            keys += releases.weave(both, my_entries.get(below))
        return keys

    def _weave_entries(self, ours: list[Key], theirs: list[Key], above: Key, below: Key) -> list[Key]:
        base, my_entries, other_entries = self.versions
        if self._sort_keys is None:
            self._sort_keys = [
                key for key in _SORT_KEYS if all(_is_sorted(v, key) for v in self.versions[1:])
            ]
            self._bound = {name for entry in base.values() for name in entry.meaning.names}
            self._variables = {n for e in base.values() if e.role == "variable" for n in e.meaning.names}
        mine, other = [my_entries[key] for key in ours], [other_entries[key] for key in theirs]
        neighbours = [None if key is None else my_entries[key] for key in (above, below)]
        self._refuse_ordered(mine, other)
        self._refuse_ordered(other, mine)
        if below is not None and below not in base and my_entries[below].role in ORDERED:
            raise Conflict  # One statement that closes each side's own addition may be needed once or twice.
        if self.listing.separator and neighbours[0] and neighbours[0].role == "comment":
            raise Conflict  # Each side may mean the comment for its own entry.

        left, right = (
            deque(
                (self._rank(entry, above is None and not i, *neighbours), key)
                for i, (key, entry) in enumerate(run)
            )
            for run in (zip(ours, mine, strict=True), zip(theirs, other, strict=True))
        )
        woven = []
        while left and right:
            woven.append((left if left[0][0] <= right[0][0] else right).popleft())
        return [key for _, key in (*woven, *left, *right)]

    def _refuse_ordered(self, run: list[Entry], rival: list[Entry]) -> None:
        """Nothing tells whether a statement of `run` comes before or after an effect of `rival`."""
        if any(entry.part.node.has_error for entry in run):
            raise Conflict
        rebound = self._bound.intersection(n for e in run if e.role == "variable" for n in e.meaning.names)
        if rebound:
            raise Conflict
        changed = {name for entry in run for name in self._changed_by(entry)}
        if changed and any(changed.intersection(_WORD.findall(_computed(entry))) for entry in rival):
            raise Conflict
        if not any(entry.role in ORDERED for entry in run):
            return
        for entry in rival:
            has_effect = entry.role == "variable" and b"(" in entry.body and b"=>" not in entry.body
            if entry.role in ORDERED or has_effect or not self.listing.declarations:
                raise Conflict

    def _changed_by(self, entry: Entry) -> set[str]:
        """The state that computing a variable may change: a counter, or an object whose method it calls."""
        text = _computed(entry)
        return {*_COUNTER.findall(text), *self._variables.intersection(_RECEIVER.findall(text))}

    def _rank(
        self, entry: Entry, is_first: bool, above: Entry | None, below: Entry | None
    ) -> tuple[int, int, str]:
        """The lower goes first, and of equals ours. An entry that opens a new group goes last."""
        role, names = entry.role, entry.meaning.names
        opens_file = is_first and entry.part.node.parent is not None and entry.part.node.parent.parent is None
        if opens_file and (role == "comment" or (role == "import" and entry.lead)):
            return 0, 0, ""
        if (
            is_first
            and role == "statement"
            and (entry.body[0] in b"\"'" or _IMPORT_FOR_EFFECT.match(entry.body))
        ):
            return 0, 0, ""
        # An overload stays with the others of its name.
        if names and role == "definition" and above and names == above.meaning.names:
            return 0, 0, ""
        if names and role == "definition" and below and names == below.meaning.names:
            return _LAST, 0, ""
        opens_group = not is_first and entry.gap.count(b"\n") > 1
        if role == "import":
            return _RANKS[role], opens_group, _import_order(entry)
        return _RANKS.get(role, _LAST), opens_group, self._sort_keys[0](entry) if self._sort_keys else ""


def _computed(entry: Entry) -> str:
    """The part of a variable's text that runs where it stands, which ends where a function begins."""
    if entry.role != "variable":
        return ""
    return re.split(r"=>|->|\b(?:lambda|function|func)\b", entry.body.decode(errors="replace"), maxsplit=1)[0]


def _name(entry: Entry) -> str:
    return entry.meaning.names[0] if entry.meaning.names else ""


def _written(entry: Entry) -> str:
    return entry.body.decode(errors="replace").removeprefix("type ")


def _constants_first(entry: Entry) -> str:
    """The order of isort and Ruff: constants, then classes, then the rest."""
    name = _name(entry)
    kind = "0" if len(name) > 1 and name.isupper() else "1" if name[:1].isupper() else "2"
    return kind + name.lower()


_SORT_KEYS: tuple[SortKey, ...] = (
    _name,
    lambda entry: _name(entry).lower(),
    _constants_first,
    _written,
    lambda entry: _written(entry).lower(),
)


def _is_sorted(version: Keyed, key: SortKey) -> bool:
    """Whether the list is sorted, as a whole or within each group that a blank line or a comment opens."""
    has_order = has_break = False
    for one, two in pairwise(version.values()):
        is_grouped = two.gap.count(b"\n") < 2 and not two.lead and one.role == two.role
        if key(one) > key(two):
            if is_grouped:
                return False
            has_break = True
        elif is_grouped and one.role != "import":
            has_order = True
    return has_order or not has_break


def _import_order(entry: Entry) -> str:
    """An import's place in a sorted block: by its module, and in Python `import` before `from`."""
    text = entry.body.decode(errors="replace")
    if quoted := re.search(r"""["']([^"']*)""", text):
        return quoted[1]
    if text.startswith("from "):
        module = text.split()[1].lower()
        return ("\0" if module == "__future__" else "\x7f\x7f" if module[0] == "." else "\x7f") + module
    return re.sub(r"^pub\S* |;$", "", text).replace("using System", "using \0")
