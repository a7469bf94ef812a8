"""The frontmatter of a Markdown file. Agents write it and few tools parse it, so often it is not YAML.

Every scalar stays text, or `010` would be eight and `2.10` would be `2.1`.
"""

import re
import textwrap
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from dagmux.base.files import MAX_DEPTH
from dagmux.base.text import plain
from dagmux.errors import Invalid

MAX_LENGTH = 256 * 1024

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(
    r"(?:\s++|<!--.*?-->|#[^\n]*+\n)*+(?:(?P<fence>```)ya?ml[ \t]*+\n|(?=---))(?:---[ \t]*+\n)?"
    r"(?=(?:\s++|#[^\n]*+)*+[\w-]++ *+:)",
    re.DOTALL,
)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*+$", re.MULTILINE)
_FENCE = re.compile(r"^(?:---|```)[ \t]*+$", re.MULTILINE)
_KEY = re.compile(r"([\w-]++) *+:(?!\S)(.*)", re.DOTALL)


def frontmatter(text: str, path: Path) -> dict[str, Any] | None:
    """The keys at the top of a plan, below any comment or title; `None` where it has no frontmatter."""
    opening = _OPENING.match(text)
    # Under a title, `---` and then `Goal: ...` is a rule and a sentence.
    if not opening or (text.startswith("#") and not text[opening.end() :].lstrip()[:1].islower()):
        return None
    place = f"{path}:{opening[0].count(chr(10))}"
    closing = (_FENCE if opening["fence"] else _CLOSING).search(text, opening.end())
    if not closing:
        raise Invalid(f"{place}: the frontmatter that opens here never ends", "Close it with a line `---`.")
    if closing.start() - opening.end() > MAX_LENGTH:
        raise Invalid(
            f"{place}: the frontmatter is over {MAX_LENGTH >> 10} KB", "Move the text into the body."
        )
    block = textwrap.dedent(plain(text[opening.end() : closing.start()]).replace("\xa0", " ").expandtabs(2))
    keys = _value(block, place, 0)
    return {key.lower().replace("-", "_"): keys[key] for key in keys} if isinstance(keys, dict) else {}


def texts(value: Any) -> list[str]:
    """A value as a flat list of texts. Only two levels are read, so YAML aliases cannot multiply the work."""
    found = []
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict | list) and entry:
            named = (
                entry[key]
                for key in ("plan", "id", "path", "file")
                if isinstance(entry, dict) and key in entry
            )
            entry = next(named, next(iter(entry)))
        if isinstance(entry, str):
            found.append(entry)
    return [text for entry in dict.fromkeys(found) if (text := entry.strip())]


def _value(block: str, place: str, depth: int) -> Any:
    """`block` as YAML or, where it is not, as the lists and keys that its indentation shows."""
    try:
        _check_depth(block, place, depth)
        return yaml.load(block, _LOADER)
    except yaml.YAMLError:
        pass
    entries = _entries(block)
    if entries and all(re.match(r"-\s", entry) for entry in entries):
        return [_value(textwrap.dedent(f" {entry[1:]}"), place, depth + 1) for entry in entries]
    if keyed := [match for entry in entries if (match := _KEY.match(entry))]:
        return {match[1]: _after_key(match[2], place, depth + 1) for match in keyed}
    line = " ".join(block.split())
    if flow := re.fullmatch(r"\[(.*)\](?: #.*)?", line):
        return [_unquote(part.strip()) for part in re.split(r",(?![^{},]*+(?:,[^{},]*+){0,20}\})", flow[1])]
    return _unquote(line)


def _check_depth(block: str, place: str, depth: int) -> None:
    # The loader recurses in C, where too much nesting would kill the process; its parser does not.
    events = yaml.parse(block, _LOADER)
    steps = (
        isinstance(e, yaml.CollectionStartEvent) - isinstance(e, yaml.CollectionEndEvent) for e in events
    )
    # The parser gives up on a long run of brackets before it reports the first of them.
    if "[" * MAX_DEPTH in block or any(level > MAX_DEPTH for level in accumulate(steps, initial=depth)):
        raise Invalid(f"{place}: the frontmatter is nested more than {MAX_DEPTH} levels deep", "Flatten it.")


def _entries(block: str) -> list[str]:
    """The parts of `block` that start at its left edge. A list may stand level with its key."""
    entries: list[list[str]] = []
    for line in block.split("\n"):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if entries and (line[0] in " ]" or (line[0] == "-" and entries[-1][0][0] != "-")):
            entries[-1].append(line)
        else:
            entries.append([line])
    return ["\n".join(entry) for entry in entries]


def _after_key(rest: str, place: str, depth: int) -> Any:
    """The value that follows a key's colon. A second colon on that line is a part of the text."""
    first, _, others = rest.lstrip(" ").partition("\n")
    if first[:1] in ("", "#"):
        return _value(textwrap.dedent(others), place, depth)
    if first[0] in "\"'[{|>":
        return _value(rest.strip(), place, depth)
    return " ".join(f"{first.partition(' #')[0]} {others}".split())


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
