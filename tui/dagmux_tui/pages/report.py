"""The run's report, as `dagmux report` gives it."""

from rich.cells import cell_len
from textual.app import ComposeResult

from dagmux.report.figures import Report, measure
from dagmux.report.words import summary, tables
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.clipping import clip_name, fit
from dagmux_tui.text.plain_words import in_plain_words
from dagmux_tui.text.spans import Para, joined, line, section, table
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

_WIDEST = 16


class ReportPage(RunPage):
    ACTIONS = ActionSet("The report", (actions.DOWN.reworded("scroll"), *actions.SCROLLING[1:], actions.BACK))

    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._heading, self._text_view = FixedRows(), TextView(classes="panel")

    def body(self) -> ComposeResult:
        yield from (self._heading, self._text_view)

    def on_mount(self) -> None:
        run, now = self.run, self.status.now
        parts = [line(("Report", "bold accent")), line((run.name, "bold text")), line((run.state, "muted"))]
        self._heading.show([Row(joined(parts))])
        self.fetch(lambda: measure(run, self.handle.events(), now), self._show)

    def move(self, direction: Direction) -> None:
        self._text_view.move(direction)

    def _show(self, report: Report) -> None:
        paras = [*table((in_plain_words(name), value) for name, value in summary(report).items()), Para()]
        widest = max(_WIDEST, self.app.size.width - 66)
        for title, rows in tables(report).items():
            widths = [min(widest, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
            lines = [
                "".join(
                    fit(clip_name(cell, cells), cells + 2)
                    for cell, cells in zip(row[:-1], widths, strict=False)
                )
                + row[-1]
                for row in rows
            ]
            paras += section(
                title, [Para(line((text, "text" if at else "muted"))) for at, text in enumerate(lines)]
            )
        self._text_view.show(paras)
