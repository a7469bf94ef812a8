"""The languages that dagmux parses, and the one door to tree-sitter."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from os.path import basename, splitext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_BYTES = 5_000_000
"""A larger file is left unparsed."""

SUFFIXES = {
    ".json": "json",
    ".jsonc": "json",
    ".py": "python",
    ".pyi": "python",
    ".js": "javascript",
    ".jsx": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
}
_LOCK_FILES = re.compile(
    r".*\.lock|(package-|packages\.|pnpm-)lock\.(json|yaml)|npm-shrinkwrap\.json|go\.(work\.)?sum"
)


def is_lock_file(path: str) -> bool:
    """Whether a resolver wrote it. Two resolutions joined key by key look right and may not install."""
    return bool(_LOCK_FILES.fullmatch(basename(path)))


def language(path: str) -> str | None:
    """The language of the file at `path`, where it is one that dagmux parses."""
    return None if is_lock_file(path) else SUFFIXES.get(splitext(path)[1])


def parse(name: str, source: bytes) -> Node:
    """The syntax tree of `source`; `has_error` tells whether it is whole."""
    from tree_sitter import Parser

    if name == "json":
        # The grammar rejects `1e+5`. The stand-in keeps every offset, and callers slice the original.
        source = re.sub(rb"(?<=\d[eE])\+(?=\d)", b"-", source)
    return Parser(_grammar(name)).parse(source).root_node


def is_valid(name: str, source: bytes) -> bool:
    """Whether `source` parses."""
    return len(source) <= MAX_BYTES and not parse(name, source).has_error


def text(node: Node | None) -> str:
    """The source of `node`, or nothing where there is no node."""
    return (node.text or b"").decode(errors="replace") if node else ""


@cache
def _grammar(name: str) -> Language:
    from tree_sitter import Language

    if name in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    return Language(import_module(f"tree_sitter_{name}").language())
