"""A run's events, newest last."""

from collections.abc import Sequence

from textual.geometry import Size
from textual.strip import Strip

from dagmux.run.state import Entry
from dagmux_tui.text.clipping import clip, clip_name
from dagmux_tui.text.marks import STATES
from dagmux_tui.widgets.canvas import Canvas, strip_of
from dagmux_tui.widgets.gantt import clock

_MEANINGS = {"decision": "attention", "warning": "attention", "lock": "waiting", "merge": "merged"}
_MEANINGS |= dict.fromkeys(("sent_back", "conflict", "collision"), "failed")


class EventLog(Canvas):
    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._entries: Sequence[Entry] = ()
        self._start = 0.0
        self._lit: str | None = None

    def show(self, entries: Sequence[Entry], start: float, lit: str | None) -> None:
        """Show the events, and pick out those of the task `lit`. A view at the end stays at the end."""
        following = self.scroll_offset.y >= self.max_scroll_y or entries[:1] != self._entries[:1]
        self._entries, self._start, self._lit = entries, start, lit
        self.virtual_size = Size(0, len(entries))
        if following:
            self.slide("last")
        self.redraw()

    def on_resize(self) -> None:
        self.slide("last")

    def row(self, index: int, width: int) -> Strip:
        if index >= len(self._entries):
            return self.blank(width)
        entry, style = self._entries[index], self.theme_styles.style
        lit = entry.task == self._lit
        state = STATES.get(entry.data.get("state", "")) if entry.kind == "task" else None
        meaning = (
            state.meaning if state and state.meaning != "running" else _MEANINGS.get(entry.kind, "muted")
        )
        time = clock(entry.time - self._start).rjust(len(clock(self._entries[-1].time - self._start)))
        if entry.task:
            task = f"{clip_name(entry.task, max(16, width // 3))} "
        else:
            task = "the run " if entry.kind == "run" else ""
        parts = [
            (f" {time}  ", style("accent" if lit else "muted")),
            (task, style("accent" if lit else "text", bold=lit)),
            (clip(entry.text, width - len(time) - len(task) - 4), style(meaning)),
        ]
        return strip_of(parts, width, self.base)
