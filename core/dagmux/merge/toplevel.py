"""Merging source files by their whole top-level imports and definitions."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from dagmux.merge.imports import join_imports
from dagmux.merge.items import Conflict, Item, Items, merge_items
from dagmux.merge.statements import Statement, classify, unwrap
from dagmux.merge.syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_HEADER = (0, 0, "")
"""The rank of a comment, docstring or directive that opens a file."""
_WORD = re.compile(r"(?<![\w$.])[\w$]+")
_IMPORT_FOR_EFFECT = re.compile(rb"""import\s*['"]""")


class Block(NamedTuple):
    """Whole lines that belong together: a statement, a function's overloads, or a run of comments."""

    what: Statement
    start: int
    end: int
    nodes: tuple[Node, ...]


def merge_source(language: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """The merged file."""
    sources = (base, ours, theirs)
    split = [blocks(language, source) for source in sources]
    old, mine, other = (
        Counter(source[block.start : block.end] for block in found if block.what.kind == "comment")
        for source, found in zip(sources, split, strict=True)
    )
    # A comment that was there before may head a section, so it stays put. A new one goes with its code.
    landmarks = {comment for comment in old if max(old[comment], mine[comment], other[comment]) == 1}
    newline = b"\r\n" if b"\r\n" in ours else b"\n"
    versions = [_items(*pair, landmarks, newline) for pair in zip(sources, split, strict=True)]
    versions[1:] = (_match_imports(versions[0], side) for side in versions[1:])
    joined = join_imports(language, *versions)
    for side in versions[1:]:
        for key, item in joined.items():
            side.items[key] = side.items[key]._replace(body=item.body, names=item.names)
    merged = merge_items(versions[0], versions[1], versions[2])
    _refuse_lost_names(merged, *versions)
    _refuse_rival_comments(*versions)
    result = _text(merged, versions[0])
    _refuse_displaced_header(result.removeprefix(merged.head), base, *versions[1:])
    # Without semicolons, a line that opens with `(` would continue whatever now stands above it.
    whole = {source[node.start_byte : node.end_byte] for source, node in _statements(sources, split)}
    whole |= {parse(language, item.body).children[0].text or b"" for item in joined.values()}
    for _, node in _statements((result,), [blocks(language, result)]):
        if result[node.start_byte : node.end_byte] not in whole:
            raise Conflict
    return result


def _text(merged: Items, base: Items) -> bytes:
    items = list(merged.items.values())
    gaps = [b"", *(item.gap for item in items[1:])]
    if items[1:] and items[0].rank == _HEADER and items[0].key not in base.items:
        gaps[1] = items[0].gap  # A new header keeps the blank line below it, whatever now follows.
    parts = (gap + item.lead + item.body for gap, item in zip(gaps, items, strict=False))
    return merged.head + b"".join(parts) + merged.tail


def blocks(language: str, source: bytes) -> list[Block]:
    """The top level of a file, in order."""
    lines: list[Block] = []
    for node in parse(language, source).children:
        end = node.start_byte + len(source[node.start_byte : node.end_byte].rstrip())
        block = Block(classify(language, node), node.start_byte, end, (node,))
        if lines and b"\n" not in source[lines[-1].end : block.start]:
            block = _join(lines.pop(), block)
        lines.append(block)

    found: list[Block] = []
    for block in lines:
        if found and language == "python" and _documents(block, found[-1], source):
            block = block._replace(what=found[-1].what)
        if found and _continues(found[-1], block, source):
            block = _join(found.pop(), block)
        found.append(block)
    return found


def _documents(block: Block, above: Block, source: bytes) -> bool:
    """Whether `block` is the docstring of the constant directly above it."""
    is_string = unwrap(block.nodes[0]).type == "string"
    return is_string and above.what.kind == "definition" and source.count(b"\n", above.end, block.start) == 1


def _continues(first: Block, second: Block, source: bytes) -> bool:
    if first.what.kind != second.what.kind:
        return False
    if first.what.kind == "comment":
        return source.count(b"\n", first.end, second.start) == 1
    return first.what.kind == "definition" and first.what.names == second.what.names


def _join(first: Block, second: Block) -> Block:
    one, two = first.what, second.what
    if one.kind == "comment" or two.kind == "comment" or one == two:
        what = two if one.kind == "comment" else one
    else:
        kind = one.kind if one.kind == two.kind else "statement"
        what = Statement(kind, tuple(dict.fromkeys(one.names + two.names)), one.exports + two.exports)
    return Block(what, first.start, second.end, first.nodes + second.nodes)


def _statements(sources: tuple[bytes, ...], split: list[list[Block]]) -> Iterator[tuple[bytes, Node]]:
    for source, found in zip(sources, split, strict=True):
        yield from ((source, node) for block in found for node in block.nodes if node.type != "comment")


def _items(source: bytes, found: list[Block], landmarks: Container[bytes], newline: bytes) -> Items:
    if not found:
        return Items(b"", {}, source)
    items: dict[str, Item] = {}
    seen: Counter[str] = Counter()
    at, lead_start = found[0].start, None
    for block, following in zip(found, [*found[1:], None], strict=True):
        what, body = block.what, source[block.start : block.end]
        below = source[block.end : following.start] if following else newline * 2
        if what.kind == "comment" and below.count(b"\n") == 1 and body not in landmarks:
            lead_start = block.start
            continue
        start = block.start if lead_start is None else lead_start
        gap = source[at:start] if items else newline if what.kind == "import" else below
        identity = " ".join(what.names) if what.kind == "definition" else body.decode(errors="replace")
        seen[identity] += 1
        key = f"{what.kind} {seen[identity]} {identity}"
        names = frozenset(what.names) | {f"export {name}" for name in what.exports}
        item = Item(key, what.kind, gap, source[start : block.start], body, names=names)
        items[key] = item._replace(rank=_rank(item, what.sorts_as, first=not items))
        at, lead_start = block.end, None
    return Items(source[: found[0].start], items, source[at:])


def _match_imports(base: Items, side: Items) -> Items:
    """Give an edited import the key that it had: it is the one that binds some of the same names."""
    gone = [item for key, item in base.items.items() if item.kind == "import" and key not in side.items]
    items = {}
    for item in side.items.values():
        is_new = item.kind == "import" and item.key not in base.items
        if is_new and (earlier := next((old for old in gone if old.names & item.names), None)):
            gone.remove(earlier)
            item = item._replace(key=earlier.key)
        items[item.key] = item
    return side._replace(items=items)


def _rank(item: Item, sorts_as: str, first: bool) -> tuple[int, int, str]:
    """What opens a file stays first; then imports, by group and name; then definitions; then the rest.

    A statement such as `main()` comes after the other side's definitions, since it may come to need them.
    """
    if item.kind == "import":
        if first and (item.lead or _IMPORT_FOR_EFFECT.match(item.body)):
            return 1, 0, ""
        return 1, item.gap.count(b"\n"), sorts_as
    if first and item.kind != "definition":
        return _HEADER
    return (3 if item.kind == "statement" else 2), 0, ""


def _refuse_displaced_header(result: bytes, base: bytes, *sides: Items) -> None:
    """A shebang or a pragma such as `// @ts-nocheck` means something only at the top of the file."""

    def header(version: Items) -> bytes:
        first = next(iter(version.items.values()), None)
        if first is None or (first.kind == "definition" and not first.lead.startswith(b"#!")):
            return b""
        return (first.body if first.kind == "comment" else first.lead).partition(b"\n")[0].rstrip()

    if any(header(side) not in base and not result.startswith(header(side)) for side in sides):
        raise Conflict


def _refuse_rival_comments(base: Items, ours: Items, theirs: Items) -> None:
    """A reworded comment counts as part of the item below it, so its removal by the other side would pass."""
    for comment, below in pairwise(base.items.values()):
        is_gone = comment.key not in ours.items and comment.key not in theirs.items
        leads = {side.items[below.key].lead for side in (ours, theirs) if below.key in side.items}
        if comment.kind == "comment" and is_gone and len(leads) > 1:
            raise Conflict


def _refuse_lost_names(merged: Items, base: Items, ours: Items, theirs: Items) -> None:
    """One side removed a name that the other has just begun to use."""

    def bound(version: Items) -> set[str]:
        return {name for item in version.items.values() for name in item.names}

    def words(item: Item | None) -> set[str]:
        is_code = item is not None and item.kind != "comment"
        return set(_WORD.findall(item.body.decode(errors="replace"))) if item and is_code else set()

    lost = bound(base) - bound(merged)
    for side in (ours, theirs):
        if relied_on := lost & bound(side):
            for key, item in side.items.items():
                if relied_on & (words(item) - words(base.items.get(key))):
                    raise Conflict
