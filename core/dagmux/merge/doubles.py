"""Finding a name that a merge defined twice.

Where two sides add one key or function at different places, git sees no conflict, and most parsers
let the later one win without a word.
"""

from collections import Counter
from collections.abc import Iterator

from dagmux.merge import syntax
from dagmux.merge.entries import Reader
from dagmux.merge.table import Language


def doubled(path: str, merged: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """The top-level definitions and JSON keys that each side has once, and `merged` more often."""
    language = syntax.table(path)
    if language is None or not syntax.language(path) or len(merged) > syntax.MAX_BYTES:
        return []
    try:
        found, mine, other = (Counter(_names(language, source)) for source in (merged, ours, theirs))
    except RecursionError:
        return []
    return [".".join(name) for name, count in found.items() if count > 1 and mine[name] == other[name] == 1]


def _names(language: Language, source: bytes) -> Iterator[tuple[str, ...]]:
    reader, root = Reader(language), syntax.parse(language.grammar, source)
    if language.name != "json":
        for part, meaning in reader.members(source, root):
            # Two tests may have one title.
            is_test = bool(syntax.select(part.node, "call_expression")) and not meaning.claims
            if meaning.role in ("definition", "variable") and not is_test:
                yield from ((name,) for name in meaning.names)
            elif meaning.claims:
                yield ("default",)
        return
    top: tuple[str, ...] = ()
    objects = [(top, node) for node in root.children if node.type == "object"]
    while objects:
        parents, node = objects.pop()
        for part, key in reader.members(source, node):
            name = (*parents, *key.names)
            yield name
            objects += [(name, value) for value in syntax.select(part.node, "object")]
