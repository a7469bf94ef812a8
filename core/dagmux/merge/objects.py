"""Merging JSON by its keys, at any depth. Comments are kept; arrays and scalars are indivisible."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from dagmux.merge.items import Conflict, Item, Items, merge_items, pick
from dagmux.merge.syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 100
_CONDITIONS = (("package.json", "exports"), ("package.json", "imports"))
_TRAILING_COMMENTS = re.compile(rb"(?:[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/))+(?=[ \t]*\r?\n)|")


class Value(NamedTuple):
    """A value with the text around it: the rest of the file, or its key and colon."""

    source: bytes
    start: int
    node: Node
    end: int

    @property
    def before(self) -> bytes:
        return self.source[self.start : self.node.start_byte]

    @property
    def after(self) -> bytes:
        return self.source[self.node.end_byte : self.end]


def merge_json(base: bytes, ours: bytes, theirs: bytes, name: str = "") -> bytes:
    """The merged file, whose name is `name`. One that both sides created was an empty object before."""
    mine, other = document(ours), document(theirs)
    old = document(base if base.strip() else mine.before + b"{}" + mine.after)
    return _merge(old, mine, other, (name,))


def document(source: bytes) -> Value:
    """The one value of a JSON file."""
    values = [node for node in parse("json", source).named_children if node.type != "comment"]
    if len(values) != 1:
        raise Conflict
    return Value(source, 0, values[0], len(source))


def members(value: Value) -> tuple[Items, dict[str, Value]]:
    """An object's members as items, and the value of each."""
    if value.node.type != "object":
        raise Conflict
    source, items, values = value.source, dict[str, Item](), dict[str, Value]()
    pairs = [node for node in value.node.named_children if node.type == "pair"]
    at, head = value.node.start_byte + 1, b""
    for pair in pairs:
        name, inner = pair.named_children[0], pair.named_children[-1]
        key = _key(source[name.start_byte : name.end_byte])
        has_comma = source[pair.end_byte] == ord(",")
        if key in items or not (has_comma or pair == pairs[-1]):
            raise Conflict  # A repeated key, or commas in a style that joining would not reproduce.
        above = source[at : pair.start_byte]
        lead = above.lstrip()
        gap = above.removesuffix(lead)
        if not items:
            head, gap = gap, gap if b"\n" in gap else b" " * (inner.start_byte > name.end_byte + 1)
        at = pair.end_byte + has_comma
        trail = match[0] if (match := _TRAILING_COMMENTS.match(source, at)) else b""
        at += len(trail)
        items[key] = Item(key, "member", gap, lead, source[pair.start_byte : pair.end_byte], trail)
        values[key] = Value(source, pair.start_byte, inner, pair.end_byte)
    return Items(head, items, source[at : value.node.end_byte - 1]), values


def _key(written: bytes) -> str:
    try:
        return str(json.loads(written))
    except ValueError as error:
        raise Conflict from error


def _merge(base: Value, ours: Value, theirs: Value, place: tuple[str, ...]) -> bytes:
    """`place` is the file's name, and the keys that lead to this value."""
    if len(place) > MAX_DEPTH:
        raise Conflict
    versions, values = zip(*(members(value) for value in (base, ours, theirs)), strict=True)
    if place[:2] in _CONDITIONS:
        _refuse_rival_conditions(*versions)
    if all(list(version.items) == sorted(version.items) for version in versions):
        versions = tuple(_ranked_by_key(version) for version in versions)

    def both_changed(key: str) -> bytes:
        return _merge(values[0][key], values[1][key], values[2][key], (*place, key))

    merged = merge_items(versions[0], versions[1], versions[2], both_changed)
    _refuse_doubled_comments(merged, *versions)
    before, after = pick(base.before, ours.before, theirs.before), pick(base.after, ours.after, theirs.after)
    return before + _join(merged) + after


def _ranked_by_key(version: Items) -> Items:
    """Keys that every version keeps sorted, such as npm's dependencies, stay sorted."""
    return version._replace(items={k: item._replace(rank=(0, 0, k)) for k, item in version.items.items()})


def _refuse_rival_conditions(base: Items, *sides: Items) -> None:
    """Node takes the first condition that fits, so `default` above `require` would hide it."""
    ours, theirs = (
        {key for key in side.items.keys() - base.items.keys() if not key.startswith((".", "#"))}
        for side in sides
    )
    if ours - theirs and theirs - ours:
        raise Conflict


def _refuse_doubled_comments(*versions: Items) -> None:
    """Where both sides put a member directly under one comment, each of them took that comment along."""
    merged, base, ours, theirs = (
        Counter(item.lead for item in version.items.values() if item.lead) for version in versions
    )
    if any(count > max(1, ours[lead] + theirs[lead] - base[lead]) for lead, count in merged.items()):
        raise Conflict


def _join(merged: Items) -> bytes:
    parts, last = [b"{"], len(merged.items) - 1
    gaps = [merged.head, *(item.gap for item in list(merged.items.values())[1:]), merged.tail]
    for index, item in enumerate(merged.items.values()):
        if item.trail and b"\n" not in gaps[index + 1]:
            raise Conflict  # The comment would swallow what follows it.
        parts += [gaps[index], item.lead, item.body, b"," * (index < last), item.trail]
    if merged.items or merged.tail.strip():
        parts.append(merged.tail)
    return b"".join(parts) + b"}"
