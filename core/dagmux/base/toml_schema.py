"""A TOML file checked against a schema, with errors that point at the line of the key at fault."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as schema

from dagmux.base.files import parse_toml, read_text
from dagmux.base.text import listing, nearest, one_line
from dagmux.errors import Invalid

Keys = tuple[str | int, ...]
"""Keys are the way to a value: table keys, and indexes into arrays of tables."""
T = TypeVar("T")

_schema: Callable[[type], schema.Type] = cache(schema.type_info)
_LARGEST = 10**15
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*+"|'[^']*+'|#[^\n]*|[\[\]{}=\n]|[\w-]+''',
    re.DOTALL,
)


class Document:
    """A document holds the tables of one file. Settings that come from no file have a name and no text."""

    def __init__(self, name: str, tables: dict[str, Any], text: str = "") -> None:
        self.name = name
        self.tables = tables
        self._text = text

    @classmethod
    def read(cls, path: Path) -> "Document":
        text = read_text(path)
        return cls(str(path), parse_toml(text, path), text)

    def place(self, keys: Keys) -> str:
        """Return `file:line` of `keys`, or of the nearest table around them."""
        for length in range(len(keys), 0, -1):
            if line := self._lines.get(keys[:length]):
                return f"{self.name}:{line}"
        return self.name

    def error(self, keys: Keys, message: str, hint: str = "") -> Invalid:
        return Invalid(f"{self.place(keys)}: {message}", hint)

    def convert(self, table: object, kind: type[T], keys: Keys = ()) -> T:
        """Return `table`, which stands at `keys`, as the struct `kind`."""
        self._check(table, _schema(kind), keys)
        return msgspec.convert(table, kind)

    @cached_property
    def _lines(self) -> dict[Keys, int]:
        lines: dict[Keys, int] = {}
        for keys, line in _statements(self._text):
            for length in range(1, len(keys) + 1):
                lines.setdefault(keys[:length], line)
        return lines

    def _check(self, value: object, kind: schema.Type, keys: Keys) -> None:
        options = kind.types if isinstance(kind, schema.UnionType) else (kind,)
        match value, next((option for option in options if _fits(value, option)), None):
            case _, None:
                raise self._mismatch(value, options, keys)
            case dict(table), schema.StructType() as struct:
                self._check_table(table, struct, keys)
            case dict(table), schema.DictType(value_type=inner):
                for key, item in table.items():
                    self._check(key, schema.StrType(), (*keys, key))
                    self._check(item, inner, (*keys, key))
            case [*items], schema.VarTupleType(item_type=inner):
                for index, item in enumerate(items):
                    self._check(item, inner, (*keys, index))
            case str(text), _ if "\0" in text:
                raise self.error(keys, f"`{dotted(keys)}` holds a NUL character", "Remove it.")

    def _check_table(self, table: dict[str, Any], struct: schema.StructType, keys: Keys) -> None:
        fields = {field.encode_name: field for field in struct.fields}
        for key, value in table.items():
            if key not in fields:
                name = one_line(key, 60)
                hint = nearest(name, fields) or f"The keys here are: {listing(sorted(fields), 40)}."
                inside = f" in `{dotted(keys)}`" if keys else ""
                raise self.error((*keys, key), f"unknown key `{name}`{inside}", hint)
            self._check(value, fields[key].type, (*keys, key))
        for key, field in fields.items():
            if field.required and key not in table:
                raise self.error(keys, f"`{dotted(keys)}` has no `{key}`", f"Add `{key} = ...` to it.")

    def _mismatch(self, value: object, options: tuple[schema.Type, ...], keys: Keys) -> Invalid:
        wanted = " or ".join(dict.fromkeys(filter(None, map(_describe, options))))
        subject = f"each item of `{dotted(keys)}`" if isinstance(keys[-1], int) else f"`{dotted(keys)}`"
        shown = "a table" if isinstance(value, dict) else one_line(msgspec.json.encode(value).decode(), 60)
        hint = f"Change it to {wanted}."
        if isinstance(value, float):
            shown = str(value)
        elif isinstance(value, str) and isinstance(options[0], schema.LiteralType):
            hint = nearest(one_line(value), map(str, options[0].values)) or hint
        elif isinstance(value, str) and isinstance(options[0], schema.VarTupleType):
            hint = 'Write it in square brackets, each item in quotes of its own: ["one", "two"].'
        return self.error(keys, f"{subject} must be {wanted}, not {shown}", hint)


def dotted(keys: Keys) -> str:
    """Return `keys` as a user would write them, such as `merge.shared`."""
    return one_line(".".join(key for key in keys if isinstance(key, str)), 100)


def _fits(value: object, kind: schema.Type) -> bool:
    """Say whether `value` is of this kind, whatever it may hold."""
    match kind:
        case schema.StrType():
            return isinstance(value, str)
        case schema.VarTupleType():
            return isinstance(value, list | tuple)
        case schema.StructType() | schema.DictType():
            return isinstance(value, dict)
        case schema.BoolType():
            return isinstance(value, bool)
        case schema.LiteralType():
            return value in kind.values
        case schema.IntType() | schema.FloatType():
            if not isinstance(value, int | float) or isinstance(value, bool):
                return False
            whole = isinstance(value, int) or isinstance(kind, schema.FloatType)
            above = (kind.ge is None or value >= kind.ge) and (kind.gt is None or value > kind.gt)
            return whole and above and abs(value) < _LARGEST
    return isinstance(kind, schema.AnyType)


def _describe(kind: schema.Type) -> str:
    match kind:
        case schema.StrType():
            return "text in quotes"
        case schema.VarTupleType():
            return "a list"
        case schema.StructType() | schema.DictType():
            return "a table"
        case schema.BoolType():
            return "true or false"
        case schema.LiteralType():
            return "one of " + ", ".join(f'"{value}"' for value in kind.values)
        case schema.IntType() | schema.FloatType():
            noun = "a whole number" if isinstance(kind, schema.IntType) else "a number"
            if kind.gt is not None:
                return f"{noun} above {kind.gt:g}"
            return noun if kind.ge is None else f"{noun} from {kind.ge:g} up"
    return ""


def _statements(text: str) -> Iterator[tuple[Keys, int]]:
    """Yield the keys and the line of each header and assignment in valid TOML. tomllib keeps no lines."""
    table: Keys = ()
    counts: dict[Keys, int] = {}
    names: list[str] = []
    line, depth, brackets, in_value = 1, 0, 0, False
    for token in _TOKEN.findall(text + "\n"):
        if in_value:
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            in_value = token != "\n" or depth > 0
        elif token == "=":
            yield (*table, *names), line
            names, in_value = [], True
        elif token == "[":
            brackets += 1
        elif token == "\n" and brackets:
            table = ()
            for position, name in enumerate(names, 1):
                table += (name,)
                if brackets == 2 and position == len(names):
                    counts[table] = counts.get(table, -1) + 1
                table += (counts[table],) if table in counts else ()
            yield table, line
            names, brackets = [], 0
        elif token[0] not in "#]\n":
            names.append(token.strip("\"'"))
        line += token.count("\n")
