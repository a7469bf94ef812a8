"""Finding a name that a merge defined twice.

Where two sides add one key or function at different places, git sees no conflict, and most parsers
let the later one win without a word.
"""

import json
from collections import Counter
from collections.abc import Iterator

from dagmux.merge import syntax
from dagmux.merge.statements import classify


def doubled(path: str, merged: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """The top-level definitions and JSON keys that each side has once, and `merged` more often."""
    language = syntax.language(path)
    if language is None or len(merged) > syntax.MAX_BYTES:
        return []
    try:
        found, mine, other = (Counter(_names(language, source)) for source in (merged, ours, theirs))
    except (ValueError, RecursionError):
        return []
    return [".".join(name) for name, count in found.items() if count > 1 and mine[name] == other[name] == 1]


def _names(language: str, source: bytes) -> Iterator[tuple[str, ...]]:
    root = syntax.parse(language, source)
    if language != "json":
        statements = (classify(language, node) for node in root.children)
        yield from ((name,) for what in statements if what.kind == "definition" for name in what.names)
        return
    top: tuple[str, ...] = ()
    objects = [(top, node) for node in root.children if node.type == "object"]
    while objects:
        parents, node = objects.pop()
        for pair in (child for child in node.named_children if child.type == "pair"):
            key, value = pair.named_children[0], pair.named_children[-1]
            name = (*parents, json.loads(source[key.start_byte : key.end_byte]))
            yield name
            if value.type == "object":
                objects.append((name, value))
