"""Which files dagmux parses, and the one door to tree-sitter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import accumulate, pairwise
from os.path import basename, splitext
from typing import TYPE_CHECKING

from dagmux.merge.languages import BY_NAME, BY_SUFFIX

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

    from dagmux.merge.table import Language

MAX_BYTES = 5_000_000
"""A larger file is left unparsed."""
COMMENTS = frozenset(
    ("comment", "line_comment", "block_comment", "documentation_comment", "hash_bang_line", "html_comment")
)

_MAX_COMMENT_LINES = 30
_COMMENT_RUN = re.compile(rb"""(?m)^(?=([ \t]*+)#)(?:\1(?P<last>#)(?!.*(?:"{3}|'{3})).*\n(?:[ \t\r]*\n)*)+""")
"""Comment lines with one indentation. A line with triple quotes may be the end of a string."""
_UNDERLINED_RELEASE = re.compile(rb"(?m)^((?:\w+ )?v?\d+\.\d.*\n)(([+*~^])\3{4,})$")
"""A release's heading in reStructuredText, which has more kinds of underline than Markdown."""
_WITH_SYMBOLS = ("json", "python", "javascript", "typescript", "tsx")
_LOCK_FILES = re.compile(
    r".*\.lock|(package-|packages\.|pnpm-)lock\.(json|yaml)|npm-shrinkwrap\.json|go\.(work\.)?sum"
)
_BINDING_FIELDS = {
    "aliased_import": ("alias",),
    "import_specifier": ("alias", "name"),
    "export_specifier": ("alias", "name"),
    "pair_pattern": ("value",),
    "assignment_pattern": ("left",),
    "object_assignment_pattern": ("left",),
    "use_as_clause": ("alias",),
    "scoped_identifier": ("name",),
    "scoped_use_list": ("list",),
}
_BINDING_GROUPS = (
    "pattern",
    "pattern_list",
    "import_clause",
    "_imports",
    "_import",
    "export_clause",
    "use_list",
)


def is_lock_file(path: str) -> bool:
    """Whether a resolver wrote it. Two resolutions joined key by key look right and may not install."""
    return bool(_LOCK_FILES.fullmatch(basename(path)))


def table(path: str) -> Language | None:
    """The table by which the file at `path` is merged, where there is one."""
    return (
        None
        if is_lock_file(path)
        else BY_NAME.get(basename(path)) or BY_SUFFIX.get(splitext(path)[1].lower())
    )


def language(path: str) -> str | None:
    """The grammar of the file at `path`, where it is one whose symbols and imports dagmux reads."""
    found = table(path)
    return found.grammar if found and found.grammar in _WITH_SYMBOLS else None


def parse(grammar: str, source: bytes) -> Node:
    """The syntax tree of `source`; `has_error` tells whether it is whole."""
    from tree_sitter import Parser

    # Each stand-in keeps every offset, and callers slice the original.
    if grammar == "json":
        source = re.sub(rb"(?<=\d[eE])\+(?=\d)", b"-", source)  # The grammar rejects `1e+5`.
    elif grammar == "markdown":
        if not source.endswith(b"\n"):
            source += b"\n"  # The grammar rejects a heading on an unfinished last line.
        source = _UNDERLINED_RELEASE.sub(lambda match: match[1] + b"=" * len(match[2]), source)
    ranges = _without_long_comments(source) if grammar == "python" else None
    return Parser(_grammar(grammar), included_ranges=ranges).parse(source).root_node


def _without_long_comments(source: bytes) -> list[tree_sitter.Range] | None:
    """The ranges of a Python file that make each long run of comment lines one comment.

    At every comment line the grammar looks ahead to the end of the run, which takes quadratic time.
    """
    from tree_sitter import Range

    offsets = [0]
    for run in _COMMENT_RUN.finditer(source):
        if run[0].count(b"\n") > _MAX_COMMENT_LINES:
            offsets += [source.index(b"#", run.start()) + 1, run.start("last")]
    if len(offsets) == 1:
        return None
    offsets.append(len(source))
    rows = accumulate((source.count(b"\n", *span) for span in pairwise(offsets)), initial=0)
    points = [(row, at - source.rfind(b"\n", 0, at) - 1) for row, at in zip(rows, offsets, strict=True)]
    return [Range(points[i], points[i + 1], offsets[i], offsets[i + 1]) for i in range(0, len(offsets), 2)]


def errors(root: Node) -> list[Node]:
    """The nodes that the grammar rejects or misses, in no order."""
    found, nodes = [], [root] if root.has_error else []
    while nodes:
        node = nodes.pop()
        inner = [] if node.is_error else [child for child in node.children if child.has_error]
        if not inner:
            found.append(node)
        nodes += inner
    return found


def text(node: Node | None) -> str:
    """The source of `node`, or nothing where there is no node."""
    return (node.text or b"").decode(errors="replace") if node else ""


def select(node: Node, path: str) -> list[Node]:
    """The nodes that `path` leads to. Its steps are separated by `/`.

    A step is a field's name, a kind of child, `*` for every named child, `.` for the node itself, or `~`
    for the names that a pattern or an import list binds.
    """
    nodes = [node]
    for step in path.split("/"):
        if step == "~":
            nodes = [name for parent in nodes for name in _bound(parent)]
        elif step != ".":
            nodes = [
                child
                for parent in nodes
                for child in parent.children_by_field_name(step)
                or [child for child in parent.named_children if step in ("*", child.type)]
                if child.is_named
            ]
    return nodes


def _bound(node: Node) -> Iterator[Node]:
    kind = node.type
    if kind in _BINDING_FIELDS:
        for inner in filter(None, map(node.child_by_field_name, _BINDING_FIELDS[kind])):
            yield from _bound(inner)
            break
    elif node.child_count and kind.endswith(_BINDING_GROUPS):
        for child in node.named_children:
            yield from _bound(child)
    elif kind == "self":
        # `use a::{self}` binds `a`.
        owner = node.parent.parent if node.parent else None
        if path := owner.child_by_field_name("path") if owner else None:
            yield from _bound(path)
    elif kind not in COMMENTS:
        yield node


@cache
def _grammar(name: str) -> tree_sitter.Language:
    from tree_sitter import Language

    if name in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    return Language(import_module(f"tree_sitter_{name}").language())
