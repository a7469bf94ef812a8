"""A contract as it is stored with a run, and a changed file as the rules see it."""

from typing import NamedTuple

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """Anything that is stored with a contract."""


class Pattern(Part, frozen=True):
    """A text that files must hold, or must not gain."""

    written: str
    """As the contract has it, for people to read."""
    regex: str
    """The same in Python's syntax, with its flags inline."""
    reason: str = ""
    instead: str = ""
    rule: str = ""
    """The id and title of the rule that it belongs to."""
    scope: tuple[str, ...] = ()
    """Globs, of which those that open with `!` exclude. With none, every file but prose."""

    @property
    def why(self) -> str:
        """Its rule and its reason."""
        return ": ".join(filter(None, (self.rule, self.reason)))


class Library(Part, frozen=True):
    """A library that no import or manifest may gain."""

    name: str
    aliases: tuple[str, ...] = ()
    """The modules that the contract's `wrong` example imports, since `name` may be a brand."""
    reason: str = ""
    instead: str = ""


class RequiredFile(Part, frozen=True):
    path: str
    must_contain: tuple[str, ...] = ()


class Consolidation(Part, frozen=True):
    """Files that only a task that names them may touch."""

    path: str
    reason: str = ""
    instead: str = ""


class Contract(Part, frozen=True):
    id: str
    path: str
    """Its file, relative to the repository."""
    libraries: tuple[Library, ...] = ()
    forbidden: tuple[Pattern, ...] = ()
    required: tuple[Pattern, ...] = ()
    required_files: tuple[RequiredFile, ...] = ()
    consolidation: tuple[Consolidation, ...] = ()
    advice: tuple[Pattern, ...] = ()
    """Rules with no `regex`, which a brief states and no code can check."""


class FileChange(NamedTuple):
    """One path of a diff. `None` stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
