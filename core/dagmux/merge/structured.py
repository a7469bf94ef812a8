"""The built-in structure-aware merge of one file. It is pure, and gives up sooner than guess."""

import ast
import warnings
from os.path import basename

from dagmux.merge import syntax
from dagmux.merge.items import Conflict
from dagmux.merge.objects import merge_json
from dagmux.merge.toplevel import merge_source


def merge(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to `base` in one file, or `None` where that takes a judgement.

    `base` is empty for a file that both sides created.
    """
    language = syntax.language(path)
    if language is None or not all(syntax.is_valid(language, source) for source in (base, ours, theirs)):
        return None
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if len({b"\r\n" in source for source in (base, ours, theirs) if b"\n" in source}) > 1:
        return None  # One side changed the line endings, so the other's lines would not match them.
    try:
        if language == "json":
            result = merge_json(base, ours, theirs, basename(path))
        else:
            result = merge_source(language, base, ours, theirs)
    except (Conflict, RecursionError):
        return None
    return result if still_parses(path, result, ours, theirs) else None


def still_parses(path: str, result: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether `result` passes every parser that both sides pass."""
    language = syntax.language(path)
    if language is None:
        return True
    if not syntax.is_valid(language, result):
        return not (syntax.is_valid(language, ours) and syntax.is_valid(language, theirs))
    # tree-sitter forgives bad indentation and a late `__future__` import; Python does not.
    return language != "python" or _compiles(result) or not (_compiles(ours) and _compiles(theirs))


def _compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<merged>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
