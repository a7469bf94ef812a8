"""A three-way merge of lists of named items: the members of an object, or the top level of a file.

Each item is matched across the versions by its key, so that two additions at one place, which a merge
by lines calls a conflict, are simply two items. Whatever would take a guess raises `Conflict`.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from dagmux.merge.statements import Kind

T = TypeVar("T")


class Conflict(Exception):
    """The two sides cannot be joined without a guess."""


class Item(NamedTuple):
    key: str
    kind: Kind
    gap: bytes
    """The white space before it. For the first item: what it would take in second place."""
    lead: bytes
    """The comments above it."""
    body: bytes
    trail: bytes = b""
    """A comment on the rest of its last line."""
    names: frozenset[str] = frozenset()
    rank: tuple[int, int, str] = (0, 0, "")
    """Of two items that were added at one place, the lower goes first; of equals, ours."""

    @property
    def content(self) -> tuple[bytes, bytes, bytes]:
        return self.lead, self.body, self.trail


class Items(NamedTuple):
    """One version of the list, with the text before its first item and after its last."""

    head: bytes
    items: dict[str, Item]
    tail: bytes


def pick(base: T, ours: T, theirs: T) -> T:
    """The value of the side that changed it."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


def merge_items(
    base: Items, ours: Items, theirs: Items, both_changed: Callable[[str], bytes] | None = None
) -> Items:
    """Join two versions of a list. `both_changed` may merge the body of an item that both changed."""
    _refuse_rival_names(base, ours, theirs)
    _refuse_rival_replacements(base, ours, theirs)
    merged = {
        key: item
        for key in ours.items | theirs.items
        if (item := _merge_item(key, base, ours, theirs, both_changed))
    }
    order = _order(base, ours, theirs, merged)
    gaps = [_gaps(version) for version in (base, ours, theirs)]
    for pair in pairwise(order):
        if neighbours := [known[pair] for known in gaps[1:] if pair in known]:
            gap = _pick_margin(gaps[0].get(pair), neighbours[0], neighbours[-1])
            merged[pair[1]] = merged[pair[1]]._replace(gap=gap)
    # An empty side says nothing about indentation, unless it holds a comment.
    sides = [side for side in (ours, theirs) if side.items or side.tail.strip()] or [ours]
    head = _pick_margin(base.head, sides[0].head, sides[-1].head)
    tail = _pick_margin(base.tail, sides[0].tail, sides[-1].tail)
    if tail.strip() != pick(base.tail.strip(), ours.tail.strip(), theirs.tail.strip()):
        raise Conflict
    return Items(head, {key: merged[key] for key in order}, tail)


def _merge_item(
    key: str, base: Items, ours: Items, theirs: Items, both_changed: Callable[[str], bytes] | None
) -> Item | None:
    old, mine, other = base.items.get(key), ours.items.get(key), theirs.items.get(key)
    if not (mine and other):
        kept = pick(old and old.content, mine and mine.content, other and other.content)
        return (mine or other) if kept else None
    if not old:
        if mine.content != other.content:
            raise Conflict
        return mine
    try:
        body = pick(old.body, mine.body, other.body)
    except Conflict:
        if not both_changed:
            raise
        body = both_changed(key)
    lead, trail = pick(old.lead, mine.lead, other.lead), pick(old.trail, mine.trail, other.trail)
    return mine._replace(lead=lead, body=body, trail=trail)


def _pick_margin(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """Like `pick`, but a difference in white space alone is never a conflict."""
    if ours.strip() == theirs.strip():
        return theirs if ours == base else ours
    return ours if pick((base or b"").strip(), ours.strip(), theirs.strip()) == ours.strip() else theirs


def _gaps(version: Items) -> dict[tuple[str, str], bytes]:
    return {(one.key, two.key): two.gap for one, two in pairwise(version.items.values())}


def _refuse_rival_names(base: Items, ours: Items, theirs: Items) -> None:
    """Both sides bind one name, each in its own way."""

    def fresh(side: Items, other: Items) -> set[str]:
        known = {item.body for version in (base, other) for item in version.items.values()}
        return {name for item in side.items.values() if item.body not in known for name in item.names}

    if fresh(ours, theirs) & fresh(theirs, ours):
        raise Conflict


def _refuse_rival_replacements(base: Items, ours: Items, theirs: Items) -> None:
    """An item that is gone from both may have been renamed or rewritten, which must then agree."""

    def replacements(side: Items) -> dict[str, list[str]]:
        added = _runs(side.items, base.items)
        removed = _runs(base.items, side.items)
        return {key: added[anchor] for anchor, keys in removed.items() for key in keys}

    mine, other = replacements(ours), replacements(theirs)
    if any(mine[key] != other[key] for key in mine.keys() & other.keys()):
        raise Conflict


def _runs(keys: Iterable[str], anchors: dict[str, Item]) -> dict[str | None, list[str]]:
    """For each anchor among `keys`, and `None` for the start, the other keys that directly follow it."""
    run: list[str] = []
    runs: dict[str | None, list[str]] = {None: run}
    for key in keys:
        if key in anchors:
            run = runs[key] = []
        else:
            run.append(key)
    return runs


def _order(base: Items, ours: Items, theirs: Items, merged: dict[str, Item]) -> list[str]:
    shared = {key: item for key, item in merged.items() if key in ours.items and key in theirs.items}
    old = [[key for key in v.items if key in shared and key in base.items] for v in (base, ours, theirs)]
    leader = ours if pick(*old) == old[1] else theirs
    mine, other = ([key for key in side.items if key in merged] for side in (ours, theirs))

    # Imports and members may move; code that runs in order may not, since the other side builds on it.
    fixed = {key for key, item in shared.items() if item.kind not in ("import", "member")}
    if [key for key in mine if key in fixed] != [key for key in other if key in fixed]:
        raise Conflict

    my_runs, other_runs = _runs(mine, shared), _runs(other, shared)
    order = _weave([merged[key] for key in my_runs[None]], [merged[key] for key in other_runs[None]])
    previous = None
    for anchor in (key for key in leader.items if key in shared):
        # One statement that closes each side's own addition may be needed once or twice.
        is_new_statement = shared[anchor].kind == "statement" and anchor not in base.items
        if is_new_statement and my_runs[previous] and other_runs[previous]:
            raise Conflict
        order.append(anchor)
        order += _weave([merged[key] for key in my_runs[anchor]], [merged[key] for key in other_runs[anchor]])
        previous = anchor
    return order


def _weave(ours: Sequence[Item], theirs: Sequence[Item]) -> list[str]:
    """The keys of what both sides added at one place, with each side's own order kept."""
    if all(any(item.kind == "statement" for item in side) for side in (ours, theirs)):
        raise Conflict  # The order of two effects matters, and nothing tells which comes first.
    mine, other, woven = deque(ours), deque(theirs), []
    while mine and other:
        woven.append((mine if mine[0].rank <= other[0].rank else other).popleft())
    return [item.key for item in (*woven, *mine, *other)]
