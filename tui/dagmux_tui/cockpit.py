"""The app: it holds what all pages share, and leaves the rest to them."""

import asyncio
import gc
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.notifications import SeverityLevel

from dagmux.base.text import plain
from dagmux.client.connection import Client
from dagmux.config.model import UiConfig
from dagmux_tui import textual_private
from dagmux_tui.framework.page import CockpitApi, Page
from dagmux_tui.framework.registry import PageName, page_for
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.framework.terminal import Terminal
from dagmux_tui.keys.keymap import Keymap
from dagmux_tui.live.absence import Absence
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.watcher import RunWatcher
from dagmux_tui.pages import action_sets, page_class
from dagmux_tui.text.clipping import both_ends
from dagmux_tui.text.plain_words import in_plain_words
from dagmux_tui.theme.manager import ThemeManager
from dagmux_tui.theme.styles import ThemeStyles
from dagmux_tui.tips import Guide
from dagmux_tui.widgets.repaint import in_view
from dagmux_tui.widgets.sizing import Divider

T = TypeVar("T")

_TOAST_SECONDS = {"information": 3, "warning": 4, "error": 10}
_TOAST_LINES, _TOAST_CHARACTERS = 12, 2000
_ERROR_SECONDS = 2
"""An error stays this long whatever is pressed, since a key may have been on its way."""
_FRAME_SECONDS = 0.03
_WARM_SECONDS = 0.5


class Cockpit(textual_private.QuietCrashApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    TITLE = "dagmux"

    theme_styles: ThemeStyles
    crash: BaseException | None = None
    warm = False
    """Whether the first frame is out, so that work which imports much may begin."""

    def __init__(
        self,
        client: Client | None,
        run: str | None,
        *,
        shows_all: bool = False,
        ui: UiConfig | None = None,
        keys: Mapping[str, str] = {},
        notice: str = "",
        guide: Guide | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.animation_level = "none"
        self.ui = ui or UiConfig()
        self.theme_manager = ThemeManager(self, self.ui)
        self.client, self.clock, self.keys = client, clock, Keymap(keys)
        self.guide = guide
        if keys:
            self.keys.check(action_sets())
        self.terminal = Terminal(self, self.catch_up)
        self.watcher = RunWatcher(client, self, clock)
        self.shows_all = self.watcher.watches_all = shows_all
        """Whether the main page lists all repositories, and not only that of `client`."""
        self.watcher.opened = self.watcher.live(client, run) if client and run else None
        self.watcher.survey()
        self.survey = self.watcher.latest
        """The runs on show. Only the UI thread replaces it, so it holds still while a page draws."""
        self.dividers: defaultdict[str, Divider] = defaultdict(Divider)
        self.absence = Absence(clock)
        self._drafts: dict[str, str] = {}
        self.fetching: list[tuple[Page, str, object]] = []
        """The work in the background whose result is still wanted: its page, its group and a token."""
        self.follow_ups: list[Callable[[], Awaitable[None]]] = []
        """What the present action has left to do before the next key is taken."""
        self._behind = threading.Event()
        self._error_until, self._notice = 0.0, notice
        self._after_the_frame: list[Callable[[], object]] = [self._warm_up]

    @property
    def live(self) -> LiveRun | None:
        """The run that was opened, or None on the home page and while all repositories are shown."""
        return self.watcher.opened

    @property
    def runs(self) -> list[LiveRun]:
        """The open runs of the repository in view, or of all."""
        common = self.client.repo.common if self.client else None
        return [live for live in self.survey.runs if self.shows_all or live.client.repo.common == common]

    @property
    def drafts(self) -> dict[str, str]:
        """Return the typed text that the engine has not taken, for the topmost page that has a run."""
        lives = (page.live for page in reversed(self.pages()) if isinstance(page, RunPage) and page.has_run)
        return next((live.drafts for live in lives), self._drafts)

    async def on_mount(self) -> None:
        await self._open_first_pages()
        if self._notice:
            self.toast(self._notice, "warning")

    def on_unmount(self) -> None:
        self.theme_manager.close()
        self.watcher.stop()

    async def on_event(self, event: events.Event) -> None:
        page = (
            self.screen if isinstance(event, events.Key | events.Paste) and not event.is_forwarded else None
        )
        if not isinstance(page, Page):
            await super().on_event(event)
            return
        self.app_focus = True
        page.regain_focus()
        if isinstance(event, events.Key):
            self._dismiss_toasts()
            if self.absence.end(self.runs):
                self.redraw()
            if not await page.take_key(event):
                await self._type(page, event)
        elif isinstance(event, events.Paste) and not page.take_paste(event.text):
            await self._type(page, event)

    async def _type(self, page: Page, event: events.Event) -> None:
        """Hand a key or a paste to the widget with the focus, and wait until it has been dealt with.

        Left to Textual, a letter overtakes the Backspace before it, and Enter the letter.
        """
        field = page.focused
        if field and isinstance(event, events.Key) and not event.is_printable:
            bound = page.active_bindings.get(event.key)
            if bound and await self.run_action(bound.binding.action, bound.node):
                return
        await super().on_event(event)
        done = asyncio.Event()
        if field and field.call_later(done.set):
            await done.wait()

    async def open_run(self, name: str, client: Client | None = None) -> None:
        """Put a run on the main page. It is of the repository in view, unless `client` is another's."""
        client = client or self.client
        assert client is not None
        live = self.watcher.live(client, name)
        if live is self.live and len(pages := self.pages()) > 1:
            self.close(pages[1])
            return
        live.follower.refresh()
        self.client, self.watcher.opened, self.shows_all = client, live, False
        await self._start_over()

    async def show_session(self, name: str, client: Client) -> None:
        """Put the main page's cursor on a session that has just started."""
        if self.live is None and not self.shows_all:
            await self.open_run(name, client)
            return
        if len(pages := self.pages()) > 1 and isinstance(pages[1], page_class(PageName.HOME)):
            self.close(pages[1])
        self.watcher.survey()
        self.catch_up()
        self.select(self.watcher.live(client, name), name)

    async def open_all(self) -> None:
        """Put the runs of all repositories on the main page."""
        self.watcher.opened = None
        self.shows_all = self.watcher.watches_all = True
        await self._start_over()

    async def _start_over(self) -> None:
        with self.batch_update():
            for page in self.pages():
                self.close(page)
            self.watcher.survey()
            self.catch_up()
            await self._open_first_pages()

    async def open_page(self, name: PageName, *arguments: object) -> None:
        """Open a page by its name. The arguments are those of its class."""
        create: Callable[..., Page] = page_class(name)
        await self.push_screen(create(*arguments))

    async def open_dialog(self, dialog: Page) -> None:
        await self.push_screen(dialog)

    def close(self, page: Page) -> None:
        """Close a page, and any above it."""
        while page in self.screen_stack:
            if isinstance(self.screen, Page):
                self.screen.ready = False
            self.pop_screen()

    def select(self, live: LiveRun, task: str | None) -> None:
        """Put the main page's cursor on a task."""
        for page in self.pages():
            page.select(live, task)

    def toast(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a toast, until the next key or toast at most."""
        self._dismiss_toasts()
        shown = both_ends(in_plain_words(plain(text)), _TOAST_LINES, _TOAST_CHARACTERS)
        seconds = _TOAST_SECONDS[severity] + len(shown) / 40
        if severity == "error":
            self._error_until = time.monotonic() + _ERROR_SECONDS
        self.notify(shown, severity=severity, timeout=seconds, markup=False)

    def _dismiss_toasts(self) -> None:
        if textual_private.has_toasts(self) and time.monotonic() > self._error_until:
            self.clear_notifications()

    def catch_up(self) -> None:
        """Show the latest that the watcher has seen."""
        self._behind.clear()
        self.survey = self.watcher.latest
        for live in self.watcher.every_run:
            live.view = live.follower.latest
            while live.follower.warnings:
                self.toast(live.follower.warnings.popleft(), "warning")
        runs = {live.key: live.run for live in self.survey.runs}
        self.terminal.announce(runs, self.live.run if self.live else None)
        self.redraw()

    def redraw(self) -> None:
        for page in self.pages():
            if in_view(page):
                page.redraw()

    def background(
        self, work: Callable[[], T], then: Callable[[T], object], *, owner: Page, group: str
    ) -> None:
        """See `Page.fetch`."""
        job = (owner, group, object())
        self.fetching = [other for other in self.fetching if not group or other[:2] != job[:2]] + [job]

        def do() -> None:
            outcome: Future[T] = Future()
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            self.call_later(finish, outcome)

        async def finish(outcome: Future[T]) -> None:
            if job in self.fetching:
                self.fetching.remove(job)
                if owner.ready and self.is_running:
                    await owner.attempt(lambda: then(outcome.result()))

        threading.Thread(target=do, daemon=True).start()

    async def _open_first_pages(self) -> None:
        if self.live is None:
            await (self.open_page(PageName.MAIN, None) if self.shows_all else self.open_page(PageName.HOME))
            return
        run = self.live.run
        with self.batch_update():
            await self.open_page(PageName.MAIN, self.live)
            if run.state == "proposed" and run.decisions:
                decision = run.queue()[0]
                await self.open_page(page_for(run, decision), self.live, decision)

    def post_display_hook(self) -> None:
        # The frame is written by a thread, which other threads' imports would hold up.
        while (
            self._after_the_frame and isinstance(self.screen, Page) and not textual_private.is_batching(self)
        ):
            self.call_later(self.set_timer, _FRAME_SECONDS, self._after_the_frame.pop())

    def _warm_up(self) -> None:
        if not gc.isenabled():
            gc.freeze()  # A full collection would otherwise search all that start-up made, amid some key.
            gc.enable()
        self.warm = True
        self.redraw()
        self.watcher.start(self._changed)
        self.theme_manager.watch()
        self.set_timer(_WARM_SECONDS, threading.Thread(target=_import_ahead, daemon=True).start)

    def crashed(self, error: BaseException | None) -> None:
        self.crash = error
        self.terminal.release()

    def _changed(self) -> None:
        # One call waits at most, however long the app is suspended for an attached tmux.
        if not self._behind.is_set():
            self._behind.set()
            self.call_later(self.catch_up)

    def pages(self) -> list[Page]:
        return [screen for screen in self.screen_stack if isinstance(screen, Page)]


if TYPE_CHECKING:
    # mypy checks here that the app is what its pages take it for.
    _API: type[CockpitApi] = Cockpit


def _import_ahead() -> None:
    """Load what the first review and the first prompt need, so that those keys are as quick as the rest."""
    page_class(PageName.REVIEW)
