"""The top-level symbols that a change added or altered, each as a signature of one line."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from dagmux.base.text import one_line
from dagmux.merge import objects, syntax, toplevel
from dagmux.merge.items import Conflict
from dagmux.merge.statements import classify, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = ("interface_declaration", "type_alias_declaration", "enum_declaration", "type_alias_statement")


def parses(path: str) -> bool:
    """Whether the file at `path` is in a language that dagmux parses."""
    return syntax.language(path) is not None


def changed_symbols(path: str, before: bytes | None, after: bytes) -> list[str]:
    """The signatures of the definitions in `after` that `before` lacks or has differently.

    For JSON these are the top-level keys. The values of constants are left out, as they may be secret.
    """
    language = syntax.language(path)
    if language is None or max(len(before or b""), len(after)) > syntax.MAX_BYTES:
        return []
    try:
        old = _symbols(language, before) if before else {}
        new = _symbols(language, after)
    except (Conflict, RecursionError):
        return []
    return list(dict.fromkeys(signature for source, signature in new.items() if source not in old))


def _symbols(language: str, source: bytes) -> dict[bytes, str]:
    """Each definition's source, with its signature."""
    if language == "json":
        if not syntax.is_valid(language, source):
            return {}
        members = objects.members(objects.document(source))[0].items
        return {item.body: one_line(json.dumps(key, ensure_ascii=False)) for key, item in members.items()}
    nodes = (node for block in toplevel.blocks(language, source) for node in block.nodes)
    return {
        source[node.start_byte : node.end_byte].replace(b"\r\n", b"\n"): _signature(node, source)
        for node in nodes
        if classify(language, node).kind == "definition"
    }


def _signature(node: Node, source: bytes) -> str:
    inner = unwrap(node)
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
