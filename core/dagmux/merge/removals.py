"""Finding a name that one side removed while the other began to use it, anywhere in the file."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from dagmux.merge import lines, syntax
from dagmux.merge.entries import SEQUENCE, Entry, Part, Reader, head_of
from dagmux.merge.table import Contradiction, Language, Role

if TYPE_CHECKING:
    from tree_sitter import Node

Scope = Literal["file", "member", "local"]

_WORDS = {"code": re.compile(r"[\w$]+"), "data": re.compile(r"\w[\w-]*"), "prose": re.compile(r"\w+")}
_DATA_KEY = re.compile(r"""(?m)"(?:[^"\\\n]|\\.)*+"\s*[:=]|(?<![\w'-])[\w'-]++\s*(?::\s|:$|=)""")
_QUOTED = re.compile(r"""["']([\w$]+)["']""")
_CALLED = re.compile(rb"\b(\w++)[(<]")
_REFERENCE = re.compile(r"(?<=\.)\w{4,}|\b\w{4,}+(?=[({]|: )")
"""A name as code calls it, reads it from an object, or passes it as a key."""
_MIN_DROPPED_USES = 2
_OPTIONAL = re.compile(rb"=(?!>)|\?:|\.\.\.|^[*&]|^params |^\w+: *$")
_LINKS = re.compile(r"\]\(#([^)\s]+)\)|\[([^\]\n]+)\](?![(:])")
_TARGETS = re.compile(r"(?m)^#+ +(.+)|^ *\[([^\]\n]+)\]:")
_DECLARING_FIELDS = ("name", "left", "pattern", "key")
_NOT_DECLARING = ("call", "invocation", "access", "argument", "scoped_identifier", "qualified_name")


class _Difference:
    """The lines that one side removed from the base, and those that it added."""

    def __init__(self, base: Part, side: Part) -> None:
        self.part = side
        old, new = base.source.split(b"\n"), side.source.split(b"\n")
        changes = lines.changes(old, new)
        self.lines = set(new)
        self.removed_rows = [row for change in changes for row in range(change.start, change.end)]
        self.added_rows = [row for change in changes for row in range(change.new_start, change.new_end)]
        self.removed = [old[row] for row in self.removed_rows]
        self.added = [new[row] for row in self.added_rows]


def refuse_lost_names(reader: Reader, base: Part, ours: Part, theirs: Part) -> None:
    """Raise `Contradiction` if a side's new lines use what the other side removed."""
    mine, other = _Difference(base, ours), _Difference(base, theirs)
    is_code = reader.language.content == "code"
    for remover, user in ((mine, other), (other, mine)):
        new_text = _text([line for line in user.added if line not in remover.lines])
        if not new_text.strip():
            continue
        if reader.language.content == "prose":
            is_lost = _loses_link_target(base, remover, new_text)
        else:
            is_lost = (
                _loses_wildcard(reader, remover, user)
                or _loses_trait(reader, base, remover, new_text)
                or _loses_name(reader, base, remover, user, new_text)
                or (is_code and _loses_call(base, remover, user, new_text))
                or (is_code and _loses_foreign_name(remover, user, new_text))
            )
        if is_lost:
            raise Contradiction


def refuse_lost_locals(base: Entry, ours: Entry, theirs: Entry) -> None:
    """The same for the parameters and variables of one definition, whose names may recur in others."""
    words = _WORDS["code"]
    old_lines, old_words = set(base.body.split(b"\n")), set(words.findall(_text([base.body])))
    for remover, user in ((ours, theirs), (theirs, ours)):
        new_text = _text([line for line in user.body.split(b"\n") if line not in old_lines])
        suspects = old_words.intersection(words.findall(new_text)).difference(
            words.findall(_text([remover.body]))
        )
        parents = [base.part.node] if suspects else []
        while parents:
            parent = parents.pop()
            for node in parent.named_children:
                if node.child_count:
                    parents.append(node)
                elif syntax.text(node) in suspects and _is_declared(node, parent):
                    raise Contradiction


def _text(found: list[bytes]) -> str:
    return b"\n".join(found).decode(errors="replace")


def _loses_link_target(base: Part, remover: _Difference, new_text: str) -> bool:
    def slugs(pattern: re.Pattern[str], text: str) -> set[str]:
        return {re.sub(r"[\W_]", "", "".join(groups)).lower() for groups in pattern.findall(text)}

    before, after = (slugs(_TARGETS, part.source.decode(errors="replace")) for part in (base, remover.part))
    return bool((before - after) & slugs(_LINKS, new_text))


def _loses_wildcard(reader: Reader, remover: _Difference, user: _Difference) -> bool:
    """Nothing in the file tells which names such an import gave, so any new code may need it."""
    if not reader.language.wildcard:
        return False
    wildcard = re.compile(reader.language.wildcard.encode())
    kept = {line.strip() for line in remover.added}
    if not any(
        wildcard.match(line) and line in user.lines and line.strip() not in kept for line in remover.removed
    ):
        return False
    return any(line.strip() and not wildcard.match(line) and line not in remover.lines for line in user.added)


def _loses_trait(reader: Reader, base: Part, remover: _Difference, new_text: str) -> bool:
    """An import that no code named was there for its methods, which the other side's new code may call."""
    if not reader.language.traits or not re.search(r"\.\w+\(|\w!\(", new_text):
        return False
    imports = _text([line for line in remover.removed if re.match(reader.language.traits.encode(), line)])
    names = set(re.findall(r"\b[A-Z]\w*", imports))
    if not names:
        return False
    before, after = (Counter(_WORDS["code"].findall(_text([part.source]))) for part in (base, remover.part))
    return any(before[name] == 1 and not after[name] for name in names)


def _loses_call(base: Part, remover: _Difference, user: _Difference, new_text: str) -> bool:
    """One side calls a function anew, which on the other side no longer takes as many arguments."""
    called = set(_CALLED.findall(new_text.encode()))
    before = _arities(base, called)
    if not before:
        return False
    after, kept = (_arities(side.part, set(before)) for side in (remover, user))
    return any(
        name in after and not any(low <= least and most <= high for low, high in after[name])
        for name, arities in before.items()
        for least, most in arities & kept.get(name, set())
    )


def _loses_foreign_name(remover: _Difference, user: _Difference, new_text: str) -> bool:
    """A side that drops every use of a name from another file has likely renamed or removed it there."""

    def uses(found: list[bytes]) -> Counter[str]:
        return Counter(_REFERENCE.findall(_text(found)))

    dropped = {name for name, count in uses(remover.removed).items() if count >= _MIN_DROPPED_USES}
    dropped &= (uses(user.added) - uses(user.removed)).keys() & set(_REFERENCE.findall(new_text))
    return bool(dropped and dropped.difference(_WORDS["code"].findall(_text([remover.part.source]))))


def _arities(file: Part, names: set[bytes]) -> dict[bytes, set[tuple[int, int]]]:
    """For each of `names` that is a function in `file`, how many parameters it requires and has."""
    found = defaultdict(set)
    for match in _CALLED.finditer(file.source) if names else ():
        name = file.node.descendant_for_byte_range(*match.span(1)) if match[1] in names else None
        function = name.parent if name else None
        listed = function.child_by_field_name("parameters") if function else None
        if function and listed and name == function.child_by_field_name("name"):
            parameters = [
                node.text or b""
                for node in listed.named_children
                if node.type not in syntax.COMMENTS
                for _ in node.children_by_field_name("name") or [node]
            ]
            found[match[1]].add((sum(not _OPTIONAL.search(text) for text in parameters), len(parameters)))
    return found


def _loses_name(reader: Reader, base: Part, remover: _Difference, user: _Difference, new_text: str) -> bool:
    content = reader.language.content
    words = _WORDS[content]
    uses = _DATA_KEY.sub(" ", new_text) if content == "data" else new_text
    suspects = set(words.findall(_text(remover.removed))) & set(words.findall(uses))
    if not suspects:
        return False

    def declared(file: Part, rows: list[int]) -> Counter[tuple[str, Scope]]:
        return Counter(_declarations(reader, file, rows, suspects))

    lost = declared(base, remover.removed_rows)
    if not lost or not (lost := lost - declared(remover.part, remover.added_rows)):
        return False
    added = declared(user.part, user.added_rows)
    gained = Counter(words.findall(_text(user.added))) - Counter(words.findall(_text(user.removed)))
    own = {word for word, _ in added - declared(base, user.removed_rows)}
    own |= {word for word, _ in added if word not in gained}
    own -= set(re.findall(r"(?:\.|::)(\w+)", new_text)) - {word for word, scope in lost if scope == "local"}
    text = _text([remover.part.source])
    quoted = set(_QUOTED.findall(new_text)) & set(_QUOTED.findall(_text(remover.removed)))
    remaining = set(words.findall(text)) - quoted.difference(_QUOTED.findall(text))
    # New code may mean a variable of its own. A local name such as `x` is declared in many functions, so it
    # is lost only when no trace of it is left.
    return any(
        scope == "file" or (word not in own and (scope == "member" or word not in remaining))
        for word, scope in lost
    )


def _declarations(
    reader: Reader, root: Part, rows: list[int], suspects: set[str]
) -> Iterator[tuple[str, Scope]]:
    """The suspects that are declared in `rows`, each with where it can be seen."""
    language, source = reader.language, root.source
    words = _WORDS[language.content]
    source_lines = source.split(b"\n")
    row_words = {row: suspects.intersection(words.findall(_text([source_lines[row]]))) for row in rows}
    rows = [row for row in rows if row_words[row]]

    def rows_of(node: Node) -> list[int]:
        return rows[bisect_left(rows, node.start_point.row) : bisect_left(rows, node.end_point.row + 1)]

    parents = [root.node]
    while parents:
        parent = parents.pop()
        listing = (language.listings.get(parent.type) or (SEQUENCE,))[-1]
        children = parent.children
        head_end = max((node.end_byte for node in head_of(parent, listing)), default=0)
        if listing.inline:
            children = [
                n for child in children for n in (child.children if child.type in listing.inline else [child])
            ]
        for node in children:
            own_rows = rows_of(node) if node.is_named else []
            if not own_rows:
                continue
            parents.append(node)
            part = reader.part(source, node, len(source))
            meaning = reader.meaning(part, listing if node.end_byte > head_end else SEQUENCE)
            if meaning.role != "statement" or not language.open_scopes:
                # An import of `a/b` or `a.b` binds one end of that path.
                named = {w for name in meaning.names for found in [words.findall(name)] for w in found[-1:]}
                if meaning.role == "import":
                    named |= {word for name in meaning.names for word in words.findall(name)[:1]}
                elif node.start_point.row != own_rows[0] and node.type not in language.wrappers:
                    named = set()
                scope = _scope(language, meaning.role, parent)
                yield from ((word, scope) for word in named if any(word in row_words[r] for r in own_rows))
            if not node.child_count and syntax.text(node) in suspects and _is_declared(node, parent):
                yield syntax.text(node), "local"


def _scope(language: Language, role: Role, parent: Node) -> Scope:
    if role == "import" or language.content == "data" or parent.parent is None:
        return "file"
    # The keys of a literal and the keyword arguments of a call are as common as local names.
    is_declaration = parent.type.endswith(("_body", "_list")) and "arg" not in parent.type
    return "member" if is_declaration or role != "key" else "local"


def _is_declared(name: Node, parent: Node) -> bool:
    if parent.type in ("attribute", "member_expression") and name.end_byte == parent.end_byte:
        statement = parent.parent
        return statement is not None and "assignment" in statement.type and statement.children[0] == parent
    if any(kind in parent.type for kind in _NOT_DECLARING):
        return False
    if parent.type.endswith(
        ("parameters", "parameter", "pattern", "pattern_list", "expression_list", "anchor", "_target")
    ):
        return name != parent.child_by_field_name("type")
    return any(name == parent.child_by_field_name(field) for field in _DECLARING_FIELDS)
