"""Cutting a node into its entries by a language's table: each with its names, comments and separator."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from dagmux.merge import syntax
from dagmux.merge.syntax import COMMENTS
from dagmux.merge.table import Conflict, Language, Listing, Member, Role

if TYPE_CHECKING:
    from tree_sitter import Node

SEQUENCE = Listing({}, opens=())
"""How a node is read that no table names: every child, tokens too, is a statement."""

_CLOSERS = ("}", "]", ")", "end", "enum_body_declarations", ">", "/>")


class Part(NamedTuple):
    """A node's text in its file, without the white space and the foreign comments that the node takes in."""

    source: bytes
    node: Node
    start: int
    end: int

    @property
    def text(self) -> bytes:
        return self.source[self.start : self.end]


class Meaning(NamedTuple):
    role: Role
    names: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    """What else no other entry may have: a variant's number, or the default export."""


@dataclass(slots=True)
class Entry:
    part: Part
    body: bytes
    meaning: Meaning
    start: int
    """Where its lead begins."""
    end: int
    """Where its trail ends."""
    gap: bytes = b""
    """The white space before it."""
    lead: bytes = b""
    """The comments and attributes above it."""
    separator: bytes = b""
    trail: bytes = b""
    """The rest of its last line, and the siblings that belong to it."""

    @property
    def role(self) -> Role:
        return self.meaning.role

    @property
    def content(self) -> tuple[bytes, bytes, bytes]:
        return self.lead, self.body, self.trail

    @property
    def indentation(self) -> bytes:
        """What stands before it on its first line."""
        source = self.part.source
        return source[source.rfind(b"\n", 0, self.start) + 1 : self.start]

    @property
    def opens_line(self) -> bool:
        return not self.indentation.strip(b" \t|")


class Entries(NamedTuple):
    """One version of a list: `head`, then each entry after its gap, then `margin` and `tail`."""

    part: Part
    head: bytes
    entries: list[Entry]
    margin: bytes
    tail: bytes

    @property
    def frame(self) -> bytes:
        """All that the list says besides its entries, whatever the layout."""
        return re.sub(rb"[\s()]", b"", self.head + self.tail)


_STATEMENT = Meaning("statement")
_COMMENT = Meaning("comment")


class Reader:
    """Reads the lists of one language. An entry that several versions share is classified once."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._meanings: dict[int, dict[bytes, Meaning]] = {}

    def listing(self, part: Part, place: str, entry_start: int) -> Listing:
        """The rules for the children of `part`, whose enclosing entry begins at `entry_start`."""
        for listing in self.language.listings.get(part.node.type, ()):
            if listing.under and not re.search(listing.under, place):
                continue
            if listing.having and not re.search(listing.having, part.text.decode(errors="replace")):
                continue
            if listing.after:
                head_end = max((child.end_byte for child in head_of(part.node, listing)), default=part.start)
                head = part.source[max(entry_start, head_end - 1000) : head_end]
                if not re.search(listing.after, head.decode(errors="replace")):
                    continue
            return listing
        return SEQUENCE

    def part(self, source: bytes, node: Node, limit: int) -> Part:
        """`node` as a part that ends no later than `limit`."""
        start, end = node.start_byte, min(node.end_byte, limit)
        text = source[start:end]
        stripped = text.strip()
        if len(stripped) != len(text):
            start += len(text) - len(text.lstrip())
            end = start + len(stripped)
        if self.language.indented and b"#" in stripped and b"\n" in stripped:
            end = _without_foreign_comments(source, node, start, end)
        return Part(source, node, start, end)

    def read(self, part: Part, listing: Listing) -> Entries:
        """The entries of `part`. Each comment on lines of its own is still an entry."""
        source = part.source
        head = head_of(part.node, listing)
        children = list(self._children(part, part.node.children[len(head) :], listing))
        at, end = head[-1].end_byte if head else part.start, part.end
        if head and listing is not SEQUENCE:
            if children and children[0].node.type == "(" and not children[0].node.is_named:
                at = children.pop(0).end
            if children and children[-1].node.type in _CLOSERS:
                end = children.pop().start
        head_end = at
        entries: list[Entry] = []
        for child in children:
            kind, last = child.node.type, entries[-1] if entries else None
            if kind == "|" and listing.separator == b"|":
                continue  # The bar stays in the gap, as it may open a line.
            gap = source[at : child.start]
            if gap.strip(b" \t\r\n\f|" if listing.separator == b"|" else b" \t\r\n\f"):
                raise Conflict  # The grammar keeps text here that it has no node for.
            at = child.end
            if last and listing is not SEQUENCE and kind in (",", ";") and last.role != "comment":
                if last.separator or last.trail or b"\n" in gap:
                    raise Conflict  # A separator that opens a line could not be reproduced.
                last.separator, last.end = source[last.end : at], at
            elif last and self._belongs_to(last, child, gap):
                last.trail, last.end = last.trail + source[last.end : at], at
            else:
                meaning = _COMMENT if kind in COMMENTS else self.meaning(child, listing)
                entries.append(Entry(child, child.text, meaning, child.start, at, gap))
        if listing.numbered and any(entry.role == "statement" for entry in entries):
            for entry in entries:
                if entry.role != "comment":
                    entry.meaning = entry.meaning._replace(role="statement")
        return Entries(part, source[part.start : head_end], entries, source[at:end], source[end : part.end])

    def members(self, source: bytes, node: Node) -> Iterator[tuple[Part, Meaning]]:
        """The children of `node` that have or claim a name, whatever stands between them."""
        listing = self.language.listings.get(node.type, (SEQUENCE,))[-1]
        for child in node.named_children:
            part = self.part(source, child, len(source))
            meaning = self.meaning(part, listing)
            if meaning.names or meaning.claims:
                yield part, meaning

    def _belongs_to(self, last: Entry, child: Part, gap: bytes) -> bool:
        kind = child.node.type
        if kind in COMMENTS:
            # A comment directly below another continues it.
            return b"\n" not in gap or (last.role == "comment" and gap.count(b"\n") == 1)
        if last.role == "variable" and self.language.docstring and gap.count(b"\n") == 1:
            return bool(re.match(self.language.docstring.encode(), child.text))
        return kind in self.language.suffixes

    def _children(self, parent: Part, nodes: list[Node], listing: Listing) -> Iterator[Part]:
        source = parent.source
        whole = re.compile(listing.whole.encode()) if listing.whole else None
        pending = nodes[::-1]
        while pending:
            node = pending.pop()
            if node.type in listing.inline and not (whole and whole.match(source, node.start_byte)):
                pending += node.children[::-1]
                continue
            child = self.part(source, node, parent.end)
            if child.start < child.end:
                yield child
                if self.language.indented and child.end < node.end_byte:
                    pending += _comments_after(node, child.end)

    def meaning(self, part: Part, listing: Listing) -> Meaning:
        """What the entry `part` is in such a list."""
        if not listing.members:
            return _STATEMENT
        known = self._meanings.setdefault(id(listing), {})
        text = part.text
        if text not in known:
            meaning = self._classify(part, listing)
            for pattern in self.language.claims:
                if claims := re.findall(pattern, text.decode(errors="replace")):
                    meaning = meaning._replace(claims=(*meaning.claims, *map("".join, claims)))
            known[text] = meaning
        return known[text]

    def _classify(self, part: Part, listing: Listing) -> Meaning:
        source, node = part.source, part.node
        while True:
            kind = node.type
            for member in listing.members.get(kind) or listing.members.get("*", ()):
                if meaning := _apply(member, source, node, part.end):
                    return meaning
            if kind in self.language.open_scopes:
                inner = (self._classify(part._replace(node=child), listing) for child in node.named_children)
                return Meaning("statement", tuple(name for meaning in inner for name in meaning.names))
            wrapped = node.named_children if kind in self.language.wrappers else []
            wrapped = [child for child in wrapped if child.type not in COMMENTS]
            if not wrapped:
                return _STATEMENT
            node = wrapped[-1]


def attach_leads(version: Entries, language: Language, loose: set[bytes]) -> Entries:
    """Give each entry the attributes and the comments directly above it, but for those that are `loose`."""
    entries: list[Entry] = []
    source, prefixes = version.part.source, language.prefixes
    for entry in version.entries:
        while entries and entry.role != "comment":
            above = entries[-1]
            if above.role == "comment":
                is_inside_lead = len(entries) > 1 and entries[-2].part.node.type in prefixes
                if not is_inside_lead and (entry.gap.count(b"\n") > 1 or comment_text(above) in loose):
                    break
            elif not prefixes or above.part.node.type not in prefixes:
                break
            entries.pop()
            entry.start, entry.gap, entry.lead = (
                above.start,
                above.gap,
                source[above.start : entry.part.start],
            )
        entries.append(entry)
    return version._replace(entries=entries)


def comment_text(comment: Entry) -> bytes:
    return comment.body + comment.trail


def head_of(node: Node, listing: Listing) -> list[Node]:
    """The children of `node` that come before its entries."""
    if not listing.opens:
        return []
    children = node.children
    for index in reversed(range(min(len(children), 8))):
        child = children[index]
        if (node.field_name_for_child(index) if child.is_named else child.type) in listing.opens:
            return children[: index + 1]
    return []


def _apply(member: Member, source: bytes, node: Node, end: int) -> Meaning | None:
    def texts(paths: str) -> Iterator[str]:
        found = next(filter(None, (syntax.select(node, path) for path in paths.split())), [])
        return (source[one.start_byte : one.end_byte].decode(errors="replace") for one in found)

    written = None
    if member.when:
        match = re.match(
            member.when, source[node.start_byte : min(node.end_byte, end)].decode(errors="replace").strip()
        )
        if not match:
            return None
        written = match.groups()
    names = tuple(_plain(name) for name in written or texts(member.names))
    if member.owner:
        owner = "".join(texts(member.owner)).lstrip("*")
        names = tuple(f"{owner} {name}" for name in names)
    values = texts(member.value) if member.value else ()
    return Meaning(member.role, names, tuple(f"= {_value(value)}" for value in values))


def _plain(name: str) -> str:
    """A name without the quotes, escapes and colons that spell it in different ways."""
    name = name.strip()
    if name[:1] == "0" and re.fullmatch(r"0[xX][\da-fA-F]+", name):
        return str(int(name, 16))
    if "\\" in name and name[0] == '"':
        try:
            return str(json.loads(name))
        except ValueError:
            return name
    if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'`":
        return name[1:-1]
    return name.removeprefix(":")


def _value(text: str) -> str:
    """A value without the spaces, quotes, base and type that spell it in different ways."""
    text = "".join(text.split())
    try:
        return str(int(re.sub(r"(?:_?[iu](?:\d+|size)|[lLuU]+)$", "", text), 0))
    except ValueError:
        return _plain(text)


def _without_foreign_comments(source: bytes, node: Node, start: int, end: int) -> int:
    """Where `node` ends, less the closing comments that are indented no deeper than it is."""
    column = start - source.rfind(b"\n", 0, start) - 1
    starts: list[tuple[int, int]] = []
    top = end
    while (line := source.rfind(b"\n", start, top) + 1) > 0:
        first = top - len(source[line:top].lstrip())
        if source[first] != ord("#") or first - line > column:
            break
        top = line
        while source[top - 1 : top].isspace():
            top -= 1
        starts.append((first, top))
    # A line of a string may open with `#` too.
    comments = {comment.start_byte for comment in _comments_after(node, top)} if starts else set()
    for first, above in starts:
        if first not in comments:
            break
        end = above
    return end


def _comments_after(node: Node, offset: int) -> list[Node]:
    """The comments in `node` from `offset` on, the last one first."""
    found = []
    for child in reversed(node.children):
        if child.end_byte <= offset:
            break
        found += [child] if child.type == "comment" else _comments_after(child, offset)
    return found
