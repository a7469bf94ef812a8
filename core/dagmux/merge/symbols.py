"""The top-level symbols that a change added or altered, each as a signature of one line."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from dagmux.base.text import one_line
from dagmux.merge import syntax
from dagmux.merge.entries import Reader
from dagmux.merge.table import Language

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = ("interface_declaration", "type_alias_declaration", "enum_declaration", "type_alias_statement")


def parses(path: str) -> bool:
    """Whether the file at `path` is in a language whose symbols dagmux reads."""
    return syntax.language(path) is not None


def changed_symbols(path: str, before: bytes | None, after: bytes) -> list[str]:
    """The signatures of the definitions in `after` that `before` lacks or has differently.

    For JSON these are the top-level keys. The values of constants are left out, as they may be secret.
    """
    language = syntax.table(path)
    if language is None or not parses(path) or max(len(before or b""), len(after)) > syntax.MAX_BYTES:
        return []
    try:
        old = _symbols(language, before) if before else {}
        new = _symbols(language, after)
    except RecursionError:
        return []
    return list(dict.fromkeys(signature for source, signature in new.items() if source not in old))


def _symbols(language: Language, source: bytes) -> dict[bytes, str]:
    """Each definition's source, with its signature."""
    reader, root = Reader(language), syntax.parse(language.grammar, source)
    if language.name == "json":
        objects = [] if root.has_error else [node for node in root.children if node.type == "object"]
        keys = (member for node in objects for member in reader.members(source, node))
        return {part.text: one_line(json.dumps(key.names[0], ensure_ascii=False)) for part, key in keys}
    return {
        part.text.replace(b"\r\n", b"\n"): _signature(language, part.node, source)
        for part, meaning in reader.members(source, root)
        if meaning.role in ("definition", "variable") or meaning.claims
        if _unwrap(language, part.node).type != "call_expression" or meaning.claims
    }


def _unwrap(language: Language, node: Node) -> Node:
    """The declaration under any decorators, `export` and `declare`."""
    while node.type in language.wrappers:
        inner = [child for child in node.named_children if child.type not in ("decorator", "comment")]
        if not inner:
            break
        node = inner[0]
    return node


def _signature(language: Language, node: Node, source: bytes) -> str:
    inner = _unwrap(language, node)
    start = next(child for child in node.children if child.type not in ("decorator", "comment")).start_byte
    end = inner.end_byte if inner.type in _TYPES else _header_end(inner)
    pieces = []
    for comment in _comments(node, start, end):
        pieces.append(source[start : comment.start_byte])
        start = comment.end_byte
    line = one_line(b"".join([*pieces, source[start:end]]).decode(errors="replace"), 300)
    return line.replace("( ", "(").replace(", )", ")").replace(" )", ")").removesuffix("=>").rstrip(" :=;")


def _header_end(node: Node) -> int:
    """Where a definition's body or value begins. A function that is assigned keeps its parameters."""
    if node.type in ("lexical_declaration", "variable_declaration"):
        node = next(child for child in node.named_children if child.type != "comment")
    if value := node.child_by_field_name("value") or node.child_by_field_name("right"):
        return (value.child_by_field_name("body") or value).start_byte
    if body := node.child_by_field_name("body"):
        return body.start_byte
    return node.start_byte if node.type in ("object", "array", "string") else node.end_byte


def _comments(node: Node, start: int, end: int) -> list[Node]:
    if node.type == "comment":
        return [node]
    inside = (child for child in node.children if child.start_byte < end and child.end_byte > start)
    return [comment for child in inside for comment in _comments(child, start, end)]
