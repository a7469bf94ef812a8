"""One worker's pane with its history, held still for reading."""

from rich.text import Text
from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.client.screens import history
from dagmux.run.query.status import Status
from dagmux_tui.framework.dialogs import Prompt
from dagmux_tui.framework.task_actions import TaskActionsPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.workers import previewed
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip
from dagmux_tui.text.spans import DOT, line
from dagmux_tui.widgets.ansi import Line, parse, trimmed
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import FixedRows, Row
from dagmux_tui.widgets.transcript import Transcript

MOST_LINES = 10_000


class ScrollbackPage(TaskActionsPage):
    ACTIONS = ActionSet(
        "Scrollback",
        (
            actions.FILTER.reworded("search", "Search the output"),
            Action("older_match", "n", "older", "Go to the match before this one", footer=True),
            Action("newer_match", "N", "newer", "Go to the match after this one", footer=True),
            Action("reload", "r", "reload", "Fetch what has been printed since", footer=True),
            actions.ATTACH,
            actions.BACK,
            *(*actions.SCROLLING, actions.LEFT, actions.RIGHT),
        ),
    )

    def __init__(self, live: LiveRun, task: str) -> None:
        super().__init__(live)
        self._subject, self._words = task, ""
        self._heading, self._transcript = FixedRows(), Transcript(classes="panel")

    @property
    def subject(self) -> str:
        return self._subject

    def body(self) -> ComposeResult:
        yield from (self._heading, self._transcript)

    def show(self, status: Status) -> None:
        name = wording.label(status.run.tasks[self._subject], self.heading_width - 14)
        self._heading.show([Row(line(("Scrollback", "bold accent"), DOT, *name))])

    def on_mount(self) -> None:
        self.action_reload()

    def why_unavailable(self, action: str) -> str:
        if action in ("older_match", "newer_match") and not self._transcript.matches:
            return "Nothing matches." if self._words else "Search for something first."
        return super().why_unavailable(action)

    def move(self, direction: Direction) -> None:
        self._transcript.slide(direction)

    def action_reload(self) -> None:
        worker = previewed(self.run, self._subject) or self.handle.started_worker(self.run, self._subject)
        screen = self.handle.screen(self.run, worker)
        self.fetch(lambda: trimmed(parse(history(screen, MOST_LINES))), self._take, "lines")

    async def action_filter(self) -> None:
        search = self._search
        hint = "Text to find; a capital letter makes case matter"
        await self.cockpit.open_dialog(
            Prompt(
                "Search",
                search,
                hint=hint,
                optional=True,
                verb="keep",
                changed=search,
                cancelled=lambda: search(""),
            )
        )

    def action_older_match(self) -> None:
        self._transcript.step(-1)
        self._caption()

    def action_newer_match(self) -> None:
        self._transcript.step(1)
        self._caption()

    def _take(self, lines: list[Line]) -> None:
        self._transcript.show(lines)
        self._caption()

    def _search(self, words: str) -> None:
        if words != self._words:
            self._words = words
            self._transcript.search(words)
            self._caption()

    def _caption(self) -> None:
        view, style = self._transcript, self.theme_styles.style
        title = Text.assemble((counted(view.virtual_size.height, "line"), style("muted")))
        if self._words:
            found = f"{view.at + 1} of {len(view.matches)}" if view.matches else "no match"
            title.append(" · ", style("faint"))
            title.append(f"/{clip(self._words, 20)}  {found}", style("accent" if view.matches else "failed"))
        view.border_title = title
        self.show_keys()
