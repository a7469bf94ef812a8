"""Saving the chosen theme in the user's configuration, whose comments and layout stay as they are."""

import contextlib
import os
import shutil
from pathlib import Path

import tomlkit

from dagmux.base.files import read_toml
from dagmux.errors import DagmuxError, Invalid

_BYTE_ORDER_MARK = "\ufeff"


def save_theme(path: Path, name: str) -> None:
    """Set `ui.theme` in the file at `path`, which is made if it is missing and followed if it is a link."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    tables = read_toml(path) if target.exists() else {}
    if not isinstance(tables.get("ui", {}), dict):
        raise Invalid(f"{path}: `ui` must be a table", "Write it as `[ui]`.")
    try:
        text = target.read_bytes().decode() if target.exists() else ""
        edited = _with_theme(text, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(edited.encode())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise DagmuxError(f"{path}: {error.strerror}", "The theme holds until dagmux is closed.") from None


def _with_theme(text: str, name: str) -> str:
    # tomlkit refuses a byte order mark, and ends the lines that it adds with a bare line feed.
    mark = _BYTE_ORDER_MARK if text[:1] == _BYTE_ORDER_MARK else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(text.removeprefix(mark).replace("\r\n", "\n").replace("\r", "\n"))
    document.setdefault("ui", tomlkit.table())["theme"] = name
    return mark + document.as_string().replace("\n", newline)
