"""The shape of a language's table: which nodes are lists, and what each of their children is."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Role = Literal[
    "import",
    "field",
    "key",
    "variable",
    "definition",
    "section",
    "heading",
    "release",
    "statement",
    "comment",
]
"""What an entry of a list is, which decides where it may go.

- An `import` or a `key` (also the item of a set) may stand anywhere among its like.
- A `field` must stand above the other members, as a dataclass's field without a default does.
- A `variable` or a `definition` may stand anywhere below what it uses. A variable's value is computed there.
- A `section` holds what follows it, so it goes below the keys and items of its parent.
- A `heading` governs the entries below it without holding them, as Ruby's `private` does.
- A `release` is a heading or section of a changelog, and stands where its version puts it.
- A `statement` is anything whose place has a meaning. Every node that a table does not name is one.
"""
ORDERED = ("statement", "heading", "release")
"""The roles whose place has a meaning."""


class Member(NamedTuple):
    """One kind of child in a list."""

    role: Role
    names: str = "name"
    """Where its names are: the first of these paths for `syntax.select` that finds any."""
    when: str = ""
    """A pattern that its text must start with. Its group, if any, gives the name in place of `names`."""
    value: str = ""
    """The path to a value that no other member may have, such as an enum variant's number."""
    owner: str = ""
    """The path to a type that the name belongs to, such as a Go method's receiver."""


class Listing(NamedTuple):
    """A kind of node whose children are entries. Of several for one kind, the first that fits counts."""

    members: Mapping[str, tuple[Member, ...]]
    """The rules for each kind of child, of which the first that fits counts. `*` stands for any kind."""
    separator: bytes = b""
    """What stands between two entries, apart from white space."""
    opens: tuple[str, ...] = ("{", "[", "(")
    """The tokens or fields that end the list's head. The entries begin after the last of them."""
    inline: tuple[str, ...] = ()
    """The kinds of child whose own children are the entries."""
    whole: str = ""
    """A pattern for the text of such a child that is one entry all the same."""
    under: str = ""
    """A pattern for the list's place: the names of the file and the enclosing entries, joined by `/`."""
    after: str = ""
    """A pattern for the text from the start of the enclosing entry to the first entry of the list."""
    having: str = ""
    """A pattern for the list's own text."""
    declarations: bool = False
    """Whether one side's declarations may go above the other side's new statements."""
    numbered: bool = False
    """Whether an entry without a value counts on from the one above, so that all must have one."""
    positional: str = ""
    """A pattern for code that gives the entries values by their place. `NAME` stands for their type."""


class Language(NamedTuple):
    name: str
    grammar: str
    listings: Mapping[str, tuple[Listing, ...]]
    wrappers: tuple[str, ...] = ()
    """The kinds that stand for their last child, such as `export` and decorators."""
    prefixes: tuple[str, ...] = ()
    """The kinds that belong to the next sibling, such as Rust's attributes."""
    suffixes: tuple[str, ...] = ()
    """The kinds that belong to the previous sibling, such as a Ruby here-document."""
    open_scopes: tuple[str, ...] = ()
    """The kinds whose inner definitions are visible outside, such as Python's `if`."""
    claims: tuple[str, ...] = ()
    """Patterns whose groups give a further name of an entry, such as `default` in `export default`."""
    wildcard: str = ""
    """A pattern for the line of an import that brings in names without spelling them."""
    traits: str = ""
    """A pattern for the line of an import that may be needed for its methods, though no code names it."""
    docstring: str = ""
    """A pattern for a statement that documents the variable directly above it."""
    indented: bool = False
    """Whether a block ends by indentation or at the next header, and so takes in the comments below."""
    content: Literal["code", "data", "prose"] = "code"


class Conflict(Exception):
    """The structure gives no way to join the two sides. They may still have changed lines that are apart."""


class Contradiction(Exception):
    """The two sides contradict each other, so even changes to distant lines must not be joined."""
