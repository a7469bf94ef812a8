"""The panel that shows one task: where it stands, and its pane, diff, brief or log."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from dagmux.base.text import one_line
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import Run
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import conversation, wording
from dagmux_tui.text.marks import task_note
from dagmux_tui.text.spans import Line, Para, fitted, joined, line, markdown, paragraphs, width
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.repaint import Titled
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView, rich_text

if TYPE_CHECKING:
    from dagmux_tui.widgets.diff import DiffView

TABS = ("Pane", "Diff", "Brief", "Talk", "Log")
_DIFF_SECONDS = 3
"""How often the diff of a task at work is taken anew while it is in view."""
_LOG_ENTRIES = 500
_TASKS_OF_A_RUN = 100
_TAB_GAP = ("  ", "text")


class Inspector(Titled):
    DEFAULT_CLASSES = "panel column"

    def __init__(self, page: RunPage) -> None:
        super().__init__(id="inspector")
        self._page = page
        self.tab = TABS[0]
        self._about, self._reason, self._text_view = FixedRows(id="about"), TextView(id="reason"), TextView()
        self.pane = PaneView(empty="It has printed nothing.")
        self._diff: DiffView | None = None
        self._text_view.display = False
        self._status: Status | None = None
        self._shown: tuple[str, str, LiveRun] | None = None
        self._loaded: object = None
        self._loading = False

    def compose(self) -> ComposeResult:
        yield from (self._about, self._reason, self.pane, self._text_view)

    def show(self, status: Status, task: str | None) -> None:
        self._status = status
        self.border_title = rich_text(self, joined((self._tab_label(tab) for tab in TABS), _TAB_GAP))
        run = status.run
        if task is None:
            self._show_run(status)
            return
        self._about.show([Row(wording.named(status, task, self.size.width - 4))])
        facts = Para(fitted(wording.status_facts(status, task), self.size.width - 5, least=1), line("  "))
        entries = self._page.live.follower.log.get(task, [])[-_LOG_ENTRIES:]
        said = conversation.last_message(entries) if self.tab == "Pane" else []
        self._reason.show([facts._replace(crop=True), *wording.reason(status, task), *said])
        if (task, self.tab, self._page.live) != self._shown:
            self._shown, self._loaded, self._loading = (task, self.tab, self._page.live), None, False
            self._text_view.move("first")
        if self.tab == "Talk" or (self.tab == "Pane" and _is_put_away(run)):
            self._show_text(conversation.whole(run.tasks[task], entries), follow=True)
        elif self.tab == "Log":
            self._show_text(
                wording.log(entries) or paragraphs("Nothing has happened yet.", "muted"), follow=True
            )
        elif run.worker_of(task) is None:
            self._show_text([Para(), *wording.outline(run, run.tasks[task])])
        elif self.tab == "Pane":
            if self._page.cockpit.warm:
                self._page.show_pane(self.pane, task, "fit")
            self._reveal(self.pane)
        else:
            if self._loaded is None:
                self._show_text([])
            self._load(status, task)

    def show_notice(self, paras: list[Para]) -> None:
        """Show a text in place of any run."""
        self._status = self._shown = self.border_title = None
        self._about.show([])
        self._reason.show([])
        self._show_text(paras)

    def _show_run(self, status: Status) -> None:
        run, self._shown = status.run, None
        self._about.show([Row(line((run.name, "bold text"), "  ", *wording.merged(run)))])
        self._reason.show(paragraphs(one_line(run.setup.goal), "muted"))
        cells = self.size.width - 20
        rows = [
            Para((*wording.named(status, id, cells), (f"  {task_note(status, id)}", "muted")), crop=True)
            for id in islice(run.tasks, _TASKS_OF_A_RUN)
        ]
        self._show_text([Para(), *rows])

    def on_resize(self) -> None:
        self.turn(self.tab)

    def turn(self, tab: str) -> None:
        self.tab = tab
        if self._status:
            self.show(self._status, self._shown[0] if self._shown else None)

    def move(self, direction: Direction) -> bool:
        """Scroll the tab, unless it is the live pane."""
        (self._diff if self._diff and self._diff.display else self._text_view).move(direction)
        return not self.pane.display

    def on_click(self, event: events.Click) -> None:
        x = self.region.x + 3
        for tab in TABS:
            end = x + width(self._tab_label(tab))
            if event.screen_y == self.region.y and x <= event.screen_x < end:
                self.turn(tab)
            x = end + len(_TAB_GAP[0])

    def _tab_label(self, tab: str) -> Line:
        return line((f"[{tab}]", "bold accent") if tab == self.tab else (tab, "muted"))

    def _load(self, status: Status, task: str) -> None:
        """Fetch the diff or the brief, if it may have changed and no earlier fetch is still out."""
        run, shown, handle = status.run, self._shown, self._page.handle
        progress = run.progress[task]
        live = progress.state == "running"
        version = (progress.state, progress.attempt, progress.commit, live and status.now // _DIFF_SECONDS)
        if version == self._loaded or self._loading:
            return
        self._loaded, self._loading, diff = version, True, self.tab == "Diff"

        def arrived(text: str | Exception) -> None:
            if shown != self._shown:
                return
            self._loading = False
            if isinstance(text, Exception):
                self._show_text([Para(), *paragraphs(str(text), "muted")])
            elif diff and text:
                self._show_diff(text)
            elif diff:
                self._show_text([Para(), *paragraphs("It has changed nothing.", "muted")])
            else:
                self._show_text(
                    [Para(), *(markdown(text) if text else wording.outline(run, run.tasks[task]))]
                )

        read = partial(_diff_or_error, handle) if diff else handle.brief
        self._page.fetch(partial(read, run, task), arrived, "inspector")

    def _show_diff(self, text: str) -> None:
        from dagmux_tui.widgets.diff import DiffView

        if self._diff is None:
            self._diff = DiffView(cursor=False)
            self.mount(self._diff)
        self._diff.show(text)
        self._reveal(self._diff)

    def _show_text(self, paras: list[Para], *, follow: bool = False) -> None:
        self._text_view.show(paras, follow=follow)
        self._reveal(self._text_view)

    def _reveal(self, wanted: Widget) -> None:
        for view in filter(None, (self.pane, self._diff, self._text_view)):
            view.display = view is wanted
        if wanted is not self.pane:
            self.pane.watch_screen(None)


def _is_put_away(run: Run) -> bool:
    """Whether the run is a closed session, whose conversation reads better than its raw log."""
    return bool(run.head.session and run.head.session.closed)


def _diff_or_error(handle: RunHandle, run: Run, task: str) -> str | Exception:
    """The task's diff, or why there is none. A toast would come again with each refresh."""
    try:
        return handle.task_diff(run, task)
    except (DagmuxError, OSError) as error:
        return error
