"""A run as it really went: a bar for each task, split by what it was doing or waiting for."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from math import ceil

from rich.cells import cell_len
from textual import events
from textual.geometry import Size
from textual.strip import Strip

from dagmux.base.text import duration
from dagmux.report.history import Span, SpanKind
from dagmux.run.query.status import Status
from dagmux_tui.text import wording
from dagmux_tui.text.marks import Mark, task_mark
from dagmux_tui.text.spans import width as spans_width
from dagmux_tui.widgets.canvas import Canvas, Direction, stepped, strip_of

KINDS: dict[SpanKind, tuple[Mark, str]] = {
    "working": (Mark("▇", "running"), "working"),
    "checking": (Mark("▅", "accent"), "checks"),
    "merging": (Mark("▃", "merged"), "merging"),
    "operator": (Mark("━", "attention"), "you"),
    "lock": (Mark("╍", "waiting"), "a lock"),
    "limit": (Mark("≈", "waiting"), "a rate limit"),
    "slot": (Mark("·", "muted"), "a slot"),
}
_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
TICK_CELLS = 9
TOTAL_CELLS = 8
MOST_ZOOM = 256


def bar(spans: Sequence[Span], start: float, step: float, cells: int) -> list[SpanKind | None]:
    """What takes up most of each cell of `step` seconds. The briefest life still gets its cell."""
    shares: list[dict[SpanKind, float]] = [{} for _ in range(cells)]
    for span in spans:
        first, last = (span.start - start) / step, (span.end - start) / step
        for cell in range(max(0, int(first)), min(cells, ceil(last))):
            share = min(last, cell + 1) - max(first, cell)
            shares[cell][span.kind] = shares[cell].get(span.kind, 0) + share
    return [max(share, key=share.__getitem__, default=None) for share in shares]


def clock(seconds: float) -> str:
    """Time since the start, as a stopwatch shows it."""
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


class Gantt(Canvas):
    def __init__(self, picked: Callable[[], object], *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.selected: str | None = None
        self._picked = picked
        self._status: Status | None = None
        self._spans: Mapping[str, Sequence[Span]] = {}
        self._tasks: list[str] = []
        self._start = self._length = 0.0
        self._names = 0
        self._zoom, self._from = 1, 0.0
        """How many views the run is wide, and the share of it that lies before this view."""

    def show(self, status: Status, spans: Mapping[str, Sequence[Span]], start: float) -> None:
        def began(task: str) -> tuple[bool, float]:
            worked = next((span.start for span in spans[task] if span.kind != "slot"), None)
            return worked is None, worked or spans[task][0].start

        first = self._status is None
        self._status, self._spans, self._start = status, spans, start
        self._tasks = sorted((task for task in spans if spans[task] and task in status.run.tasks), key=began)
        self._length = max([1, *(spans[task][-1].end - start for task in self._tasks)])
        self._names = max(
            (cell_len(wording.full_name(status.run.tasks[id])) for id in self._tasks), default=0
        )
        self.virtual_size = Size(0, len(self._tasks) + 1)
        if self.selected not in self._tasks:
            self.selected = next(iter(self._tasks), None)
        elif first:
            self.call_after_refresh(self.reveal, self._tasks.index(self.selected) + 1)
        self.redraw()

    def move(self, direction: Direction) -> None:
        if direction in ("left", "right"):
            self._look_at(self._from + (0.75 if direction == "right" else 0.25) / self._zoom)
        elif self.selected in self._tasks:  # A task may be selected before the first `show`.
            at = stepped(self._tasks.index(self.selected), direction, len(self._tasks), self.room.height - 2)
            self.selected = self._tasks[at]
            self.reveal(at + 1)
        self.redraw()

    def zoom(self, factor: float) -> None:
        """Magnify the time axis, around the selected task's work."""
        self._zoom = int(max(1, min(MOST_ZOOM, self._zoom * factor)))
        spans = self._spans.get(self.selected or "", ())
        if worked := [span for span in spans if span.kind != "slot"] or spans:
            self._look_at(((worked[0].start + worked[-1].end) / 2 - self._start) / self._length)
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (task := self._task_at(offset.y + self.scroll_offset.y)):
            self.selected = task
            self.redraw()
            self._picked()

    def row(self, index: int, width: int) -> Strip:
        if not (self._status and self._tasks):
            return self.notice("No task has started yet." if self._status else "", index, width)
        names, style = min(self._names, max(8, width // 4)), self.theme_styles.style
        cells = max(1, width - names - 4 - TOTAL_CELLS)
        offset, step = self._from * self._length, self._length / self._zoom / cells
        ticks = _ticks(offset, step, cells)
        if index == self.scroll_offset.y:
            axis = ""
            for cell, seconds in ticks.items():
                axis = f"{axis.ljust(cell)}╷{clock(seconds)}"
            return strip_of([(" " * (names + 4) + axis, style("muted"))], width, self.base)
        task = self._task_at(index)
        if task is None:
            rules = "".join("│" if cell in ticks else " " for cell in range(cells))
            return strip_of([(" " * (names + 4) + rules, style("faint 60%"))], width, self.base)
        spans, mark, here = self._spans[task], task_mark(self._status, task), task == self.selected
        parts = [(f" {mark.glyph} ", style(mark.meaning))]
        label = wording.label(self._status.run.tasks[task], names, "text")
        parts += [(text, style(meaning, bold=here)) for text, meaning in label]
        parts.append((" " * (names + 1 - spans_width(label)), style()))
        cursor = style(on="selection") if here else self.base
        left = strip_of(parts, min(width, names + 4), cursor)
        kinds = enumerate(bar(spans, self._start + offset, step, cells))
        marks = (
            KINDS[kind][0] if kind else Mark("│" if at in ticks else " ", "faint 60%") for at, kind in kinds
        )
        parts = [(glyph * len([*run]), style(meaning)) for (glyph, meaning), run in groupby(marks)]
        parts.append((duration(sum(span.seconds for span in spans)).rjust(TOTAL_CELLS - 1), style("muted")))
        # Without tints the cursor is reverse video, which would turn a bar into a gap.
        behind = cursor if self.theme_styles.has_tints else self.base
        return left + strip_of(parts, width - left.cell_length, behind)

    def _task_at(self, row: int) -> str | None:
        """The first row is the axis. Where there is room, a blank one stands before each bar."""
        at, between = divmod(row, 2 if 2 * len(self._tasks) < self.room.height else 1)
        return self._tasks[at - 1] if 0 < at <= len(self._tasks) and not between else None

    def _look_at(self, middle: float) -> None:
        self._from = max(0, min(1 - 1 / self._zoom, middle - 0.5 / self._zoom))


def _ticks(offset: float, step: float, cells: int) -> dict[int, int]:
    """Round times, by the cell that each falls in."""
    least = step * TICK_CELLS
    every = next((tick for tick in _TICKS if tick >= least), ceil(least / _TICKS[-1]) * _TICKS[-1])
    times = range(ceil(offset / every) * every, ceil(offset + step * cells), every)
    return {int((time - offset) / step): time for time in times}
