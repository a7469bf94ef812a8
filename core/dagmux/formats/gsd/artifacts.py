"""A GSD plan's `must_haves.artifacts`, as checks on the finished work."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.formats.shared import paths
from dagmux.formats.shared.frontmatter import texts

_BAR = re.compile(r"(?<=[^\s|\\])\\?\|(?=[^\s|])")
"""Parts alternatives. With spaces around it, it is a table's."""
_PATTERN_SYNTAX = re.compile(r"\\[sdwb(.\[{]|\.\+|^\^")
_EXPORT = re.compile(r"(?:default +)?(?:[\w$]++(?:\.|::))*+([\w$]++)(?: ?\(.*\))?")
"""A name, with what authors write around it: `default Cart`, `Cart.total()`, `total (new)`."""


class Checks(NamedTuple):
    must_contain: dict[str, tuple[str, ...]]
    min_lines: dict[str, int]
    commands: tuple[str, ...]
    unchecked: list[str]
    """The artifacts that cannot be checked in a worktree."""


def artifacts(must_haves: Any, root: Path | None, off_limits: Sequence[str]) -> Checks:
    listed = must_haves.get("artifacts") if isinstance(must_haves, dict) else None
    must_contain: dict[str, tuple[str, ...]] = {}
    min_lines: dict[str, int] = {}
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
            wanted = [*must_contain.get(path, ()), *_exports(fields.get("exports"))]
            if least := re.match(r"[1-9][0-9]{0,8}\b", "".join(texts(fields.get("min_lines")))):
                min_lines[path] = int(least[0])
            for contains in texts(fields.get("contains")):
                if _BAR.search(contains) or _PATTERN_SYNTAX.search(contains):
                    commands.append(_search(contains, path))
                else:
                    wanted += filter(None, map(str.strip, re.split(r", |\.\*", contains)))
            must_contain[path] = tuple(dict.fromkeys(wanted))
    return Checks(must_contain, min_lines, tuple(dict.fromkeys(commands)), unchecked)


def _exports(exports: Any) -> Iterator[str]:
    """The names that the file must hold. A description names none, and a default export needs no name."""
    for entry in texts(exports):
        names = [_EXPORT.fullmatch(part) for part in re.split(r", (?![^()]{0,200}\))", entry)]
        if all(names):
            yield from (name[1] for name in names if name and name[1].lower() not in ("default", "none"))


def _search(contains: str, path: str) -> str:
    """A command that finds one of the alternatives. Authors mix quotations and patterns, so either counts."""
    alternatives = _BAR.split(contains)
    searches = [["-qF", *(word for text in alternatives for word in ("-e", text))]]
    if re.search(r"[\\^$*+?(\[]", pattern := "|".join(alternatives)):
        searches.append(["-qE", "-e", pattern.replace("\\d", "[0-9]")])
    return " || ".join(shlex.join(["grep", *search, "--", path]) for search in searches)
