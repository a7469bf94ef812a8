"""What a top-level statement of Python, JavaScript or TypeScript is, and which names it binds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from dagmux.merge.syntax import text

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["import", "definition", "statement", "comment", "member"]

COMMENTS = ("comment", "hash_bang_line", "html_comment")
_PYTHON_IMPORTS = ("future_import_statement", "import_statement", "import_from_statement")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
_WRAPPERS = ("decorated_definition", "export_statement", "ambient_declaration", "expression_statement")


class Statement(NamedTuple):
    kind: Kind
    names: tuple[str, ...] = ()
    """What it binds in the file."""
    exports: tuple[str, ...] = ()
    sorts_as: str = ""
    """An import's place in a sorted block."""


def classify(language: str, node: Node) -> Statement:
    """Describe one child of a file's root."""
    if node.type in COMMENTS:
        return Statement("comment")
    return _python(node) if language == "python" else _script(node)


def unwrap(node: Node) -> Node:
    """The declaration under any decorators, `export` and `declare`."""
    while node.type in _WRAPPERS:
        inner = [child for child in node.named_children if child.type not in ("decorator", "comment")]
        if not inner:
            break
        node = inner[0]
    return node


def _python(node: Node) -> Statement:
    if node.type in _PYTHON_IMPORTS:
        imported = node.children_by_field_name("name")
        names = tuple(text(name.child_by_field_name("alias") or name) for name in imported)
        module = text(node.child_by_field_name("module_name") or imported[0]).lower()
        place = "3" if module.startswith(".") else _PYTHON_IMPORTS.index(node.type)
        return Statement("import", names, sorts_as=f"{place} {module}")
    inner = unwrap(node)
    if inner.type in ("function_definition", "class_definition"):
        return Statement("definition", (text(inner.child_by_field_name("name")),))
    if inner.type == "type_alias_statement":
        return Statement("definition", (text(inner.child_by_field_name("left")).partition("[")[0],))
    if inner.type == "assignment":
        return Statement("definition", tuple(_assigned(inner)))
    return Statement("statement", tuple(_conditional_names(node)))


def _assigned(node: Node | None) -> Iterator[str]:
    """The targets of `a = b = 1`."""
    while node and node.type == "assignment":
        yield from _targets(node.child_by_field_name("left"))
        node = node.child_by_field_name("right")


def _conditional_names(node: Node) -> Iterator[str]:
    """What the branches of an `if` or a `try` bind."""
    for child in node.named_children:
        if child.type == "block":
            for statement in child.named_children:
                yield from _python(statement).names
        elif child.type.endswith("_clause"):
            yield from _conditional_names(child)


def _script(node: Node) -> Statement:
    source = node.child_by_field_name("source")
    if node.type == "import_statement":
        return Statement("import", tuple(_listed(node)), sorts_as=text(source)[1:])
    inner = unwrap(node)
    exported = node.type == "export_statement"
    if exported and (source or inner.type == "export_clause"):
        return Statement("import", exports=tuple(_listed(node)), sorts_as=text(source)[1:])
    names = tuple(_declared(inner))
    if exported and any(child.type in ("default", "=") for child in node.children):
        return Statement("definition", names or ("default",), ("default",))
    return Statement("definition" if names else "statement", names, names if exported else ())


def _declared(node: Node) -> Iterator[str]:
    if node.type in ("lexical_declaration", "variable_declaration"):
        for declarator in node.named_children:
            yield from _targets(declarator.child_by_field_name("name"))
    elif node.type == "assignment_expression":
        yield from _targets(node.child_by_field_name("left"))
    elif node.type.endswith(("_declaration", "_signature", "module")) and node.child_by_field_name("name"):
        yield text(node.child_by_field_name("name"))


def _listed(node: Node) -> Iterator[str]:
    """The names that an import or export list ends up with."""
    for child in node.named_children:
        if child.type.endswith("_specifier"):
            yield text(child.child_by_field_name("alias") or child.child_by_field_name("name"))
        elif child.type == "identifier":
            yield text(child)
        else:
            yield from _listed(child)


def _targets(node: Node | None) -> Iterator[str]:
    """The names on the left of an assignment, which may be a pattern or `a.b`."""
    if node is None or node.type == "comment":
        return
    if node.type in _NAMES or "pattern" not in node.type:
        yield text(node)
    elif inner := node.child_by_field_name("left") or node.child_by_field_name("value"):
        yield from _targets(inner)
    else:
        for child in node.named_children:
            yield from _targets(child)
