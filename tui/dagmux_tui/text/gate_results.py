"""What a review says of the task's merge and gates."""

from dagmux.run.query import gating
from dagmux.run.state import Run
from dagmux_tui.text.spans import Line, Para, line, paragraphs, section

_MARKS: dict[gating.Standing, tuple[str, str]] = {
    "queued": ("", "muted"),
    "running": ("", "accent"),
    "passed": ("✓ ", "merged"),
    "flaky": ("! ", "attention"),
    "failed": ("✗ ", "failed"),
    "conflict": ("✗ ", "failed"),
    "outage": ("! ", "attention"),
    "unknown": ("! ", "attention"),
}


def summary(run: Run, task: str) -> Line:
    standing = gating.standing(run, task)
    if standing is None:
        return line()
    glyph, meaning = _MARKS[standing]
    words = gating.describe(standing)
    return line((glyph, meaning), (words, "text" if standing == "passed" else meaning))


def details(run: Run, task: str) -> list[Para]:
    """The output of what went wrong, if anything did."""
    known = gating.premerge_of(run, task)
    if not (known and known.detail):
        return []
    remedy = paragraphs(gating.outage_remedy(run)) if known.status == "outage" else []
    return section("Gates", [*paragraphs(known.detail, "muted"), *remedy])
