"""A contract as it is stored with a run, and a changed file as the rules see it."""

from typing import NamedTuple

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """A part is anything that is stored with a contract."""


class Pattern(Part, frozen=True):
    """A pattern is a text that files must hold, or must not gain."""

    written: str
    """The contract spells the pattern this way, and people are shown it so."""
    regex: str
    """This is the pattern in Python's syntax, with its flags inline."""
    reason: str = ""
    instead: str = ""
    rule: str = ""
    """This is the id and title of the rule that the pattern belongs to."""
    scope: tuple[str, ...] = ()
    """The pattern applies to these globs, less those that open with `!`, or else to all but prose."""

    @property
    def why(self) -> str:
        """Return the pattern's rule and its reason."""
        return ": ".join(filter(None, (self.rule, self.reason)))


class Library(Part, frozen=True):
    """No import or manifest may gain this library."""

    name: str
    aliases: tuple[str, ...] = ()
    """The contract's `wrong` example imports these modules. They count too, since `name` may be a brand."""
    reason: str = ""
    instead: str = ""


class RequiredFile(Part, frozen=True):
    path: str
    must_contain: tuple[str, ...] = ()


class Consolidation(Part, frozen=True):
    """Only a task that names these files may touch them."""

    path: str
    reason: str = ""
    instead: str = ""


class Contract(Part, frozen=True):
    id: str
    path: str
    """The contract was read from this file, which is relative to the repository."""
    libraries: tuple[Library, ...] = ()
    forbidden: tuple[Pattern, ...] = ()
    required: tuple[Pattern, ...] = ()
    required_files: tuple[RequiredFile, ...] = ()
    consolidation: tuple[Consolidation, ...] = ()
    advice: tuple[Pattern, ...] = ()
    """These rules have no `regex`. A brief states them, and no code can check them."""


class FileChange(NamedTuple):
    """This is one path of a diff. `None` stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
