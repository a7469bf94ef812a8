"""The app: it holds what all screens share, and leaves the rest to them."""

import asyncio
import gc
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from importlib import import_module
from typing import TypeVar

from textual import events
from textual.app import App
from textual.notifications import SeverityLevel

from dagmux.base.text import plain
from dagmux.client.connection import Client
from dagmux.config.model import UiConfig
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.actions import Keymap
from dagmux_tui.follow import Follower
from dagmux_tui.look import Look
from dagmux_tui.orders import Orders
from dagmux_tui.page import Page
from dagmux_tui.terminal import Terminal
from dagmux_tui.theming import Theming
from dagmux_tui.widgets.thrift import in_view

T = TypeVar("T")

_TOAST_SECONDS = {"information": 3, "warning": 4, "error": 10}
_TOAST_LINES = 12
_ERROR_SECONDS = 2
"""An error stays this long whatever is pressed, since a key may have been on its way."""
_FRAME_SECONDS = 0.03
_WARM_SECONDS = 0.5


class Cockpit(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    TITLE = "dagmux"

    look: Look
    crash: BaseException | None = None
    warm = False
    """Whether the first frame is out, so that work which imports much may begin."""

    def __init__(
        self,
        client: Client,
        run: str | None,
        *,
        ui: UiConfig | None = None,
        keys: Mapping[str, str] = {},
        notice: str = "",
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.animation_level = "none"
        # Libraries that are imported late ask for it (libtmux does), and Textual's stand-ins have none.
        self._capture_stdout.encoding = self._capture_stderr.encoding = "utf-8"  # type: ignore[attr-defined]
        self.theming = Theming(self, ui or UiConfig())
        self.client, self.clock, self.keys = client, clock, Keymap(keys)
        self.orders, self.terminal = Orders(self), Terminal(self)
        self.follower = Follower(client, run, clock) if run else None
        self.moment = self.follower.latest if self.follower else None
        self.drafts: dict[str, str] = {}
        """What was typed and not yet taken by the engine, by its purpose."""
        self.comments: dict[str, dict[tuple[str, int], tuple[str, str]]] = {}
        """For each task, the code and the comment at each file and line."""
        self.fetching: list[tuple[Page, str, object]] = []
        self._behind = threading.Event()
        self._error_until, self._notice = 0.0, notice
        self._after_the_frame: list[Callable[[], object]] = [self._warm_up]

    @property
    def status(self) -> Status | None:
        return self.moment.status if self.moment else None

    async def on_mount(self) -> None:
        await self._open_first_screens()
        if self._notice:
            self.say(self._notice, "warning")

    def on_unmount(self) -> None:
        self.theming.close()
        if self.follower:
            self.follower.stop()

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

    async def open_run(self, name: str) -> None:
        """Leave the present run for another."""
        if self.follower and self.follower.name == name and len(pages := self.pages()) > 1:
            self.close(pages[1])
            return
        follower = Follower(self.client, name, self.clock)
        if self.follower:
            self.follower.stop()
        for page in self.pages():
            self.close(page)
        self.follower, self.moment = follower, follower.latest
        self.drafts, self.comments = {}, {}
        await self._open_first_screens()

    async def open(self, page: Page) -> None:
        await self.push_screen(page)

    def close(self, page: Page) -> None:
        """Close a screen, and any above it."""
        while page in self.screen_stack:
            if isinstance(self.screen, Page):
                self.screen.ready = False
            self.pop_screen()

    async def decide(self, decision: Decision | None = None) -> None:
        """Open a decision, by default the oldest."""
        from dagmux_tui.screens.decisions import screen_for

        queue = self.orders.queue(self.status.run) if self.status else []
        if self.status and (decision := decision or next(iter(queue), None)):
            await self.open(screen_for(self.status.run, decision))
        else:
            self.say("Nothing needs you.")

    def select(self, task: str) -> None:
        """Put the main screen's cursor on a task."""
        from dagmux_tui.screens.main import MainScreen

        for page in self.pages():
            if isinstance(page, MainScreen):
                page.select(task)

    def say(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a toast, until the next key or toast at most."""
        self._dismiss_toasts()
        lines = plain(text)[:2000].splitlines()
        shown = "\n".join(lines[:_TOAST_LINES] + ["…"] * (len(lines) > _TOAST_LINES))
        seconds = _TOAST_SECONDS[severity] + len(shown) / 40
        if severity == "error":
            self._error_until = time.monotonic() + _ERROR_SECONDS
        self.notify(shown, severity=severity, timeout=seconds, markup=False)

    def _dismiss_toasts(self) -> None:
        if self._notifications and time.monotonic() > self._error_until:
            self.clear_notifications()

    def catch_up(self) -> None:
        """Show the latest that the follower has seen."""
        self._behind.clear()
        if self.follower:
            self.moment = self.follower.latest
            self.terminal.announce(self.moment.status.run)
            while self.follower.warnings:
                self.say(self.follower.warnings.popleft(), "warning")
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

    async def _open_first_screens(self) -> None:
        if not (self.follower and self.status):
            from dagmux_tui.screens.home import HomeScreen

            await self.open(HomeScreen())
            return
        from dagmux_tui.screens.main import MainScreen

        with self.batch_update():
            await self.open(MainScreen())
            if self.status.run.state == "proposed" and self.status.run.decisions:
                await self.decide()
        self._after_the_frame.append(partial(self.follower.start, self._changed))

    def post_display_hook(self) -> None:
        # The frame is written by a thread, which other threads' imports would hold up.
        while self._after_the_frame and isinstance(self.screen, Page) and not self._batch_count:
            self.call_later(self.set_timer, _FRAME_SECONDS, self._after_the_frame.pop())

    def _warm_up(self) -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        self.warm = True
        self.redraw()
        self.theming.watch()
        self.set_timer(_WARM_SECONDS, threading.Thread(target=_import_ahead, daemon=True).start)

    def _fatal_error(self) -> None:
        # Textual would print every frame's locals, and the environment with its keys may be among them.
        self.crash = self._exception
        self.terminal.release()
        self._close_messages_no_wait()

    def _changed(self) -> None:
        # One call waits at most, however long the app is lent to an attached tmux.
        if not self._behind.is_set():
            self._behind.set()
            self.call_later(self.catch_up)

    def pages(self) -> list[Page]:
        return [screen for screen in self.screen_stack if isinstance(screen, Page)]


def _import_ahead() -> None:
    """Load what the first review and the first prompt need, so that those keys are as quick as the rest."""
    import_module("dagmux_tui.screens.decisions.review")
