"""The built-in structure-aware merge of one file. It is pure, and gives up sooner than guess."""

import re
import warnings
from collections import Counter
from os.path import basename

from dagmux.merge import line_lists, lines, removals, rivals, syntax
from dagmux.merge.entries import Part, Reader
from dagmux.merge.line_lists import LineList
from dagmux.merge.table import Conflict, Contradiction, Language
from dagmux.merge.tree import Merged, Place, Span, TreeMerge, pick

_BOM = b"\xef\xbb\xbf"
_WORD = re.compile(rb"\w+")
_TOO_DEEP = re.compile(rb"(?m)^[ \t>*+.)\d?:-]{150}(?<![-*]{3})")
"""The scanners of YAML and Markdown keep their nesting in a buffer of fixed size."""
_MAX_YAML_LINES = 32_000
"""The scanner of YAML counts lines in 16 bits."""
_HEADER = re.compile(
    rb"#!.*|(?:#|//|/\*).*(?:coding[:=]|frozen_string_literal|@ts-|@flow|@jsx|go:build|eslint-).*"
)
"""A first line that means something only at the top of its file."""


def merge(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to `base` in one file, or `None` where that takes a judgement.

    `base` is empty for a file that both sides created.
    """
    language = rules(path)
    sources = (base, ours, theirs)
    if language is None or not all(_is_parsable(language, source) for source in sources):
        return None
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if len({b"\r\n" in source for source in sources if b"\n" in source}) > 1:
        return None  # One side changed the line endings, so the other's lines would not match them.
    mark = _BOM if pick(*(source.startswith(_BOM) for source in sources)) else b""
    is_crlf = (
        all(source.count(b"\n") == source.count(b"\r\n") for source in sources) and b"\r\n" in ours + theirs
    )
    plain = [(s.replace(b"\r\n", b"\n") if is_crlf else s).removeprefix(_BOM) for s in sources]
    try:
        if isinstance(language, LineList):
            result = line_lists.merge(language, *plain)
        else:
            result = _merge(language, basename(path), *plain)
    except (Conflict, Contradiction, RecursionError):
        return None
    return mark + (result.replace(b"\n", b"\r\n") if is_crlf else result)


def rules(path: str) -> Language | LineList | None:
    """The table by which the file at `path` is merged, where there is one."""
    return syntax.table(path) or line_lists.table(path)


def still_parses(path: str, result: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether `result` passes every parser that both sides pass."""
    language = syntax.table(path)
    if language is None or not all(_is_parsable(language, source) for source in (result, ours, theirs)):
        return True
    if syntax.parse(language.grammar, result).has_error:
        return any(syntax.parse(language.grammar, side).has_error for side in (ours, theirs))
    return _still_loads(language, result, ours, theirs)


def _merge(language: Language, name: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    reader = Reader(language)
    old, mine, other = (_whole(language, source) for source in (base, ours, theirs))
    is_created = not base.strip()
    if is_created and language.name == "markdown":
        raise Conflict  # Two documents of one name are two meanings of that name.
    if language.content == "data" and any(len(_errors(side)) > len(_errors(old)) for side in (mine, other)):
        raise Conflict
    trees = TreeMerge(reader, base)
    merged = trees.join(None if is_created else old, mine, other, Place(name))
    removals.refuse_lost_names(reader, old, mine, other)
    if lines.revives_renamed(base, ours, theirs):
        raise Contradiction
    if language.content == "prose":
        rivals.refuse_rival_items(language, base, ours, theirs, bytes(merged.text))
    _refuse_broken(reader, merged, base, mine, other)

    # The answer must not depend on which side is ours, but for the order of the additions.
    mirrored = trees.join(None if is_created else old, other, mine, Place(name))
    if mirrored.text != merged.text:
        if Counter(_WORD.findall(bytes(mirrored.text))) != Counter(_WORD.findall(bytes(merged.text))):
            raise Conflict
        _refuse_broken(reader, mirrored, base, mine, other)
    return bytes(merged.text)


def _refuse_broken(reader: Reader, merged: Merged, base: bytes, ours: Part, theirs: Part) -> None:
    """Parse the result again, which must hold the same entries and no fault that neither side has."""
    language, result = reader.language, bytes(merged.text)
    for side in (ours, theirs):
        header = _HEADER.match(side.source)
        if header and header[0] not in base and not result.startswith(header[0]):
            raise Conflict
    if lines.revives(base, ours.source, theirs.source, result):
        raise Conflict
    whole = _whole(language, result)
    if _errors(whole) - (_errors(ours) | _errors(theirs)):
        raise Conflict
    if not _still_loads(language, result, ours.source, theirs.source):
        raise Conflict
    if not all(_is_intact(reader, whole, span) for span in merged.spans):
        raise Conflict


def _is_parsable(language: Language | LineList, source: bytes) -> bool:
    if len(source) > syntax.MAX_BYTES or b"\0" in source:
        return False
    if isinstance(language, LineList):
        return True
    if language.grammar == "yaml" and source.count(b"\n") > _MAX_YAML_LINES:
        return False
    return language.grammar not in ("yaml", "markdown") or not _TOO_DEEP.search(source)


def _whole(language: Language, source: bytes) -> Part:
    return Part(source, syntax.parse(language.grammar, source), 0, len(source))


def _errors(file: Part) -> Counter[bytes]:
    """The text of each construct that the grammar rejects."""
    return Counter(file.source[node.start_byte : node.end_byte] for node in syntax.errors(file.node))


def _is_intact(reader: Reader, file: Part, span: Span) -> bool:
    """Whether an entry is still one node. In JavaScript, a line that opens with `(` continues the last."""
    node = file.node.descendant_for_byte_range(span.start, span.end)
    while node and (part := reader.part(file.source, node, file.end))[2:] == span[:2]:
        if part.node.type == span.kind:
            return True
        node = node.parent
    return False


def _still_loads(language: Language, result: bytes, ours: bytes, theirs: bytes) -> bool:
    """tree-sitter forgives bad indentation, a late `__future__` import and a table that is defined twice."""
    return _loads(language, result) or not (_loads(language, ours) and _loads(language, theirs))


def _loads(language: Language, source: bytes) -> bool:
    try:
        if language.name == "python":
            import ast

            with warnings.catch_warnings(action="ignore"):
                compile(source, "<merged>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        elif language.name == "toml":
            import tomllib

            tomllib.loads(source.decode("utf-8-sig"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
