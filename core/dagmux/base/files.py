"""Reading the files that people write, with an error that names the file, the place and the remedy."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dagmux.errors import Invalid

MAX_BYTES = 20 * 1024 * 1024
MAX_DEPTH = 100


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, without a byte order mark and with `\\n` for every line ending."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(
            f"{path}: {error.strerror or error}", "Give the path of a file that you can read."
        ) from None
    if len(data) > MAX_BYTES:
        raise Invalid(
            f"{path}: larger than the limit of {MAX_BYTES >> 20} MB", "Split it into smaller files."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{path}:{line}: not UTF-8 text", "Save the file as UTF-8.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise Invalid(f"{path}:{line}: holds a NUL byte, so it is not UTF-8 text", "Save the file as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    """Return the tables of a TOML file."""
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Return the tables of `text`, which was read from `path`."""
    import tomllib

    # The parser's time and memory grow with the square of a dotted key's length.
    key = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
    if re.search(rf"[\n\[{{,](?:{key}\.){{{MAX_DEPTH}}}", f"\n{text}"):
        raise _too_deep(path)
    try:
        tables: dict[str, Any] = _parse(tomllib.loads, text, path)
    except ValueError as error:
        raise _toml_error(str(error), text, path) from None
    return tables


def read_json(path: Path) -> Any:
    """Return the value in a JSON file."""
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path | str, first_line: int = 1) -> Any:
    """Return the value in `text`, which stands in `path` from `first_line` on."""
    try:
        return _parse(json.loads, text, path)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        hint = f"Correct the syntax at line {line}, column {error.colno}."
        raise Invalid(f"{path}:{line}: not valid JSON: {error.msg}", hint) from None
    except ValueError:
        raise Invalid(
            f"{path}: holds a number with thousands of digits", "Shorten it or put it in quotes."
        ) from None


def _parse(loads: Callable[[str], Any], text: str, path: Path | str) -> Any:
    """Return what `loads` makes of `text`, if it is shallow enough for any later code to recurse over."""
    try:
        value = loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return value
    raise _too_deep(path)


def _toml_error(complaint: str, text: str, path: Path) -> Invalid:
    import unicodedata

    cause, _, place = complaint.partition(" (at ")
    lines = text.rstrip("\n").split("\n")
    line, hint = (
        len(lines),
        "Correct the syntax; a quote or a bracket may still be open at the end of the file.",
    )
    if at := re.match(r"line (\d+), column (\d+)", place):
        line, column = int(at[1]), int(at[2])
        hint = f"Correct the syntax at line {line}, column {column}."
        # A no-break space or a curly quote looks right in an editor.
        if not (found := "".join(lines[line - 1 : line])[column - 1 : column]).isascii():
            hint += f" The character there is {unicodedata.name(found, 'not ASCII').lower()}."
    return Invalid(f"{path}:{line}: not valid TOML: {cause}", hint)


def _too_deep(path: Path | str) -> Invalid:
    return Invalid(
        f"{path}: nested more than {MAX_DEPTH} levels deep", "Flatten it; no plan or setting needs that."
    )
