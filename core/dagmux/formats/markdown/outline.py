"""The headings and checkboxes of a Markdown file, outside its code blocks and comments."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line, plain
from dagmux.errors import Invalid
from dagmux.formats.shared.notes import left_out
from dagmux.formats.shared.source import BOX
from dagmux.formats.shared.tasks import within_limit
from dagmux.plan.model import Finding

MAX_LINES = 200_000
MAX_LEVELS = 30
MAX_CONTEXT = 2000

_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([^`]*+)")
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
    def is_struck(self) -> bool:
        return self.mark == "-" or bool(re.fullmatch(r"~~[^~]+~~(?:\s*<!--.*-->)?", self.text))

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
    lines: list[str]
    code: set[int]
    """The numbers of the lines that are code or comments."""

    def prose(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, str]]:
        """The lines of a range that are neither code nor comments, each with its number."""
        numbers = range(start, len(self.lines) if end is None else end)
        return ((number, self.lines[number]) for number in numbers if number not in self.code)

    @property
    def title(self) -> str:
        return next((heading.text for heading in self.headings if heading.level == 1), "")


def outline(text: str, path: Path, *, as_meant: bool = False) -> Outline:
    """The outline of `text`, which was read from `path`.

    With `as_meant`, frontmatter is no heading, and a code block may quote another with fences as long as its
    own. Agents write plans that way, and CommonMark would take the headings after such a block for code.
    """
    return _outline(text, path.resolve(), as_meant)


@lru_cache(maxsize=2)
def _outline(text: str, path: Path, as_meant: bool) -> Outline:
    lines = _LINE_BREAK.split(text.removeprefix("\ufeff"))[::2]
    if len(lines) > MAX_LINES:
        raise Invalid(f"{path}: longer than the limit of {MAX_LINES:,} lines", "Split it into several plans.")
    lines = [plain(line).replace("\xa0", " ") for line in lines]
    within_limit(sum(1 for line in lines if BOX.match(line)), path)
    titles, code, hidden = _blocks(tuple(_as_meant(lines) if as_meant else lines))
    document = Outline([Heading(-1, 0, "", None)], [], lines, code | hidden)
    nest: list[Item] = []
    for number, line in enumerate(lines):
        if number in hidden:
            continue
        line, heading = line.expandtabs(4), document.headings[-1]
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


def _as_meant(lines: list[str]) -> list[str]:
    """`lines` with blanks for the frontmatter and for the fences of a code block inside another."""
    start = 0
    if lines[0].rstrip() == "---" and re.match(r"[\w-]+:", "".join(lines[1:2])):
        start = (
            next((number for number, line in enumerate(lines) if number and line.rstrip() == "---"), -1) + 1
        )
    inner: set[int] = set()
    opened: list[str] = []
    for number in range(start, len(lines)):
        if not (fence := _FENCE.fullmatch(lines[number])):
            continue
        if not opened:
            opened.append(fence[1])
        elif fence[2] and fence[1] == opened[-1]:
            opened.append(fence[1])
            inner.add(number)
        elif not fence[2] and opened[-1] in fence[1]:
            opened.pop()
            if opened:
                inner.add(number)
    if opened:
        inner.clear()
    return ["" if number < start or number in inner else line for number, line in enumerate(lines)]


@lru_cache(maxsize=1)
def _blocks(lines: tuple[str, ...]) -> tuple[dict[int, tuple[int, str]], set[int], set[int]]:
    """By line: the headings with their levels, the code, and the comments and underlines."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_LEVELS + 10}).disable(["inline", "text_join"])
    tokens = parser.parse("\n".join(lines))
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


def left_out_boxes(items: Iterable[Item], fate: str = "") -> list[Finding]:
    """Says which open boxes became neither a task nor a step of one. `fate` says what became of them."""
    boxes = [item for item in items if not item.done and item.text]
    if not boxes:
        return []
    headings = dict.fromkeys(f'"{one_line(item.heading.text, 40)}"' for item in boxes if item.heading.text)
    where = f"under {listing(list(headings), 3)}" if headings else f"from line {boxes[0].line + 1} on"
    return left_out(f"{counted(len(boxes), 'unticked item')} {where}", fate)


def tick(text: str, lines: Iterable[int]) -> str:
    """`text` with the boxes on `lines` ticked in the file's own style, and every other character kept."""
    parts = _LINE_BREAK.split(text)
    mark = "X" if text.count("[X]") > text.count("[x]") else "x"
    for line in lines:
        parts[2 * line], boxes = re.subn(r"\[[^\S\n]?\]|\[[-~/]\]", f"[{mark}]", parts[2 * line], count=1)
        if not boxes:
            parts[2 * line] = re.sub(r"#+\s+|(?=\w)", rf"\g<0>[{mark}] ", parts[2 * line], count=1)
    return "".join(parts)
