"""A schedule drawn as a Gantt chart, one row a task."""

from collections.abc import Collection, Iterator, Sequence

from dagmux.base.columns import cells, padded, shortened
from dagmux.base.text import duration
from dagmux.schedule.forecast import Span, makespan
from dagmux_cli.terminal import styled

MOST_ROWS = 60
_WIDEST_LABEL = 28
_LENGTH_COLUMNS = 8


def gantt(spans: Sequence[Span], critical: Collection[str], width: int, *, ascii: bool) -> Iterator[str]:
    """The chart's lines, at most `width` cells wide, with the `critical` tasks drawn solid."""
    solid, light, rule = "#=-" if ascii else "█▒─"
    shown, total = spans[:MOST_ROWS], makespan(spans)
    labels = [shortened(span.id, min(_WIDEST_LABEL, width // 3)) for span in shown]
    margin = max(map(cells, labels), default=0) + 2
    columns = width - margin - _LENGTH_COLUMNS - 1
    scale = columns / total if total else 0
    for span, label in zip(shown, labels, strict=True):
        left = min(round(span.start * scale), columns - 1)
        length = max(1, round(span.end * scale) - left)
        glyph, colour = (solid, "magenta") if span.id in critical else (light, "cyan")
        bar = styled(glyph * length, colour)
        yield f"{padded(label, margin + left)}{bar} {duration((span.end - span.start) * 60)}"
    if hidden := len(spans) - len(shown):
        yield f"and {hidden:,} more; --json lists them all"
    end = duration(total * 60)
    yield styled(f"{'':{margin}}0 {rule * (columns - len(end) - 3)} {end}", dim=True)
    yield styled(f"{'':{margin}}{solid} the longest chain", dim=True)
