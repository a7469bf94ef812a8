"""The timeline: where the run's time went, and what happened when."""

from collections.abc import Iterable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.text import duration
from dagmux.report.history import BUSY, WAITS, Span, spans
from dagmux.run.query.status import Status
from dagmux.run.state import Entry
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.clipping import clip_name
from dagmux_tui.text.spans import DOT, joined, line
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.event_log import EventLog
from dagmux_tui.widgets.gantt import KINDS, Gantt, clock
from dagmux_tui.widgets.text_views import FixedRows, Row

SIDE_BY_SIDE = 120
"""In a narrower terminal the log goes beneath the chart."""


class TimelinePage(RunPage):
    DEFAULT_CSS = """
    TimelinePage #charts { height: 1fr; }
    TimelinePage Gantt { height: 3fr; }
    TimelinePage EventLog { height: 2fr; }
    TimelinePage #charts.-wide { layout: horizontal; }
    TimelinePage .-wide Gantt { width: 5fr; height: 1fr; }
    TimelinePage .-wide EventLog { width: 3fr; height: 1fr; }
    """
    ACTIONS = ActionSet(
        "The timeline",
        (
            actions.CHOOSE.reworded("go to", "Show this task on the main screen"),
            actions.NEXT_TAB.reworded("events", "Show the events of this task alone, or of all"),
            Action("zoom_in", "+ =", "zoom in", "Magnify the time around this task", footer=True),
            Action("zoom_out", "-", "zoom out", "Show more of the run's time", footer=True),
            actions.BACK,
            *(actions.DOWN, actions.UP, actions.TOP, actions.BOTTOM),
            actions.LEFT.reworded(help="Look at an earlier time", footer=False),
            actions.RIGHT.reworded(help="Look at a later time", footer=False),
            actions.PAGE_UP.reworded("earlier events", "Scroll the events back"),
            actions.PAGE_DOWN.reworded(help="Scroll the events on", footer=False),
            actions.DECIDE.reworded(footer=False),
        ),
    )

    def __init__(self, live: LiveRun, task: str | None = None) -> None:
        super().__init__(live)
        self._totals, self._log = FixedRows(), EventLog(classes="panel")
        self._gantt = Gantt(self._show_selection, classes="panel")
        self._gantt.selected = task
        self._charts = Container(self._gantt, self._log, id="charts")
        self._entries: list[Entry] = []
        self._spans: dict[str, list[Span]] = {}
        self._one_task = False

    def body(self) -> ComposeResult:
        yield from (self._totals, self._charts)

    def on_resize(self) -> None:
        self._charts.set_class(self.app.size.width >= SIDE_BY_SIDE, "-wide")

    def show(self, status: Status) -> None:
        known = self._entries

        def read() -> tuple[Status, list[Entry], dict[str, list[Span]]]:
            entries = known + self.handle.events(known[-1].seq if known else 0)
            return status, entries, spans(status.run, entries, status.now)

        # Each read is awaited: were it replaced by the next, a busy run would never be shown.
        if not self.is_fetching:
            self.fetch(read, lambda found: self._take(*found))

    def why_unavailable(self, action: str) -> str:
        needs_a_task = action in ("choose", "next_tab", "zoom_in", "zoom_out")
        return "No task has started yet." if needs_a_task and not self._gantt.selected else ""

    def move(self, direction: Direction) -> None:
        if direction in ("page_up", "page_down"):
            self._log.slide(direction)
        else:
            self._gantt.move(direction)
            self._show_selection()

    def action_choose(self) -> None:
        self.cockpit.select(self.live, self._gantt.selected)
        self.action_back()

    def action_next_tab(self) -> None:
        self._one_task = not self._one_task
        self._show_selection()

    def action_zoom_in(self) -> None:
        self._gantt.zoom(2)

    def action_zoom_out(self) -> None:
        self._gantt.zoom(0.5)

    @property
    def _start(self) -> float:
        return self.run.head.started or self.run.head.created

    def _take(self, status: Status, entries: list[Entry], lives: dict[str, list[Span]]) -> None:
        self._entries, self._spans = entries, lives
        self._gantt.show(status, lives, self._start)
        self._gantt.border_title = f"Timeline · {clock((status.run.head.ended or status.now) - self._start)}"
        seconds = _totals(span for life in lives.values() for span in life)
        heading = Row(line(("Timeline", "bold accent"), DOT, (status.run.name, "bold text")))
        self._totals.show([heading, _legend("Busy", BUSY, seconds), _legend("Waiting for", WAITS, seconds)])
        self._show_selection()
        self.show_keys()

    def _show_selection(self) -> None:
        task = self._gantt.selected
        entries = (
            [entry for entry in self._entries if entry.task == task] if self._one_task else self._entries
        )
        self._log.show(entries, self._start, task)
        self._log.border_title = Text(
            f"Events of {clip_name(task, 30)}" if task and self._one_task else "Events"
        )
        seconds = _totals(self._spans.get(task or "", ()))
        shares = (
            self.theme_styles.mark(KINDS[kind][0], duration(seconds[kind]))
            for kind in KINDS
            if seconds[kind] >= 1
        )
        self._gantt.border_subtitle = Text("  ").join([Text(clip_name(task or "", 20)), *shares])


def _totals(lives: Iterable[Span]) -> dict[str, float]:
    seconds: dict[str, float] = dict.fromkeys(KINDS, 0.0)
    for span in lives:
        seconds[span.kind] += span.seconds
    return seconds


def _legend(title: str, kinds: Iterable[str], seconds: dict[str, float]) -> Row:
    """The key to the bars, with the time that all tasks together have spent on each kind."""
    items = (
        line((f"{mark.glyph * 2} ", mark.meaning), f"{words} ", (duration(seconds[kind]), "muted"))
        for kind, (mark, words) in KINDS.items()
        if kind in kinds and (seconds[kind] or kind != "limit")
    )
    return Row(line((title.ljust(13), "bold muted"), *joined(items, ("   ", "text"))))
