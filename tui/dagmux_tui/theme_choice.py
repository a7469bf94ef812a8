"""Saving the chosen theme in the user's configuration, with every other byte left as it is."""

import contextlib
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from dagmux.base.files import read_toml
from dagmux.errors import DagmuxError, Invalid

_VALUE = re.compile(
    r'''(?:\btheme|"theme"|'theme')[ \t]*=[ \t]*("""[^"]*"""|"(?:\\.|[^"\\\n])*"|'[^'\n]*')'''
)
_UI = r"""(?:ui|"ui"|'ui')"""
_HEADER = re.compile(rf"^\ufeff?[ \t]*\[[ \t]*{_UI}[ \t]*\][^\r\n]*", re.MULTILINE)
_DOTTED = re.compile(rf"^\ufeff?([ \t]*{_UI}[ \t]*\.)", re.MULTILINE)
_INLINE = re.compile(rf"{_UI}[ \t]*=[ \t]*\{{")


def save_theme(path: Path, name: str) -> None:
    """Set `ui.theme` in the file at `path`, which is made if it is missing and followed if it is a link."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    tables = read_toml(path) if target.exists() else {}
    if not isinstance(ui := tables.get("ui", {}), dict):
        raise Invalid(f"{path}: `ui` must be a table", "Write it as `[ui]`.")
    wanted = tables | {"ui": ui | {"theme": name}}
    try:
        text = target.read_bytes().decode() if target.exists() else ""
        edited = next((edit for edit in _edits(text, name) if _parsed(edit) == wanted), None)
        if edited is None:
            raise Invalid(
                f"{path}: found no place for the theme", f"Set `ui.theme` to `{name}` there yourself."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(edited.encode())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise DagmuxError(f"{path}: {error.strerror}", "The theme holds until dagmux is closed.") from None


def _edits(text: str, name: str) -> Iterator[str]:
    """Each edit that might be the one. A look-alike in a comment or a string is found out by parsing it."""
    setting = tomli_w.dumps({"theme": name}).strip()
    newline = "\r\n" if "\r\n" in text else "\n"
    for found in _VALUE.finditer(text):
        yield text[: found.start(1)] + setting.partition(" = ")[2] + text[found.end(1) :]
    for found in _HEADER.finditer(text):
        yield f"{text[: found.end()]}{newline}{setting}{text[found.end() :]}"
    for found in _DOTTED.finditer(text):
        yield f"{text[: found.start(1)]}ui.{setting}{newline}{text[found.start(1) :]}"
    for found in _INLINE.finditer(text):
        for comma in (" ", ","):  # Only newer parsers take a trailing comma.
            yield f"{text[: found.end()]} {setting}{comma}{text[found.end() :]}"
    gap = "" if not text else newline if text.endswith("\n") else newline * 2
    yield f"{text}{gap}[ui]{newline}{setting}{newline}"


def _parsed(text: str) -> dict[str, object] | None:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return None
