"""The panel that shows one task: where it stands, and its pane, diff, brief or log."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from dagmux.client import work
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.run.query.status import Status
from dagmux.run.state import Run, Worker
from dagmux_tui import words
from dagmux_tui.look import clip
from dagmux_tui.page import Page
from dagmux_tui.prose import Line, Para, fitted, joined, line, markdown, paragraphs, width
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.sheets import Bars, Row, Sheet, rich_text
from dagmux_tui.widgets.thrift import Titled

if TYPE_CHECKING:
    from dagmux_tui.widgets.diff import DiffView

TABS = ("Pane", "Diff", "Brief", "Log")
_DIFF_SECONDS = 3
"""How often the diff of a task at work is taken anew while it is in view."""
_LOG_ENTRIES = 500
_SHORTEST_NAME = 16
_TAB_GAP = ("  ", "text")


class Inspector(Titled):
    DEFAULT_CLASSES = "panel column"

    def __init__(self) -> None:
        super().__init__(id="inspector")
        self.tab = TABS[0]
        self._about, self._reason, self._sheet = Bars(id="about"), Sheet(id="reason"), Sheet()
        self.pane = PaneView(empty="It has printed nothing.")
        self._diff: DiffView | None = None
        self._sheet.display = False
        self._status: Status | None = None
        self._shown: tuple[str, str] | None = None
        self._loaded: object = None
        self._loading = False

    def compose(self) -> ComposeResult:
        yield from (self._about, self._reason, self.pane, self._sheet)

    def show(self, status: Status, task: str | None) -> None:
        self._status = status
        self.border_title = rich_text(self, joined((self._tab_label(tab) for tab in TABS), _TAB_GAP))
        if task is None:
            self._about.show([Row(line(("No task is selected.", "muted")))])
            self._reason.show([])
            self._shown = None
            self._say([])
            return
        run = status.run
        standing = words.standing(status, task)
        # A long name gives way to the state, after the padding, the mark and the dot between them.
        room = max(_SHORTEST_NAME, self.size.width - width(standing[0]) - 7)
        facts = [words.named(status, task, room), *standing]
        self._about.show([Row(fitted(facts, self.size.width - 2))])
        title = clip(words.title(run.tasks[task]), self.size.width - 4)
        self._reason.show(words.reason(status, task) or [Para(line("  ", (title, "muted")))])
        if (task, self.tab) != self._shown:
            self._shown, self._loaded, self._loading = (task, self.tab), None, False
            self._sheet.move("first")
        if self.tab == "Log":
            follower = self._page.cockpit.follower
            entries = follower.log.get(task, [])[-_LOG_ENTRIES:] if follower else []
            self._say(words.log(entries) or paragraphs("Nothing has happened yet.", "muted"), follow=True)
        elif run.worker_of(task) is None:
            self._say([Para(), *words.outline(run, run.tasks[task])])
        elif self.tab == "Pane":
            if self._page.cockpit.warm:
                watch(self.pane, self._page, task)
            self._reveal(self.pane)
        else:
            if self._loaded is None:
                self._say([])
            self._load(status, task)

    def on_resize(self) -> None:
        self.turn(self.tab)

    def turn(self, tab: str) -> None:
        self.tab = tab
        if self._status:
            self.show(self._status, self._shown[0] if self._shown else None)

    def move(self, direction: Direction) -> bool:
        """Scroll the tab, unless it is the live pane."""
        (self._diff if self._diff and self._diff.display else self._sheet).move(direction)
        return not self.pane.display

    def on_click(self, event: events.Click) -> None:
        x = self.region.x + 3
        for tab in TABS:
            end = x + width(self._tab_label(tab))
            if event.screen_y == self.region.y and x <= event.screen_x < end:
                self.turn(tab)
            x = end + len(_TAB_GAP[0])

    @property
    def _page(self) -> Page:
        return cast(Page, self.screen)

    def _tab_label(self, tab: str) -> Line:
        return line((f"[{tab}]", "bold accent") if tab == self.tab else (tab, "muted"))

    def _load(self, status: Status, task: str) -> None:
        """Fetch the diff or the brief, if it may have changed and no earlier fetch is still out."""
        run, shown, repo = status.run, self._shown, self._page.client.repo
        progress = run.progress[task]
        live = progress.state == "running"
        version = (progress.state, progress.attempt, progress.commit, live and status.now // _DIFF_SECONDS)
        if version == self._loaded or self._loading:
            return
        self._loaded, self._loading, diff = version, True, self.tab == "Diff"

        def arrived(text: str) -> None:
            if shown != self._shown:
                return
            self._loading = False
            if diff and text.startswith("diff --git "):
                self._show_diff(text)
            elif diff:
                self._say([Para(), *paragraphs(text or "It has changed nothing.", "muted")])
            else:
                self._say([Para(), *(markdown(text) if text else words.outline(run, run.tasks[task]))])

        self._page.fetch(partial(_diff if diff else _brief, repo, run, task), arrived, "inspector")

    def _show_diff(self, text: str) -> None:
        from dagmux_tui.widgets.diff import DiffView

        if self._diff is None:
            self._diff = DiffView(cursor=False)
            self.mount(self._diff)
        self._diff.show(text)
        self._reveal(self._diff)

    def _say(self, paras: list[Para], *, follow: bool = False) -> None:
        self._sheet.show(paras, follow=follow)
        self._reveal(self._sheet)

    def _reveal(self, wanted: Widget) -> None:
        for view in filter(None, (self.pane, self._diff, self._sheet)):
            view.display = view is wanted
        if wanted is not self.pane:
            self.pane.watch_pane("", None, None)


def previewed(run: Run, task: str) -> Worker | None:
    """Whose pane stands for the task: its checker's while it has one, else its own worker's."""
    checkers = (worker for worker in run.workers.values() if worker.checker and worker.alive)
    return next((worker for worker in checkers if worker.task == task), None) or run.worker_of(task)


def watch(view: PaneView, page: Page, task: str) -> None:
    """Point a view at the task's pane, or at its log once the window has gone."""
    run = page.run
    if worker := previewed(run, task):
        log = page.client.repo.run(run.name).log(worker.id)
        view.watch_pane(run.socket, None if worker.removed else worker.pane, log, tag=worker.id)


def _diff(repo: Repo, run: Run, task: str) -> str:
    """The task's diff, or why there is none. A toast would come again with each look."""
    try:
        return work.task_diff(repo, run, task)
    except (DagmuxError, OSError) as error:
        return str(error)


def _brief(repo: Repo, run: Run, task: str) -> str:
    """The task's brief, while its worker has not gone on to another task's."""
    if work.started_worker(run, task).task == task:
        with suppress(OSError):
            return work.brief_path(repo, run, task).read_text("utf-8", "replace")
    return ""
