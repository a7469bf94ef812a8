"""Finding additions of the two sides that are rivals: one name with two meanings, or two near copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import pairwise, product

from tree_sitter import Node

from dagmux.merge import releases, syntax
from dagmux.merge.entries import SEQUENCE, Entries, Entry, Part
from dagmux.merge.languages import CHANGELOG_HEADINGS
from dagmux.merge.matching import Key, Keyed, Versions
from dagmux.merge.table import Conflict, Contradiction, Language, Listing

_WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"""[.'"]?\w+|[^\w\s]""")
_CALL = re.compile(r"(?<![\w.:])(?<!def )(?<!fn )(\w+)\(")
_ATTRIBUTE = re.compile(rb"\b(?:self|this)\.(\w+)(?: *:[^=\n]+)? *=(?!=)")
_ROUTE = re.compile(
    r"""[@\[](?:[\w.]*\.|Http)?(?i:(get|post|put|patch(?!\(\s*["']\w+\.)|delete|route|command))(?:Mapping)?"""
    r"""\(\s*(?:\w+ *= *)?["']([^"']*)"""
)
"""A decorator that gives a function a path or a command's name. A mock's `@patch("a.b")` is none."""
_PACKAGE_TABLE = re.compile(r"(?i).*(?:dependencies|packages)|require(?:-dev)?")
_PACKAGE_KEYS = ("object/pair/key", "pair/bare_key", "pair/quoted_key", "value/block_mapping/*/key")
"""The paths from such a table to its packages, in JSON, TOML and YAML."""
_PARAMETER = re.compile(r"[{<:*]")
_SENTENCE = re.compile(rb"(?:[A-Za-z]+ ){3}[A-Za-z]+")
_BULLET = re.compile(r"(?m)^[ \t]*[-*+] +(.+(?:\n[ \t]+(?![-*+] )\S.*)*)")
_FILLER = re.compile(r"an?|the|to|of|in|on|for|and|is|are|was|be|its?|that|now|when|with")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|e|s|y)$")
_PLURAL = re.compile(r"(?<=\w{3})(?:ies|y|s)$")
_MIN_TOKENS, _MIN_PAIRS, _MIN_WORDS = 22, 8, 4
"""Shorter definitions and sections are alike by chance."""
_RAREST, _MAX_HOLDERS = 4, 20
"""An addition is compared with at most 20 rivals for each of its 4 rarest features, so time stays linear."""

Features = frozenset[Hashable]


def is_joinable(entry: Entry, language: Language) -> bool:
    """Whether two versions of this new entry mean the same: an import, or a changelog's usual heading."""
    if language.name == "changelog" and entry.part.node.type in ("section", "list_item"):
        return all(re.fullmatch(CHANGELOG_HEADINGS, name) for name in entry.meaning.names)
    return entry.role == "import"


def refuse_rival_entries(versions: Versions, language: Language) -> None:
    """Raise `Contradiction` if both sides add one name to a list in two ways, or one thing twice."""
    base, ours, theirs = versions
    for key in (ours.keys() & theirs.keys()) - base.keys():
        entry = ours[key]
        if entry.meaning.names and entry.body != theirs[key].body and not is_joinable(entry, language):
            raise Contradiction
    my_names, other_names = _new_names(base, ours, theirs, language), _new_names(base, theirs, ours, language)
    for name in my_names.keys() & other_names.keys():
        my_key, other_key = my_names[name], other_names[name]
        if my_key != other_key and not _import_one_package(ours[my_key], theirs[other_key]):
            raise Contradiction
    mine, other = (
        [side[key] for key in side.keys() - base.keys() - rival.keys()]
        for side, rival in ((ours, theirs), (theirs, ours))
    )
    if language.content == "code":
        _refuse_hidden_methods(base, ours, theirs)
        _refuse_hidden_methods(base, theirs, ours)
    elif language.content == "data":
        _refuse_rival_packages(versions)
    if not (mine and other):
        return
    if language.content == "code":
        _refuse_overlapping_routes(mine, other)
        _refuse_copied_code(mine, other)
        _refuse_captured_calls(mine, other)
        _refuse_captured_calls(other, mine)
    elif language.name == "markdown":
        _refuse_similar(_sections(mine), _sections(other), _is_copied_section)


def refuse_unfit_lists(language: Language, listing: Listing, versions: Versions, read: list[Entries]) -> None:
    """Refuse a list with a repeated key or a changed indentation, or whose additions take one place."""
    if language.content == "data":
        for version in versions:
            names = [entry.meaning.names for entry in version.values() if entry.meaning.names]
            if len(set(names)) < len(names):
                raise Conflict  # Which of the repeated keys did a side mean?
    if language.indented and not listing.separator and listing is not SEQUENCE:
        firsts = (next((e for e in version.entries if e.role != "comment"), None) for version in read)
        if len({len(e.indentation) for e in firsts if e and e.body not in (b"pass", b"...")}) > 1:
            raise Conflict
    base, ours, theirs = versions

    def both_add(*roles: str) -> bool:
        return all(
            any(side[key].role in roles for key in side.keys() - base.keys() - other.keys())
            for side, other in ((ours, theirs), (theirs, ours))
        )

    if listing.numbered and both_add("statement"):
        raise Contradiction  # The upper addition would renumber the lower, however far apart they are.
    if listing.positional and both_add("field", "variable", "key") and (name := _type_name(read[0].part)):
        call = re.compile(listing.positional.replace("NAME", re.escape(name)).encode())
        old, mine, other = (set(call.findall(version.part.source)) for version in read)
        if (mine | other) - old:
            raise Contradiction  # New code passes a new field by its place, which may change.


def _type_name(fields: Part) -> str:
    """The name of the innermost definition that holds a list of fields."""
    node: Node | None = fields.node
    while node and not node.child_by_field_name("name"):
        node = node.parent
    return syntax.text(node and node.child_by_field_name("name"))


def _new_names(base: Keyed, side: Keyed, other: Keyed, language: Language) -> dict[str, Key]:
    """The names that `side` brings into a list, each with the key of its entry."""
    found, release = {}, ""
    for key, entry in side.items():
        if key in base or entry.role == "release":
            release = "" if key in base else _spelling("", entry, language)
        # An entry of a new release rivals only those of that release.
        scope = "" if entry.role == "release" else release
        old = base[key].meaning if key in base else None
        if entry.meaning is not old and (key not in other or other[key].meaning != entry.meaning):
            known = (*old.names, *old.claims) if old else ()
            names = (name for name in entry.meaning.names if name not in known)
            found.update({scope + _spelling(name, entry, language): key for name in names})
            found.update({claim: key for claim in entry.meaning.claims if claim not in known})
    return found


def _import_one_package(one: Entry, two: Entry) -> bool:
    """`import a.b` and `import a.c` both bind `a`, and mean the same by it."""
    first, second = (re.fullmatch(rb"import (\w+)[\w.]*", entry.body) for entry in (one, two))
    return bool(first and second and first[1] == second[1])


def _spelling(name: str, entry: Entry, language: Language) -> str:
    """Reduce a name so that `load_user` equals `loadUser`, and a plural equals its singular."""
    if entry.role == "release":
        return str(releases.version(entry))
    if language.content == "code" and name.count(" ") > 1 and entry.role == "definition":
        return " ".join(sorted(map(str, _prose(name))))  # This is the title of a test.
    plain = re.sub(r"(?<=[^\W_])[-_](?=[^\W_])", "", name).removesuffix("=")
    if language.content != "code":
        return plain.lower().replace(".", "") if language.content == "data" else plain.lower()
    plain = plain[:1] + plain[1:].lower()
    is_member = entry.role in ("field", "key", "variable") and len(entry.body) > len(name) + 2
    return _PLURAL.sub("", plain) if is_member else plain


def _refuse_rival_packages(versions: Versions) -> None:
    """Both sides add one package, but to different tables, such as `dependencies` and `devDependencies`."""
    old, mine, other = (
        {
            (table, syntax.text(package).strip("\"'"))
            for entry in version.values()
            for table in filter(_PACKAGE_TABLE.fullmatch, entry.meaning.names)
            for path in _PACKAGE_KEYS
            for package in syntax.select(entry.part.node, path)
        }
        for version in versions
    )
    if {package for _, package in mine - other - old} & {package for _, package in other - mine - old}:
        raise Contradiction


def _refuse_captured_calls(definers: list[Entry], callers: list[Entry]) -> None:
    """One side's new code calls a function from elsewhere, whose name the other side gives to a new one."""
    top = (entry for entry in definers if entry.role == "definition" and not entry.indentation)
    if defined := {name for entry in top for name in entry.meaning.names}:
        for entry in callers:
            if not defined.isdisjoint(_CALL.findall(entry.body.decode(errors="replace"))):
                raise Contradiction


def _refuse_hidden_methods(base: Keyed, definer: Keyed, setter: Keyed) -> None:
    """One side adds a method, and the other an attribute of that name on the instance, which hides it."""
    added = (definer[key] for key in definer.keys() - base.keys() - setter.keys())
    methods = {name for e in added if e.role == "definition" and e.indentation for name in e.meaning.names}
    if methods:
        set_before, set_now = (
            {name.decode() for entry in side.values() for name in _ATTRIBUTE.findall(entry.body)}
            for side in (definer, setter)
        )
        if methods & (set_now - set_before):
            raise Contradiction


def _refuse_overlapping_routes(ours: list[Entry], theirs: list[Entry]) -> None:
    """Both sides add a handler that one request would reach, as `/users/{id}` and `/users/me`."""
    mine, other = (
        [
            (verb.lower(), path.strip("/").split("/"))
            for entry in side
            for verb, path in _ROUTE.findall(_decorators(entry))
        ]
        for side in (ours, theirs)
    )
    for (my_verb, my_steps), (other_verb, other_steps) in product(mine, other):
        if (my_verb == other_verb or "route" in (my_verb, other_verb)) and len(my_steps) == len(other_steps):
            steps = zip(my_steps, other_steps, strict=True)
            if all(one == two or _PARAMETER.match(one) or _PARAMETER.match(two) for one, two in steps):
                raise Contradiction


def _decorators(entry: Entry) -> str:
    """The decorators, annotations and attributes of a definition, with those of its members left out."""
    head = re.match(rb"(?:\s*(?:@|\[)[^\n(]*(?:\((?:[^()]|\([^()]*\))*+\))?\]?)*+", entry.body)
    return (entry.lead + (head[0] if head else b"")).decode(errors="replace")


def _refuse_copied_code(ours: list[Entry], theirs: list[Entry]) -> None:
    """Both sides add the same code, or something with the same description, under two names."""
    my_comments, other_comments = (
        {entry.lead for entry in side if entry.role != "import" and _SENTENCE.search(entry.lead)}
        for side in (ours, theirs)
    )
    mine, other = (
        {_tokens(entry) for entry in side if entry.role in ("definition", "variable")}
        for side in (ours, theirs)
    )
    if my_comments & other_comments or any(len(tokens) >= _MIN_TOKENS for tokens in mine & other):
        raise Contradiction
    my_pairs, other_pairs = (
        [Features(pairwise(token for token in tokens if token[-1].isalnum())) for tokens in side]
        for side in (mine, other)
    )
    _refuse_similar(my_pairs, other_pairs, _is_copied_code)


def _tokens(entry: Entry) -> tuple[str, ...]:
    """A definition's tokens, with the names of itself and its parameters left out."""
    text = entry.body.decode(errors="replace")
    own = set()
    for name in entry.meaning.names[:1]:
        if name.count(" ") > 1:
            text = text.replace(name, "")
            continue
        name = name.rpartition(" ")[2]
        parameters = re.match(r"[^\n(.]*\(([^)]*)", text.partition(name)[2] if name else "")
        own = {name, *_WORD.findall(parameters[1] if parameters and entry.role == "definition" else "")}
    return tuple("_" if token in own else token for token in _TOKEN.findall(text))


def _is_copied_code(one: Features, two: Features) -> bool:
    return min(len(one), len(two)) >= _MIN_PAIRS and len(one & two) >= 0.9 * len(one | two)


def _sections(entries: list[Entry]) -> list[Features]:
    texts = (entry.body.partition(b"\n")[2] for entry in entries if entry.role == "section")
    return [_prose(text.decode(errors="replace").strip()) for text in texts]


def _is_copied_section(one: Features, two: Features) -> bool:
    return len(one & two) >= max(_MIN_WORDS, 0.7 * len(one | two))


def refuse_rival_items(language: Language, base: bytes, ours: bytes, theirs: bytes, result: bytes) -> None:
    """Raise `Contradiction` if both sides add one list item to a document, reworded or at two places."""
    old, mine, other, merged = (text.decode(errors="replace") for text in (base, ours, theirs, result))
    pairs = [(mine, other)]
    if language.name == "changelog":
        # Two numbered releases may list one fix, as when it was ported back to an older one.
        pairs = [(releases.without_new(old, mine), other), (mine, releases.without_new(old, other))]
    count = cache(lambda text: Counter(_BULLET.findall(text)))
    for one, two in set(pairs):
        my_items, other_items = set(count(one) - count(old)), set(count(two) - count(old))
        if any(
            count(merged)[item] > max(count(mine)[item], count(other)[item])
            for item in my_items & other_items
        ):
            raise Contradiction
        _refuse_similar(
            [_prose(item) for item in my_items - other_items if not item.endswith(":")],
            [_prose(item) for item in other_items - my_items if not item.endswith(":")],
            _is_reworded,
        )


def _prose(text: str) -> Features:
    """The stems of the words that carry a text's meaning."""
    words = _WORD.findall(text[:1].lower() + text[1:])
    return frozenset(_ENDING.sub("", word.lower()) for word in words if not _FILLER.fullmatch(word))


def _is_reworded(one: Features, two: Features) -> bool:
    shared, every = len(one & two), len(one | two)
    is_part = shared == min(len(one), len(two)) > 1
    return shared >= (0.3 if is_part else 0.7) * every


def _refuse_similar(
    ours: Sequence[Features], theirs: Sequence[Features], are_similar: Callable[[Features, Features], bool]
) -> None:
    for side, rivals in ((ours, theirs), (theirs, ours)):
        holders: dict[Hashable, list[Features]] = defaultdict(list)
        for rival in rivals:
            for feature in rival:
                holders[feature].append(rival)
        for addition in side:
            shared = sorted((len(holders[f]), str(f), holders[f]) for f in addition if f in holders)
            for count, _, candidates in shared[:_RAREST]:
                if count <= _MAX_HOLDERS and any(are_similar(addition, rival) for rival in candidates):
                    raise Contradiction
