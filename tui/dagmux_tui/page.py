"""What every screen shares: its keys, its footer, and the run as it changes."""

from collections.abc import Callable
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from dagmux.client.connection import Client
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import Run
from dagmux_tui.actions import Action, Context
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.footer import Footer

if TYPE_CHECKING:
    from dagmux_tui.cockpit import Cockpit
    from dagmux_tui.look import Look

T = TypeVar("T")


class Page(Screen[Any]):
    """A screen sets `ACTIONS` and writes `body`, `show`, an `action_NAME` for each action, and `why_not`.

    Keys reach the actions before any widget, one at a time and in order, so keys that are typed ahead
    act on the screen that the last one opened. Only a text field with the focus comes first.
    """

    ACTIONS: ClassVar[Context] = Context("", ())
    AUTO_FOCUS: ClassVar[str | None] = ""

    ready = False
    """Whether its widgets are there to be drawn on."""

    def body(self) -> ComposeResult:
        """The widgets above the footer."""
        yield from ()

    def show(self, status: Status) -> None:
        """Called once mounted, on coming back into view, and for each new moment of the run while in view."""

    def why_not(self, action: str) -> str:
        """Why an action is unavailable just now, as a sentence; empty where it is available."""
        return ""

    @property
    def cockpit(self) -> "Cockpit":
        return cast("Cockpit", self.app)

    @property
    def client(self) -> Client:
        return self.cockpit.client

    @property
    def look(self) -> "Look":
        return self.cockpit.look

    @property
    def status(self) -> Status:
        """The latest moment of the run. Only the home screen and dialogs are ever open without one."""
        assert self.cockpit.status is not None
        return self.cockpit.status

    @property
    def run(self) -> Run:
        return self.status.run

    @property
    def typing(self) -> bool:
        """Whether a text field has the focus."""
        return self.focused is not None and self.focused.check_consume_key("a", "a")

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield Footer()

    def on_mount(self) -> None:
        self.ready = True
        self.call_next(self.redraw)

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def _compositor_refresh(self) -> None:
        # During a batch Textual would paint the whole screen, and then throw that away.
        if self.app._batch_count:
            self.refresh()
        else:
            super()._compositor_refresh()

    def redraw(self) -> None:
        """Show the latest moment, and the keys that it makes available."""
        if not (self.ready and self.app.is_running):
            return
        if self.cockpit.status:
            self.show(self.cockpit.status)
        self.show_keys()

    def show_keys(self) -> None:
        shown = [self.worded(a) for a in self.ACTIONS.all if a.footer and (a.typing or not self.typing)]
        for footer in self.query_children(Footer):
            footer.offer([action for action in shown if action.footer and not self.why_not(action.name)])

    def key(self, action: Action) -> str:
        """What to press for an action, for use in a sentence."""
        return next(iter(self.cockpit.keys.shown(action)), f"`{action.name}` in the palette")

    def worded(self, action: Action) -> Action:
        """The action, with the label that fits this moment."""
        return action

    async def take_key(self, event: events.Key) -> bool:
        """Perform the key's action. False leaves the key to the widget with the focus."""
        action = self.cockpit.keys.find(self.ACTIONS, event.key)
        if action is None or (self.typing and (event.is_printable or not action.typing)):
            return False
        await self.perform(action.name)
        return True

    def regain_focus(self) -> None:
        """Called before each key, since a click beside a text field takes the focus from it."""

    def take_paste(self, text: str) -> bool:
        """Take pasted text. False leaves it to the widget with the focus."""
        return False

    async def perform(self, action: str) -> None:
        """Do an action, or say why not."""
        if reason := self.why_not(action):
            self.cockpit.say(reason, "warning")
            return
        await self.attempt(getattr(self, f"action_{action}"))

    async def attempt(self, step: Callable[[], object]) -> None:
        """Take a step as this screen, so that what it starts ends with it. A failure becomes a toast."""
        try:
            with self._context():
                done = step()
            if isawaitable(done):
                await done
        except (DagmuxError, OSError) as error:
            self.cockpit.say(str(error), "error")
        if self.ready:
            self.show_keys()

    def fetch(self, work: Callable[[], T], then: Callable[[T], object], group: str = "") -> None:
        """Do `work` off the UI thread, and hand its result to `then` if this screen is still open.

        Of several in one `group`, only the latest is handed on. A `DagmuxError` becomes a toast.
        """
        self.cockpit.background(work, then, owner=self, group=group)

    @property
    def is_fetching(self) -> bool:
        return any(owner is self for owner, _, _ in self.cockpit.fetching)

    def move(self, direction: Direction) -> None:
        """Move the cursor or scroll: up, down, left, right, page_up, page_down, first or last."""
        raise NotImplementedError

    def action_up(self) -> None:
        self.move("up")

    def action_down(self) -> None:
        self.move("down")

    def action_left(self) -> None:
        self.move("left")

    def action_right(self) -> None:
        self.move("right")

    def action_page_up(self) -> None:
        self.move("page_up")

    def action_page_down(self) -> None:
        self.move("page_down")

    def action_top(self) -> None:
        self.move("first")

    def action_bottom(self) -> None:
        self.move("last")

    def action_back(self) -> None:
        self.cockpit.close(self)

    def action_attach(self) -> None:
        self.cockpit.terminal.attach(self.run, self.task_in_view())

    def task_in_view(self) -> str:
        """The task that `attach` means on this screen."""
        raise NotImplementedError

    async def action_decide(self) -> None:
        await self.cockpit.decide()

    async def action_help(self) -> None:
        from dagmux_tui.screens.help import HelpScreen

        await self.cockpit.open(HelpScreen(self))

    async def action_palette(self) -> None:
        from dagmux_tui.screens.help import Palette

        await self.cockpit.open(Palette(self))

    async def action_themes(self) -> None:
        from dagmux_tui.screens.themes import ThemesScreen

        await self.cockpit.open(ThemesScreen())

    def action_suspend(self) -> None:
        self.cockpit.terminal.restore()
        self.app.action_suspend_process()

    def action_quit(self) -> None:
        self.cockpit.terminal.release()
        self.app.exit()
