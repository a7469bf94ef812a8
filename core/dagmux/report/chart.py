"""The real run as a Gantt chart in characters, one row a task."""

from collections.abc import Sequence

from dagmux.report.figures import Stretch
from dagmux.report.history import SpanKind

GLYPHS: dict[SpanKind, str] = {
    "working": "▇#",
    "checking": "▅=",
    "merging": "▃+",
    "slot": "·.",
    "lock": "LL",
    "operator": "??",
    "limit": "RR",
}
"""For each kind, its character and the one for an ASCII terminal."""


def row(spans: Sequence[Stretch], elapsed: float, columns: int) -> list[SpanKind | None]:
    """For each column, the kind that fills most of it. A task that ran at all shows in at least one."""
    shares: list[dict[SpanKind, float]] = [{} for _ in range(columns)]
    scale = columns / elapsed if elapsed else 0
    for span in spans:
        start, end = span.start * scale, span.end * scale
        for column in range(min(int(start), columns - 1), min(int(end) + 1, columns)):
            share = min(end, column + 1) - max(start, column)
            shares[column][span.kind] = shares[column].get(span.kind, 0) + share
    filled = [sum(share.values()) for share in shares]
    least = min(0.5, max(filled))
    return [
        max(share, key=share.__getitem__) if share and total >= least else None
        for share, total in zip(shares, filled, strict=True)
    ]
