"""Joining two sides' additions to the list of one import statement, or to Python's `__all__`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from dagmux.merge.items import Conflict, Item, Items
from dagmux.merge.statements import unwrap
from dagmux.merge.syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_SEPARATOR = re.compile(rb"\s*,\s*")
_TOKEN = re.compile(rb"[^\s(){},]+")
_SORT_KEYS = (bytes, bytes.lower, lambda entry: entry.removeprefix(b"type ").lower())


class Listing(NamedTuple):
    """An import statement, cut around its entries: `from x import (`, `a`, `b as c` and `,\\n)`."""

    head: bytes
    entries: list[bytes]
    separator: bytes
    tail: bytes

    @property
    def frame(self) -> list[bytes]:
        """All that it says besides its entries, whatever the layout."""
        return _TOKEN.findall(self.head + b" " + self.tail)


def join_imports(language: str, base: Items, ours: Items, theirs: Items) -> dict[str, Item]:
    """For each import statement that both sides changed, the one that holds the additions of both."""
    joined = {}
    for key, old in base.items.items():
        mine, other = ours.items.get(key), theirs.items.get(key)
        if not (mine and other) or len({old.body, mine.body, other.body}) < 3:
            continue
        if language == "python" and old.kind == "definition" and old.names == {"__all__"}:
            joined[key] = old._replace(body=_join(*(_listing(language, i.body) for i in (old, mine, other))))
        if old.kind != "import":
            continue
        for added, rival in ((mine.names - other.names, theirs), (other.names - mine.names, ours)):
            if any(added & item.names for item in rival.items.values()):
                raise Conflict
        before, left, right = (_listing(language, item.body) for item in (old, mine, other))
        # Fewer new names than new entries: `a as c` has met `b as c`.
        if len(set(right.entries) - set(left.entries)) != len(other.names - mine.names):
            raise Conflict
        joined[key] = old._replace(body=_join(before, left, right), names=mine.names | other.names)
    return joined


def _join(base: Listing, ours: Listing, theirs: Listing) -> bytes:
    if not all(side.frame == base.frame and set(side.entries) > set(base.entries) for side in (ours, theirs)):
        raise Conflict
    entries = list(dict.fromkeys(ours.entries + theirs.entries))
    if len({entry.strip(b"'\"") for entry in entries}) < len(entries):
        raise Conflict  # One name, in two kinds of quotes.
    for key in _SORT_KEYS:
        if all(side.entries == sorted(side.entries, key=key) for side in (ours, theirs)):
            entries.sort(key=key)
            break
    # A list that one side had to wrap is now longer still.
    layout = max(ours, theirs, key=lambda side: b"\n" in side.separator)
    return layout.head + layout.separator.join(entries) + layout.tail


def _listing(language: str, body: bytes) -> Listing:
    statement = parse(language, body).children[0]
    inside = list(_descendants(statement))
    if language == "python" and (exported := unwrap(statement).child_by_field_name("right")):
        is_literal = exported.type in ("list", "tuple")
        nodes = exported.named_children if is_literal else []
    elif language == "python":
        nodes = statement.children_by_field_name("name")
    else:
        nodes = [node for node in inside if node.type.endswith("_specifier")]
    separators = {body[one.end_byte : two.start_byte] for one, two in pairwise(nodes)} or {b", "}
    separator = separators.pop()
    # A comment belongs to one entry, and an uneven layout has no obvious place for another.
    has_comment = any(node.type == "comment" for node in inside)
    if not nodes or separators or has_comment or not _SEPARATOR.fullmatch(separator):
        raise Conflict
    entries = [body[node.start_byte : node.end_byte] for node in nodes]
    return Listing(body[: nodes[0].start_byte], entries, separator, body[nodes[-1].end_byte :])


def _descendants(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        yield child
        yield from _descendants(child)
