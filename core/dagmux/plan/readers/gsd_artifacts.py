"""A GSD plan's `must_haves.artifacts`, as checks on the finished work."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.plan.readers import paths
from dagmux.plan.readers.frontmatter import texts

_BAR = re.compile(r"(?<=[^\s|\\])\\?\|(?=[^\s|])")
"""Parts alternatives. With spaces around it, it is a table's."""
_PATTERN_SYNTAX = re.compile(r"\\[sdwb(.\[{]|\.\+|^\^")


class Checks(NamedTuple):
    must_contain: dict[str, tuple[str, ...]]
    commands: tuple[str, ...]
    unchecked: list[str]
    """The artifacts that cannot be checked in a worktree."""


def artifacts(must_haves: Any, root: Path | None, off_limits: Sequence[str]) -> Checks:
    listed = must_haves.get("artifacts") if isinstance(must_haves, dict) else None
    must_contain: dict[str, tuple[str, ...]] = {}
    commands, unchecked = [], []
    # By identity, since YAML aliases can repeat one large entry many times.
    for entry in {id(one): one for one in listed}.values() if isinstance(listed, list) else ():
        fields = entry if isinstance(entry, dict) else {"path": entry}
        for path in paths.declared(texts(fields.get("path")), root):
            if fields is not entry and (" " in path or not re.search(r"[./]", path)):
                continue
            if paths.is_outside(path) or re.search(r"[*<{]|, |/$", path) or path in off_limits:
                unchecked.append(path)
                continue
            wanted = list(must_contain.get(path, ()))
            for contains in texts(fields.get("contains")):
                if _BAR.search(contains) or _PATTERN_SYNTAX.search(contains):
                    commands.append(_search(contains, path))
                else:
                    wanted += filter(None, map(str.strip, re.split(r", |\.\*", contains)))
            must_contain[path] = tuple(dict.fromkeys(wanted))
    return Checks(must_contain, tuple(dict.fromkeys(commands)), unchecked)


def _search(contains: str, path: str) -> str:
    """A command that finds one of the alternatives. Authors mix quotations and patterns, so either counts."""
    alternatives = _BAR.split(contains)
    searches = [["-qF", *(word for text in alternatives for word in ("-e", text))]]
    if re.search(r"[\\^$*+?(\[]", pattern := "|".join(alternatives)):
        searches.append(["-qE", "-e", pattern.replace("\\d", "[0-9]")])
    return " || ".join(shlex.join(["grep", *search, "--", path]) for search in searches)
