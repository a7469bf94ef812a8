"""The run's report, as `dagmux report` gives it."""

from rich.cells import cell_len
from textual.app import ComposeResult

from dagmux.report.figures import Report, measure
from dagmux.report.words import summary, tables
from dagmux_tui import actions
from dagmux_tui.actions import Context
from dagmux_tui.look import clip_name, fit
from dagmux_tui.page import Page
from dagmux_tui.prose import Para, joined, line, section, table
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.sheets import Bars, Row, Sheet

_WIDEST = 16


class ReportScreen(Page):
    ACTIONS = Context("The report", (actions.DOWN.saying("scroll"), *actions.SCROLLING[1:], actions.BACK))

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._sheet = Bars(), Sheet(classes="panel")

    def body(self) -> ComposeResult:
        yield from (self._heading, self._sheet)

    def on_mount(self) -> None:
        client, run, now = self.client, self.run, self.status.now
        parts = [line(("Report", "bold accent")), line((run.name, "bold text")), line((run.state, "muted"))]
        self._heading.show([Row(joined(parts))])
        self.fetch(lambda: measure(run, client.events(run.name), now), self._show)

    def move(self, direction: Direction) -> None:
        self._sheet.move(direction)

    def _show(self, report: Report) -> None:
        paras = [*table(summary(report).items()), Para()]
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
        self._sheet.show(paras)
