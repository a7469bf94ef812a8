"""A schedule drawn as a Gantt chart, one row a task."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence

import click

from dagmux.schedule.play import Span, makespan
from dagmux.text import duration, one_line

MOST_ROWS = 60
_WIDEST_LABEL = 28
_LENGTH_COLUMNS = 8


def gantt(spans: Sequence[Span], critical: Collection[str], width: int, *, ascii: bool) -> Iterator[str]:
    """The chart's lines, at most `width` cells wide, with the `critical` tasks drawn solid."""
    solid, light, rule = "#=-" if ascii else "█▒─"
    shown, total = spans[:MOST_ROWS], makespan(spans)
    labels = [_shortened(span.id, min(_WIDEST_LABEL, width // 3)) for span in shown]
    margin = max(map(_cells, labels), default=0) + 2
    columns = width - margin - _LENGTH_COLUMNS - 1
    scale = columns / total if total else 0
    for span, label in zip(shown, labels, strict=True):
        left = min(round(span.start * scale), columns - 1)
        length = max(1, round(span.end * scale) - left)
        glyph, colour = (solid, "magenta") if span.id in critical else (light, "cyan")
        bar = click.style(glyph * length, fg=colour)
        indent = " " * (margin - _cells(label) + left)
        yield f"{label}{indent}{bar} {duration((span.end - span.start) * 60)}"
    if hidden := len(spans) - len(shown):
        yield f"and {hidden:,} more; --json lists them all"
    end = duration(total * 60)
    yield click.style(f"{'':{margin}}0 {rule * (columns - len(end) - 3)} {end}", dim=True)
    yield click.style(f"{'':{margin}}{solid} the longest chain", dim=True)


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def _shortened(id: str, cells: int) -> str:
    """The id without its middle, since the members of a group differ at the end."""
    label = whole = one_line(id)
    keep = cells // 2
    while _cells(label) > cells:
        label, keep = f"{whole[: keep - 1]}…{whole[-keep:]}", keep - 1
    return label
