"""Text with meanings in place of colours. Screens compose it; only a widget's paint knows the theme.

Nothing here is ever parsed as markup, and escapes are taken out when it is painted.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from dagmux.base.text import plain

Span = tuple[str, str]
"""Text and its style: a meaning of `ThemeStyles`, after `bold` and before `on MEANING` where wanted."""
Line = tuple[Span, ...]

DOT: Span = (" · ", "faint")


class Para(NamedTuple):
    """A line that wraps. `lead` stands before its first row, and the others are indented as far."""

    text: Line = ()
    lead: Line = ()
    crop: bool = False
    """Whether it is cut at the edge instead."""


def line(*parts: str | Span) -> Line:
    spans = ((part, "text") if isinstance(part, str) else (part[0], part[1]) for part in parts)
    return tuple(span for span in spans if span[0])


def joined(lines: Iterable[Line], between: Span = DOT) -> Line:
    return tuple(span for part in lines if part for span in (between, *part))[1:]


def fitted(facts: Sequence[Line], cells: int, least: int = 2) -> Line:
    """The facts in a row, without those at the end that do not fit."""
    kept = [fact for fact in facts if fact]
    while len(kept) > least and width(joined(kept)) > cells:
        kept.pop()
    return joined(kept)


def clean(text: str) -> str:
    """`text` as it is painted on one row."""
    return plain(text).expandtabs(4).replace("\n", " ")


def width(spans: Line) -> int:
    return sum(cell_len(clean(text)) for text, _ in spans)


def paragraphs(text: str, style: str = "text", lead: Line = ()) -> list[Para]:
    """One paragraph for each line of `text`, the first after `lead` and the rest beneath it."""
    indent = line(" " * width(lead))
    rows = plain(text).strip("\n").split("\n") if text.strip() else []
    return [Para(line((row, style)), indent if number else lead) for number, row in enumerate(rows)]


def markdown(text: str) -> list[Para]:
    """Markdown as it was written, with its headings and code standing out."""
    paras, fenced = [], False
    for row in plain(text).strip("\n").split("\n"):
        if row.lstrip().startswith("```"):
            fenced = not fenced
            paras.append(Para(line((row, "faint"))))
        elif fenced:
            paras.append(Para(line((row, "running"))))
        elif row.startswith("#"):
            paras.append(Para(line((row, "bold accent"))))
        elif row.lstrip().startswith(("- ", "* ")):
            bullet = len(row) - len(row.lstrip()) + 2
            paras.append(Para(code_spans(row[bullet:]), line((row[:bullet], "muted"))))
        else:
            paras.append(Para(code_spans(row)))
    return paras


def code_spans(text: str, style: str = "text") -> Line:
    """`text` with what stands between backticks picked out."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return line((text, style))
    return line(*((f"`{part}`", "accent") if at % 2 else (part, style) for at, part in enumerate(parts)))


def section(title: str, paras: Sequence[Para]) -> list[Para]:
    """`paras` under a heading, with a blank line after them; nothing where there are none."""
    return [Para(line((title, "bold muted"))), *paras, Para()] if paras else []


def table(rows: Iterable[tuple[str, str]], style: str = "text", most: int = 22) -> list[Para]:
    """Labels and values in two columns. A row without a value is left out."""
    filled = [(clean(label), value) for label, value in rows if value]
    column = min(most, max((cell_len(label) for label, _ in filled), default=0))
    paras = []
    for label, value in filled:
        if cell_len(label) > column:
            paras.append(Para(line((label, "muted"))))
            label = ""
        paras += paragraphs(value, style, line((label + " " * (column + 2 - cell_len(label)), "muted")))
    return paras
