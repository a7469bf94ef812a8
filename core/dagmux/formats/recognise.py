"""Telling a plan's format from its content."""

import os
import re
from pathlib import Path
from typing import Any

from dagmux.base.files import parse_json, read_text
from dagmux.base.text import plain
from dagmux.errors import Invalid

KNOWN = (
    "dagmux reads its own TOML, a Markdown checklist (`- [ ] ...`), GSD, Spec Kit, Kiro, Task Master, "
    "beads, GitCore, dev-loop and GitHub issues."
)

_JSON = re.compile(r"\s*+(?:\{|\[[\s\[]*+(?:\{|\]\s*+\Z|\Z))")
_JSON_LINES = re.compile(r"\s*+\{.*\}[ \t]*+[\r\n]\s*+\{")
_FIRST_STATEMENT = re.compile(r"^[ \t]*+[^#\s].*", re.MULTILINE)
_TOML = re.compile(r"""\s*+(?:[\w."'-]++\s*+=|\[\[?\s*+[\w."'-]{2,}+\s*+\]\]?\s*+(?:#|$))""")
_GSD = re.compile(r"^(?:<objective>|<tasks>|depends_on:|files[_-]modified:|must_haves:)", re.MULTILINE)
BOX = re.compile(
    r"^(?:[^\S\n]|>)*+(?:[-*+]|\d++[.)])[^\S\n]*+\[([ \xa0xX✓✔✅~/-]?)\](?![(\[]\S*[/.#])", re.MULTILINE
)
"""A list item's checkbox, with its mark; `[x](a/link)` is none."""


def format_of(path: Path) -> str | None:
    """The name of the reader for `path`, or `None` for a folder that is no plan itself."""
    if os.path.isdir(path):
        return "gsd" if is_gsd_folder(path) else None
    text = read_text(path)
    if is_json_lines(text) or (path.suffix == ".jsonl" and text.strip()):
        return "beads"
    if _JSON.match(text) or (path.suffix == ".json" and text.strip()):
        return _json_format(parse_json(text, path), path)
    first = _FIRST_STATEMENT.search(text)
    if path.suffix == ".toml" or (first and _TOML.match(first[0])):
        return "toml"
    if path.name == "ROADMAP.md" and is_gsd_folder(path.parent):
        return "gsd"
    if path.stem.endswith("PLAN") and _GSD.search(text):
        return "gsd"
    if BOX.search(plain(text)) or re.search(r"^#++ (?:\[[xX]\]|[^\w\n]|Task )*+T\d", text, re.MULTILINE):
        return _markdown_format(path, text)
    if re.search(r"^\[\[task\]\]", text, re.MULTILINE):
        return "toml"
    if re.fullmatch(r"\d.*-PLAN\.md", path.name):
        return "gsd"
    raise Invalid(f"{path}: {'holds no task that dagmux can see' if text.strip() else 'is empty'}", KNOWN)


def is_json_lines(text: str) -> bool:
    """Whether `text` opens with two JSON objects, each on a line of its own."""
    return bool(_JSON_LINES.match(text))


def is_gsd_folder(folder: Path) -> bool:
    """Whether `folder` is a GSD phase, a folder of phases, or the `.planning` folder above them."""
    if any(folder.glob("*-PLAN.[mM][dD]")) or any(folder.glob("plans/*PLAN-[0-9]*.md")):
        return True
    if (folder / "PLAN.md").is_file():
        return folder.resolve().name[:1].isdigit() or bool(_GSD.search(read_text(folder / "PLAN.md")))
    return any(folder.glob("phases/*/*PLAN.md")) or any(folder.glob("[0-9]*/*PLAN.md"))


def _markdown_format(path: Path, text: str) -> str:
    from dagmux.formats.markdown import kiro, speckit
    from dagmux.formats.markdown.outline import outline

    document = outline(text, path)
    if speckit.recognises(document):
        return "speckit"
    return "kiro" if kiro.recognises(document, path) else "checklist"


def _json_format(data: Any, path: Path) -> str:
    if isinstance(data, list):
        while data and isinstance(data[0], list):
            data = data[0]
        first = data[0] if data and isinstance(data[0], dict) else {}
        if "number" in first:
            return "github"
        if first.keys() & {"passes", "steps"}:
            return "gitcore"
        if "issue_type" in first or {"id", "title"} <= first.keys():
            return "beads"
    elif isinstance(data, dict):
        if "features" in data:
            return "gitcore"
        if isinstance(data.get("tasks"), list):
            keys = {key for task in data["tasks"] if isinstance(task, dict) for key in task}
            theirs = keys & {"dependencies", "subtasks", "testStrategy", "details", "status"}
            return "taskmaster" if theirs and "deps" not in keys else "devloop"
        if any(isinstance(tag, dict) and "tasks" in tag for tag in data.values()):
            return "taskmaster"
        if {"number", "title"} <= data.keys():
            return "github"
        if {"id", "title"} <= data.keys():
            return "beads"
    raise Invalid(f"{path}: this JSON holds no list of tasks, features or issues", KNOWN)
