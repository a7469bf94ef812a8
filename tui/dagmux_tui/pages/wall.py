"""The wall: every worker's live pane at once."""

from math import ceil

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Grid
from textual.geometry import Size

from dagmux.base.columns import counted
from dagmux.run.query.status import Status
from dagmux.run.state import Worker
from dagmux_tui.framework import task_actions
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip
from dagmux_tui.text.marks import ACTIVITIES, task_mark, task_note, task_reason
from dagmux_tui.text.spans import DOT, line
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.pane import Feed, PaneView
from dagmux_tui.widgets.text_views import FixedRows, Row

SMALLEST_TILE = Size(40, 10)
MOST = 4
"""Columns, and rows, of tiles."""


def grid_for(tiles: int, room: Size) -> tuple[int, int]:
    """The columns and rows that show the most tiles, each as near to a terminal's proportions as may be."""
    most_columns = max(1, min(MOST, room.width // SMALLEST_TILE.width))
    most_rows = max(1, min(MOST, room.height // SMALLEST_TILE.height))
    tiles = max(1, min(tiles, most_columns * most_rows))
    grids = [(columns, ceil(tiles / columns)) for columns in range(1, most_columns + 1)]
    return max(
        (grid for grid in grids if grid[1] <= most_rows),
        key=lambda grid: min(room.width / grid[0] / 80, room.height / grid[1] / 20),
    )


class WallPage(task_actions.TaskActionsPage):
    ACTIONS = ActionSet(
        "The wall",
        (
            actions.DECIDE,
            task_actions.DECIDE_TASK.reworded(),
            actions.ATTACH,
            Action("zoom", "z", "zoom", "Fill the screen with this pane, or show all again", footer=True),
            task_actions.SCROLLBACK.reworded(),
            task_actions.MESSAGE.reworded(),
            task_actions.TYPE.reworded(),
            actions.BACK,
            *(actions.LEFT, actions.RIGHT, *actions.SCROLLING),
            task_actions.DIFF,
        ),
    )

    def __init__(self, live: LiveRun, selected: str | None = None) -> None:
        super().__init__(live)
        self._wanted = selected
        self._shown: list[Worker] = []
        self._at = 0
        self._zoomed = False
        self._columns = self._per_page = 1
        self._feed = Feed(self, lambda: self._tiles)
        self._tiles: list[PaneView] = [PaneView(feed=self._feed, classes="panel") for _ in range(MOST * MOST)]
        self._heading, self._grid = FixedRows(), Grid(*self._tiles)

    def body(self) -> ComposeResult:
        yield from (self._heading, self._grid)

    def on_mount(self) -> None:
        self._feed.start()

    def on_click(self, event: events.Click) -> None:
        if event.widget in self._tiles:
            self._at = self._first + self._tiles.index(event.widget)
            self._zoomed ^= event.chain == 2
            self.redraw()

    @property
    def subject(self) -> str | None:
        return self._shown[self._at].task if self._at < len(self._shown) else None

    @property
    def _first(self) -> int:
        return self._at - self._at % self._per_page

    def pane_in_view(self) -> PaneView:
        return self._tiles[self._at - self._first]

    def why_unavailable(self, action: str) -> str:
        if action == "decide" and not self.queue:
            return "Nothing needs you."
        return (
            "No worker is running."
            if action == "zoom" and not self._shown
            else super().why_unavailable(action)
        )

    def show(self, status: Status) -> None:
        was = self._shown[self._at].id if self._at < len(self._shown) else None
        self._shown = [worker for worker in status.run.workers.values() if worker.pane and not worker.retired]
        places = (
            at for at, worker in enumerate(self._shown) if worker.id == was or worker.task == self._wanted
        )
        self._at, self._wanted = next(places, max(0, min(self._at, len(self._shown) - 1))), None
        room = self.app.size - Size(0, 2)
        self._columns, rows = grid_for(1 if self._zoomed else len(self._shown), room)
        self._per_page = self._columns * rows
        self._grid.styles.grid_size_columns, self._grid.styles.grid_size_rows = self._columns, rows
        page = self._shown[self._first : self._first + self._per_page]
        for index, tile in enumerate(self._tiles):
            tile.display = index < max(1, len(page))
            if index < len(page):
                self._fill_tile(tile, page[index], status, room.width // self._columns - 6)
            else:
                tile.watch_screen(None)
                tile.empty = "No worker is running."
                tile.border_title = tile.border_subtitle = None
                tile.remove_class("-chosen", "-lit")
        self._show_heading(status)

    def move(self, direction: Direction) -> None:
        steps = {"left": -1, "right": 1, "up": -self._columns, "down": self._columns}
        steps |= {"page_up": -self._per_page, "page_down": self._per_page}
        steps |= {"first": -self._at, "last": len(self._shown)}
        if self._at + steps[direction] >= 0:
            self._at = max(0, min(self._at + steps[direction], len(self._shown) - 1))
            self.redraw()

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.redraw()

    def action_back(self) -> None:
        if self._zoomed:
            return self.action_zoom()
        if self.subject:
            self.cockpit.select(self.live, self.subject)
        super().action_back()
        return None

    def _fill_tile(self, tile: PaneView, worker: Worker, status: Status, cells: int) -> None:
        run, task, theme_styles = status.run, worker.task, self.theme_styles
        tile.empty = "It has printed nothing yet."
        tile.watch_screen(self.handle.screen(run, worker))
        mark = ACTIVITIES[worker.activity] if worker.checker else task_mark(status, task)
        here = worker is self._shown[self._at]
        name = "".join(text for text, _ in wording.label(run.tasks[task], cells - 14))
        name += " (checker)" if worker.checker else ""
        title = Text.assemble(theme_styles.mark(mark), " ", (name, theme_styles.style(bold=True)))
        if here:
            title = Text.assemble(
                (f" {mark.glyph} {name} ", theme_styles.style("background", on="accent", bold=True))
            )
        note = task_reason(status, task) or task_note(status, task)
        subtitle = Text.assemble((clip(note, cells), theme_styles.style(mark.meaning)))
        tile.border_title, tile.border_subtitle = title, subtitle
        tile.set_class(here, "-chosen").set_class(
            not here and mark.meaning in ("attention", "failed"), "-lit"
        )

    def _show_heading(self, status: Status) -> None:
        pages, waiting = ceil(len(self._shown) / self._per_page), len(self.queue)
        heading = line(("Wall", "bold accent"), DOT, (counted(len(self._shown), "worker"), "muted"))
        if pages > 1:
            place = f"{self._at // self._per_page + 1} of {pages}"
            heading += line(DOT, (place if self._zoomed else f"page {place}", "muted"))
        if waiting:
            heading += line(DOT, (wording.needs_you(waiting), "bold attention"))
        self._heading.show([Row(heading)])
