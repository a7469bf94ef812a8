"""A file or folder whose format is not known yet."""

import os
import re
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from dagmux.base.files import parse_json, read_text
from dagmux.base.text import plain

BOX = re.compile(
    r"^(?:[^\S\n]|>)*+(?:[-*+]|\d++[.)])[^\S\n]*+\[([ \xa0xX✓✔✅~/-]?)\](?![(\[]\S*[/.#])", re.MULTILINE
)
"""A list item's checkbox, with its mark; `[x](a/link)` is none."""

_JSON = re.compile(r"\s*+(?:\{|\[[\s\[]*+(?:\{|\]\s*+\Z|\Z))")
_JSON_LINES = re.compile(r"\s*+\{.*\}[ \t]*+[\r\n]\s*+\{")
_FIRST_STATEMENT = re.compile(r"^[ \t]*+[^#\s].*", re.MULTILINE)
_TOML = re.compile(r"""\s*+(?:[\w."'-]++\s*+=|\[\[?\s*+[\w."'-]{2,}+\s*+\]\]?\s*+(?:#|$))""")


class Fit(IntEnum):
    """How well a source matches a format."""

    NO = 0
    POSSIBLE = 1
    """The format is offered as another reading, and is used only where none fits better."""
    LIKELY = 2
    """The format is used, and the other formats that fit are named."""
    CERTAIN = 3


def certain_if(condition: object) -> Fit:
    return Fit.CERTAIN if condition else Fit.NO


class Source:
    """Reads and parses its path once, for all the formats that look at it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def data(self) -> Any:
        """The value in a JSON file."""
        return parse_json(self.text, self.path)

    @cached_property
    def first_record(self) -> dict[str, Any]:
        """The first object of a JSON list, or of a list of pages; empty for any other value."""
        data = self.data if isinstance(self.data, list) else None
        while isinstance(data, list) and data:
            data = data[0]
        return data if isinstance(data, dict) else {}

    @cached_property
    def has_boxes(self) -> bool:
        return bool(BOX.search(plain(self.text)))

    @cached_property
    def syntax(self) -> Literal["folder", "jsonl", "json", "toml", "text"]:
        if os.path.isdir(self.path):
            return "folder"
        text, suffix = self.text, self.path.suffix
        if is_json_lines(text) or (suffix == ".jsonl" and text.strip()):
            return "jsonl"
        if _JSON.match(text) or (suffix == ".json" and text.strip()):
            return "json"
        first = _FIRST_STATEMENT.search(text)
        if suffix == ".toml" or (first and _TOML.match(first[0])):
            return "toml"
        return "toml" if suffix != ".md" and "\n[[task]]" in text and not self.has_boxes else "text"

    def is_under(self, folder: str) -> bool:
        """Whether one of the nearest folders above the source has this name."""
        return folder in self.path.resolve().parts[-6:-1]


def is_json_lines(text: str) -> bool:
    """Whether `text` opens with two JSON objects, each on a line of its own."""
    return bool(_JSON_LINES.match(text))
