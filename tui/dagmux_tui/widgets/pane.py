"""A worker's live screen."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Literal

from textual.strip import Strip
from textual.widget import Widget

from dagmux.client.screens import Screen, capture, fit
from dagmux_tui.widgets.ansi import Line, parse, text_of, trimmed
from dagmux_tui.widgets.canvas import Canvas, strip_of
from dagmux_tui.widgets.repaint import in_view

BUSY_SECONDS = 0.33
ROWS_A_SECOND = 90
"""Painting is what costs, so the more rows a capture has changed, the later comes the next."""
QUIET_SECONDS = 1.0
"""The pause between two captures grows to this while nothing is printed."""
UNLOGGED_SECONDS = 5.0
"""A pane whose log has not grown is still captured this often: it may be resized, or its log full."""
REMEMBERED = 64
"""A view keeps the last screens of this many panes."""
STEADY_SECONDS = 0.3
"""A pane is sized once its panel has stood still this long, so not for each step of a drag or a cursor."""
REFIT_SECONDS = 4.0
"""The size is checked again this often, since whoever attaches changes it."""

Sizing = Literal["keep", "narrow", "fit"]
"""What a view does to its pane: nothing, narrow it where lines would be cut, or give it the view's size."""


class Feed:
    """Keeps some panes current, capturing only those on show that have printed since the last capture."""

    def __init__(self, owner: Widget, panes: Callable[[], Sequence["PaneView"]]) -> None:
        self._owner = owner
        self._panes = panes
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    def start(self) -> None:
        """Run until the owner is removed. The first capture waits, so that it delays no frame."""
        self._owner.call_after_refresh(lambda: self._owner.run_worker(self._run(), name="panes"))

    async def _run(self) -> None:
        pause = BUSY_SECONDS
        while True:
            self._woken.clear()
            rows = await self._capture_due()
            pause = max(BUSY_SECONDS, rows / ROWS_A_SECOND) if rows else min(pause * 1.5, QUIET_SECONDS)
            try:
                async with asyncio.timeout(pause):
                    await self._woken.wait()
                # What was just typed takes a moment to be echoed, so the next capture comes soon.
                pause = 0.03
            except TimeoutError:
                pass

    async def _capture_due(self) -> int:
        """Bring the panes up to date, and say how many rows that changed."""
        panes = self._panes() if in_view(self._owner) else ()
        for pane in panes:
            await pane.fit_if_due()
        due = [(pane, pane.source) for pane in panes if pane.source and pane.is_due()]
        due += [(pane, source) for pane in panes for source in pane.unseen()]
        if not due:
            return 0
        screens = await asyncio.to_thread(capture, [source for _, source in due])
        rows = 0
        for (pane, source), lines in zip(due, screens, strict=True):
            if pane.source == source:
                rows += pane.take(lines)
            else:
                pane.remember(source, trimmed(parse(lines)))
        return rows


class PaneView(Canvas):
    """The end of a worker's screen, cropped where the pane is larger than the view."""

    DEFAULT_CSS = "PaneView { overflow: hidden hidden; }"

    def __init__(
        self, *, empty: str = "", feed: Feed | None = None, id: str | None = None, classes: str | None = None
    ) -> None:
        """Panes that share a `feed`, which their owner starts, are captured in one call."""
        super().__init__(id=id, classes=classes)
        self.empty = empty
        """This text stands in where there is no output."""
        self.source: Screen | None = None
        self.lines: list[Line] = []
        self._feed = feed or Feed(self, lambda: [self])
        self._runs_feed = feed is None
        self._raw: list[str] | None = None
        self._stamp: int | None = None
        self._captured_at = 0.0
        self._unlogged = False
        self.sizing: Sizing = "keep"
        self._fit_for: object = None
        self._fit_at = 0.0
        self._earlier: dict[Screen | None, list[Line]] = {}
        self._expected: Sequence[Screen] = ()

    def on_mount(self) -> None:
        if self._runs_feed:
            self._feed.start()

    def on_show(self) -> None:
        self._feed.wake()

    def on_resize(self) -> None:
        self._feed.wake()

    def watch_screen(self, source: Screen | None) -> None:
        """Show this screen or, once it is gone, the end of its log. Asking again costs nothing."""
        if source != self.source:
            # The screen as it last was stands in until the capture, so that a moving cursor does not flicker.
            self.remember(self.source, self.lines)
            self.source, self.lines, self._raw = source, self._earlier.pop(source, []), None
            self.redraw()
            self.poke()

    def expect(self, sources: Sequence[Screen]) -> None:
        """Capture the screens that a key may show next, so that the key's own frame has them."""
        if sources != self._expected:
            self._expected = sources
            self._feed.wake()

    def unseen(self) -> list[Screen]:
        return [one for one in self._expected if one != self.source and one not in self._earlier]

    def remember(self, source: Screen | None, lines: list[Line]) -> None:
        self._earlier[source] = lines
        if len(self._earlier) > REMEMBERED:
            del self._earlier[next(iter(self._earlier))]

    def poke(self) -> None:
        """Capture at once, as after a key was typed into the pane."""
        self._captured_at = -UNLOGGED_SECONDS
        self._feed.wake()

    async def fit_if_due(self) -> None:
        (columns, rows), now = self.size, time.monotonic()
        if self.sizing == "keep" or not (self.source and self.source.pane and rows):
            return
        if (self.source, self.size) != self._fit_for:
            self._fit_for, self._fit_at = (self.source, self.size), now + STEADY_SECONDS
        elif now >= self._fit_at:
            self._fit_at = now + REFIT_SECONDS
            if await asyncio.to_thread(fit, self.source, columns, rows if self.sizing == "fit" else None):
                self.poke()

    def is_due(self) -> bool:
        if not (self.source and self.size.height):
            return False
        stamp, now = self.source.stamp(), time.monotonic()
        still = stamp is not None and stamp == self._stamp
        if still and not self._unlogged and now - self._captured_at < UNLOGGED_SECONDS:
            return False
        # If the screen then turns out to have changed, the log is full and tells nothing.
        self._unlogged = still
        self._stamp, self._captured_at = stamp, now
        return True

    def take(self, raw: list[str]) -> int:
        """Show a capture, and say how many rows it changed."""
        if raw == self._raw:
            self._unlogged = False
            return 0
        self._raw, self.lines = raw, trimmed(parse(raw))
        return self.redraw()

    def row(self, index: int, width: int) -> Strip:
        if not self.lines:
            awaited = self.source and self._raw is None
            return self.notice("" if awaited else self.empty, index, width)
        index += max(0, len(self.lines) - self.size.height)
        if index >= len(self.lines):
            return self.blank(width)
        line = self.lines[index]
        # A rule or a frame may run off the edge unremarked, but words may not.
        words_lost = any(map(str.isalnum, text_of(line)[width:]))
        return strip_of(line, width, self.base, self.theme_styles.style("muted") if words_lost else None)
