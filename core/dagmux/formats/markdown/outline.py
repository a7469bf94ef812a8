"""The headings and checkboxes of a Markdown file, outside its code blocks and comments."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from dagmux.base.text import plain
from dagmux.errors import Invalid
from dagmux.formats.recognise import BOX
from dagmux.formats.shared.tasks import within_limit

MAX_LINES = 200_000
MAX_LEVELS = 30
MAX_CONTEXT = 2000

_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")


@dataclass(eq=False)
class Heading:
    line: int
    level: int
    text: str
    parent: "Heading | None"
    body: list[str] = field(default_factory=list)
    """The lines under it that belong to no checkbox."""

    @property
    def trail(self) -> "list[Heading]":
        """The headings above it, then itself."""
        return [*self.parent.trail, self] if self.parent else [self]


@dataclass(eq=False)
class Item:
    line: int
    indent: int
    mark: str
    text: str
    heading: Heading
    parent: "Item | None"
    body: list[str] = field(default_factory=list)
    """Its further lines, without those of the checkboxes beneath it."""

    @property
    def done(self) -> bool:
        return self.mark in ("x", "X", "✓", "✔", "✅")

    @property
    def full_text(self) -> str:
        return f"{self.text}\n{textwrap.dedent(chr(10).join(self.body))}".strip()

    @property
    def parents(self) -> "list[Item]":
        """The items that it is nested in, from the outside in."""
        return [*self.parent.parents, self.parent] if self.parent else []


@dataclass
class Outline:
    headings: list[Heading]
    """The first stands for the text above any heading."""
    items: list[Item]

    @property
    def title(self) -> str:
        return next((heading.text for heading in self.headings if heading.level == 1), "")


@lru_cache(maxsize=1)
def outline(text: str, path: Path) -> Outline:
    """The outline of `text`, which was read from `path`."""
    lines = _LINE_BREAK.split(text.removeprefix("\ufeff"))[::2]
    if len(lines) > MAX_LINES:
        raise Invalid(f"{path}: longer than the limit of {MAX_LINES:,} lines", "Split it into several plans.")
    lines = [plain(line) for line in lines]
    within_limit(sum(1 for line in lines if BOX.match(line)), path)
    titles, code, hidden = _blocks(lines)
    document = Outline([Heading(-1, 0, "", None)], [])
    nest: list[Item] = []
    for number, line in enumerate(lines):
        if number in hidden:
            continue
        line, heading = line.replace("\xa0", " ").expandtabs(4), document.headings[-1]
        indent = len(line) - len(line.lstrip(" >"))
        box = None if number in code else BOX.match(line)
        if number in titles and not box:
            level, title = titles[number]
            above = next(other for other in reversed(heading.trail) if other.level < level)
            document.headings.append(Heading(number, level, title, above))
            nest.clear()
            continue
        if box or (line.strip() and not _continues(lines, number, code)):
            nest = [item for item in nest if item.indent < indent]
        if box:
            if len(nest) >= MAX_LEVELS:
                raise Invalid(
                    f"{path}:{number + 1}: nested more than {MAX_LEVELS} levels deep", "Flatten it."
                )
            nest.append(
                Item(number, indent, box[1], line[box.end() :].strip(), heading, nest[-1] if nest else None)
            )
            document.items.append(nest[-1])
        else:
            (nest[-1] if nest else heading).body.append(line)
    return document


def _blocks(lines: list[str]) -> tuple[dict[int, tuple[int, str]], set[int], set[int]]:
    """By line: the headings with their levels, the code, and the comments and underlines."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_LEVELS + 10}).disable(["inline", "text_join"])
    tokens = parser.parse("\n".join(lines).replace("\xa0", " "))
    titles, code, hidden = {}, set[int](), set[int]()
    for place, token in enumerate(tokens):
        span = range(*token.map) if token.map else range(0)
        if token.type == "heading_open" and token.level == 0:
            titles[span[0]] = (int(token.tag[1]), tokens[place + 1].content)
            hidden.update(span[1:])
        elif token.type in ("fence", "code_block"):
            code.update(span)
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            hidden.update(span)
    return titles, code, hidden


def _continues(lines: list[str], number: int, code: set[int]) -> bool:
    """Whether a line carries on the one above, however it is indented."""
    if not number or not lines[number - 1].strip() or number in code:
        return False
    return not re.match(r"[\s>]*+(?:[-*+_<#]|\d++[.)]\s)", lines[number])


def context(heading: Heading) -> str:
    """What the file says above the items of `heading`: each enclosing heading, with the start of its text."""
    return "\n\n".join(part for one in heading.trail for part in _introduction(one) if part)


@lru_cache(maxsize=16)
def _introduction(heading: Heading) -> tuple[str, str]:
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(heading.body)).strip().removesuffix("---").strip()
    title = f"### {heading.text}" if heading.text else ""
    return title, text if len(text) <= MAX_CONTEXT else f"{text[:MAX_CONTEXT]}…"


def tick(text: str, lines: Iterable[int]) -> str:
    """`text` with the boxes on `lines` ticked in the file's own style, and every other character kept."""
    parts = _LINE_BREAK.split(text)
    mark = "X" if text.count("[X]") > text.count("[x]") else "x"
    for line in lines:
        parts[2 * line], boxes = re.subn(r"\[[^\S\n]?\]|\[[-~/]\]", f"[{mark}]", parts[2 * line], count=1)
        if not boxes:
            parts[2 * line] = re.sub(r"#+\s+|(?=\w)", rf"\g<0>[{mark}] ", parts[2 * line], count=1)
    return "".join(parts)
