"""Typed values from the loosely typed fields of JSON and YAML records."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dagmux.errors import Invalid

T = TypeVar("T")
Id = str | int | float
"""An id as JSON files spell it: `"3"`, `3` or `3.1`."""
Text = str | list[str] | None
"""A field that one file gives as a text, another as a list, and a third as `null`."""


def typed(data: Any, shape: type[T], place: Path | str) -> T:
    """`data` as `shape`, or an error that says which value does not fit."""
    try:
        return msgspec.convert(data, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid(f"{place}: {error}", "Correct that value.") from None


def items(value: Text | Id | list[Id]) -> list[str]:
    """The distinct, non-empty entries of a field that holds one value or several."""
    values = value if isinstance(value, list) else [] if value is None else [value]
    return list(dict.fromkeys(text for one in values if (text := as_text(one))))


def as_text(id: Id) -> str:
    """`id` in one spelling, whether its file says `"3"`, `3` or `3.0`."""
    return id.strip() if isinstance(id, str) else str(id).removesuffix(".0")
