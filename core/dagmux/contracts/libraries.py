"""The libraries that a file really uses: its imports, or the dependencies in a manifest."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from os.path import basename
from typing import TYPE_CHECKING, Any

from dagmux.contracts.model import Library
from dagmux.merge import syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_LOADERS = ("require", "import", "require.resolve", "__import__", "import_module", "importlib.import_module")
_SCRIPT = re.compile(rb"<script\b[^<>]*>(.*?)(?:</script>|\Z)", re.DOTALL)
_REQUIREMENTS = re.compile(r"(?:^|/)(?:[^/]*requirements[^/]*|requirements/[^/]+)\.(?:txt|in)$")
_LINE_MANIFESTS = {
    "go.mod": r"^(?:require)?[ \t]+([\w.~/-]+) v\d",
    "Gemfile": r"""^[ \t]*gem[ (]+['"]([^'"\n]+)""",
}
_TABLE_MANIFESTS = ("package.json", "composer.json", "pyproject.toml", "Pipfile", "Cargo.toml")
_SECTION = re.compile(r"(?i).*dependencies|dependency-groups|require(s|-dev)?")


def is_library(library: Library, module: str) -> bool:
    """Say whether `module` is `library` or a part of it, ignoring case, `-` or `_`, and a scope's `@`."""

    def plain(name: str) -> str:
        return name.lower().replace("_", "-").removeprefix("node:").removeprefix("@").removesuffix("/*")

    # Python's modules are reported with slashes for dots.
    names = {form for name in (library.name, *library.aliases) for form in (name, name.replace(".", "/"))}
    return any(f"{plain(module)}/".startswith(f"{plain(name)}/") for name in names)


def is_manifest(path: str) -> bool:
    return basename(path) in (*_TABLE_MANIFESTS, *_LINE_MANIFESTS) or bool(_REQUIREMENTS.search(path))


def used(path: str, source: bytes) -> list[tuple[int, str]]:
    """Return the line and name of each library that the file at `path` imports or depends on."""
    if is_manifest(path):
        return list(_dependencies(path, source.decode("utf-8-sig", "replace")))
    if path.endswith((".vue", ".svelte")):
        return [
            (source.count(b"\n", 0, script.start(1)) + line, module)
            for script in _SCRIPT.finditer(source)
            for line, module in _imports("typescript", script[1])
        ]
    language = syntax.language(path)
    return sorted(_imports(language, source)) if language and language != "json" else []


def _imports(language: str, source: bytes) -> Iterator[tuple[int, str]]:
    nodes = [syntax.parse(language, source)]
    while nodes:
        node = nodes.pop()
        nodes += node.named_children
        for module in _modules(node):
            yield node.start_point.row + 1, module.replace(".", "/") if language == "python" else module


def _modules(node: Node) -> Iterator[str]:
    if node.type in ("call", "call_expression"):
        arguments = node.child_by_field_name("arguments")
        if arguments and syntax.text(node.child_by_field_name("function")) in _LOADERS:
            first = [child for child in arguments.named_children if child.type != "comment"][:1]
            yield from (syntax.text(child)[1:-1] for child in first if child.type.endswith("string"))
    elif node.type.startswith(("import_", "export_statement")):
        if source := node.child_by_field_name("source"):
            yield syntax.text(source)[1:-1]
        elif node.type in ("import_statement", "import_from_statement"):
            package = node.child_by_field_name("module_name")
            names = [name.child_by_field_name("name") or name for name in node.children_by_field_name("name")]
            prefix = f"{syntax.text(package)}." if package else ""
            yield from [prefix + syntax.text(name) for name in names] or filter(None, [syntax.text(package)])


def _dependencies(path: str, text: str) -> Iterator[tuple[int, str]]:
    name = basename(path)
    if name not in _TABLE_MANIFESTS:
        entry = re.compile(_LINE_MANIFESTS.get(name, r"^[ \t]*(\w[\w.-]*)"))
        matches = ((number, entry.match(line)) for number, line in enumerate(text.split("\n"), 1))
        yield from ((number, match[1]) for number, match in matches if match)
        return
    try:
        tables = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
        if name == "Pipfile":
            tables = {"dependencies": tables.get("packages"), "dev-dependencies": tables.get("dev-packages")}
        libraries = dict.fromkeys(_declared(tables, inside=False))
    except (ValueError, RecursionError):
        return  # No package manager installs from it either.
    for library in libraries:
        declared = rf"""(?m)^[^#\n]*?(?:["':.]|^[ \t]*){re.escape(library)}(?![\w-])(?! \w)"""
        section = re.search(r"(?i)dependenc|require|packages", text)
        found = re.compile(declared).search(text, text.rfind("\n", 0, section.start()) + 1 if section else 0)
        found = found or re.search(declared, text)
        yield text.count("\n", 0, found.end()) + 1 if found else 1, library


def _declared(value: Any, inside: bool) -> Iterator[str]:
    """Yield the names in every section of dependencies, be it a list or a table of versions."""
    if isinstance(value, list) and inside:
        yield from (name[0] for entry in value if (name := re.match(r"@?\w[\w./-]*", str(entry))))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not inside or isinstance(inner, list):
                yield from _declared(inner, inside or bool(_SECTION.fullmatch(key)))
                continue
            yield key
            if renamed := re.match(r"npm:(@?[^@]+)", str(inner)):
                yield renamed[1]
