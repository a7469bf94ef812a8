"""What every page shares: its keys, its footer, and its work in the background."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import ClassVar, Protocol, TypeVar, cast

from textual import events
from textual.app import ComposeResult

from dagmux.client.connection import Client
from dagmux.config.model import UiConfig
from dagmux.errors import DagmuxError, Refused
from dagmux.run.state import Decision
from dagmux_tui import textual_private
from dagmux_tui.framework.registry import PageName
from dagmux_tui.framework.terminal import Terminal
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.keys.keymap import Keymap
from dagmux_tui.live.absence import Absence
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.sender import Display
from dagmux_tui.live.watcher import RunWatcher, Survey
from dagmux_tui.theme.manager import ThemeManager
from dagmux_tui.theme.styles import ThemeStyles
from dagmux_tui.tips import Guide
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.footer import Footer
from dagmux_tui.widgets.guide import GuideBar
from dagmux_tui.widgets.sizing import Divider

T = TypeVar("T")


class CockpitApi(Display, Protocol):
    """What a page may ask of the app. `Cockpit` implements it."""

    client: Client | None
    ui: UiConfig
    clock: Callable[[], float]
    keys: Keymap
    guide: Guide | None
    theme_styles: ThemeStyles
    theme_manager: ThemeManager
    terminal: Terminal
    watcher: RunWatcher
    survey: Survey
    absence: Absence
    shows_all: bool
    dividers: defaultdict[str, Divider]
    fetching: list[tuple["Page", str, object]]
    follow_ups: list[Callable[[], Awaitable[None]]]
    warm: bool

    @property
    def live(self) -> LiveRun | None: ...
    @property
    def runs(self) -> list[LiveRun]: ...
    @property
    def drafts(self) -> dict[str, str]: ...
    def pages(self) -> list["Page"]: ...
    async def open_page(self, name: PageName, *arguments: object) -> None: ...
    async def open_dialog(self, dialog: "Page") -> None: ...
    async def open_run(self, name: str, client: Client | None = None) -> None: ...
    async def show_session(self, name: str, client: Client) -> None: ...
    async def open_all(self) -> None: ...
    def close(self, page: "Page") -> None: ...
    def select(self, live: LiveRun, task: str | None) -> None: ...
    def background(
        self, work: Callable[[], T], then: Callable[[T], object], *, owner: "Page", group: str
    ) -> None: ...


class Page(textual_private.BatchAwareScreen):
    """A page sets `ACTIONS` and writes `body`, an `action_NAME` for each action, and `why_unavailable`.

    Keys reach the actions before any widget, one at a time and in order, so keys that are typed ahead
    act on the screen that the last one opened. Only a text field with the focus comes first.
    """

    ACTIONS: ClassVar[ActionSet] = ActionSet("", ())
    AUTO_FOCUS: ClassVar[str | None] = ""
    IS_GUIDED: ClassVar[bool] = False
    """Whether the page shows the guide's bar, where there is a guide."""

    ready = False
    """Whether the page's widgets are there to be drawn on."""
    has_keyboard = True
    """False while every key goes to one of the page's panes."""

    def body(self) -> ComposeResult:
        """The widgets above the footer."""
        yield from ()

    def draw(self) -> None:
        """Bring the widgets up to date. It is called once they are mounted, and on each `redraw`."""

    def select(self, live: LiveRun, task: str | None) -> None:
        """Put the cursor on a task, where the page follows the choices that other pages make."""

    def decision_on_show(self) -> Decision | None:
        """The decision that is taken on this page."""
        return None

    def why_unavailable(self, action: str) -> str:
        """Why an action is unavailable just now, as a sentence; empty where it is available."""
        return ""

    @property
    def cockpit(self) -> CockpitApi:
        return cast(CockpitApi, self.app)

    @property
    def client(self) -> Client:
        """The repository that this page is about."""
        if self.cockpit.client is None:
            raise Refused("No repository is open.")
        return self.cockpit.client

    @property
    def keymap(self) -> Keymap:
        return self.cockpit.keys.on(self.ACTIONS)

    @property
    def theme_styles(self) -> ThemeStyles:
        return self.cockpit.theme_styles

    @property
    def typing(self) -> bool:
        """Whether a text field has the focus."""
        return self.focused is not None and self.focused.check_consume_key("a", "a")

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield Footer(self.keymap, self.perform)
        if self.cockpit.guide and self.IS_GUIDED:
            yield GuideBar()

    def on_mount(self) -> None:
        self.ready = True
        self.call_next(self.redraw)

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        """Draw the page, and the keys that are available now."""
        if not (self.ready and self.app.is_running):
            return
        self.draw()
        self.show_keys()
        if guide := self.cockpit.guide:
            for bar in self.query_children(GuideBar):
                tip = guide([live.run for live in self.cockpit.runs], self.decision_on_show())
                bar.say(tip if self.has_keyboard else tip._replace(keys=""))

    def show_keys(self) -> None:
        shown = [self.relabel(a) for a in self.ACTIONS.all if a.footer and (a.typing or not self.typing)]
        for footer in self.query_children(Footer):
            footer.offer(
                [action for action in shown if action.footer and not self.why_unavailable(action.name)]
            )

    def key(self, action: Action) -> str:
        """What to press for an action, for use in a sentence."""
        return next(iter(self.keymap.shown(action)), f"`{action.name}` in the palette")

    def key_hint(self, action: Action) -> str:
        """The action's key in brackets, for a heading. It is empty while the key would not work."""
        return f" ({self.key(action)})" if self.has_keyboard else ""

    def relabel(self, action: Action) -> Action:
        """The action, with the label that fits the present state."""
        return action

    async def take_key(self, event: events.Key) -> bool:
        """Perform the key's action. False leaves the key to the widget with the focus."""
        action = self.keymap.find(event.key)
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
        if reason := self.why_unavailable(action):
            self.cockpit.toast(reason, "warning")
            return
        await self.attempt(getattr(self, f"action_{action}"))

    async def attempt(self, step: Callable[[], object]) -> None:
        """Take a step as this screen, so that what it starts ends with it. A failure becomes a toast."""
        try:
            with textual_private.acting_as(self):
                done = step()
            if isawaitable(done):
                await done
            while self.cockpit.follow_ups:
                await self.cockpit.follow_ups.pop(0)()
        except (DagmuxError, OSError) as error:
            self.cockpit.toast(str(error), "error")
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

    def action_right(self) -> Awaitable[None] | None:
        self.move("right")
        return None

    def action_page_up(self) -> None:
        self.move("page_up")

    def action_page_down(self) -> None:
        self.move("page_down")

    def action_top(self) -> None:
        self.move("first")

    def action_bottom(self) -> None:
        self.move("last")

    def action_back(self) -> Awaitable[None] | None:
        self.cockpit.close(self)
        return None

    async def action_help(self) -> None:
        await self.cockpit.open_page(PageName.HELP, self)

    async def action_palette(self) -> None:
        await self.cockpit.open_page(PageName.COMMAND_PALETTE, self)

    async def action_themes(self) -> None:
        await self.cockpit.open_page(PageName.THEMES)

    def action_suspend(self) -> None:
        self.cockpit.terminal.restore()
        self.app.action_suspend_process()

    def action_quit(self) -> None:
        self.cockpit.terminal.release()
        self.app.exit()
