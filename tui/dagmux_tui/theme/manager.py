"""Putting a theme on the app, and keeping it current while its file is edited."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.filter import ANSIToTruecolor, Monochrome
from textual.theme import Theme

from dagmux.base.text import plain
from dagmux.config.model import UiConfig
from dagmux.errors import DagmuxError
from dagmux_tui import textual_private
from dagmux_tui.theme.files import DEFAULT, Colours, ThemeFile, load_theme, user_folder
from dagmux_tui.theme.filters import Ascii, Colourless, Readable, TerminalColours
from dagmux_tui.theme.styles import ThemeStyles, default_styles

SETTLE_SECONDS = 0.1
"""An editor saves in several steps; the file is read once they have stopped."""


class ThemeManager:
    """Make it in the app's `__init__`, so that the first frame already has its colours."""

    def __init__(self, app: App[Any], ui: UiConfig) -> None:
        self.app = app
        self.name = ui.theme or DEFAULT
        self._ascii = ui.ascii
        self._applied = 0
        self._stop: Callable[[], None] | None = None
        self._reload: asyncio.TimerHandle | None = None
        self._fault: DagmuxError | None = None
        try:
            file = load_theme(self.name)
        except DagmuxError as error:
            file, self._fault = default_styles().file, error
        self._apply(file)

    def use(self, name: str) -> bool:
        """Switch to a theme. If its file is at fault, say so and keep the present colours."""
        try:
            file = load_theme(name)
        except DagmuxError as error:
            self._show_error(error)
            return False
        self.name = name
        if file != self.theme_styles.file:
            self._apply(file)
        return True

    def watch(self) -> None:
        """Report a theme that could not be loaded, and from now on reload the one in use when it is saved."""
        if self._fault:
            self._show_error(self._fault)
            self._fault = None
        if self._stop is None and user_folder().is_dir():
            try:
                self._stop = _on_save(asyncio.get_running_loop(), self._saved)
            except OSError as error:
                self._show_error(DagmuxError(f"Themes will not reload on save: {error}"))

    def close(self) -> None:
        if self._stop:
            self._stop()
            self._stop = None

    def _saved(self, name: str) -> None:
        if name == f"{self.name}.toml":
            if self._reload:
                self._reload.cancel()
            self._reload = asyncio.get_running_loop().call_later(
                SETTLE_SECONDS, lambda: self.app.call_later(self.use, self.name)
            )

    def _show_error(self, error: DagmuxError) -> None:
        self.app.notify(plain(str(error)), title="Theme", severity="warning", markup=False, timeout=10)

    def _apply(self, file: ThemeFile) -> None:
        app, previous = self.app, self.app.theme
        self.theme_styles = theme_styles = ThemeStyles(
            file, ascii=self._ascii, no_color=bool(os.environ.get("NO_COLOR"))
        )
        app.theme_styles = theme_styles  # type: ignore[attr-defined]
        self._applied += 1
        # Textual restyles only when the name changes, and a reloaded theme keeps its own.
        theme = _textual_theme(f"dagmux-{self._applied}", theme_styles)
        terminal = _terminal_theme(theme_styles)
        app.register_theme(theme)
        app.set_reactive(App.ansi_theme_dark, terminal)
        app.set_reactive(App.ansi_theme_light, terminal)
        # Textual's own filter for NO_COLOR still sends greys.
        replaced = (ANSIToTruecolor, Monochrome, Colourless, Ascii, Readable, TerminalColours)
        filters = textual_private.line_filters(app)
        others = [one for one in filters if not isinstance(one, replaced)]
        filters[:] = [ANSIToTruecolor(terminal, enabled=not theme_styles.uses_terminal), *others]
        if theme_styles.uses_terminal:
            filters.append(TerminalColours())
        if theme_styles.no_color:
            filters.append(Colourless(theme_styles))
        elif not theme_styles.uses_terminal:
            filters.append(Readable())
        if theme_styles.ascii:
            filters.append(Ascii())
        if self._applied == 1:
            app.set_reactive(App.theme, theme.name)
            app.stylesheet.set_variables(app.get_css_variables())
            return
        app.theme = theme.name
        app.unregister_theme(previous)
        for screen in app.screen_stack:
            for widget in screen.query("*"):
                widget.refresh()


def _on_save(loop: asyncio.AbstractEventLoop, saved: Callable[[str], None]) -> Callable[[], None]:
    """Call `saved`, on the loop, with the name of each file written in the user's folder of themes."""
    from watchdog import events
    from watchdog.observers import Observer

    class Saves(events.FileSystemEventHandler):
        def on_any_event(self, event: events.FileSystemEvent) -> None:
            if not loop.is_closed():
                name = os.path.basename(os.fsdecode(event.dest_path or event.src_path))
                loop.call_soon_threadsafe(saved, name)

    observer = Observer()
    kinds = [events.FileModifiedEvent, events.FileCreatedEvent, events.FileMovedEvent]
    observer.schedule(Saves(), str(user_folder()), event_filter=[*kinds])
    observer.start()
    return observer.stop


def _textual_theme(name: str, theme_styles: ThemeStyles) -> Theme:
    c = Colours(*map(theme_styles.colour, Colours.__struct_fields__))
    taken = ("background", "surface", "accent")
    variables = {
        meaning: theme_styles.colour(meaning) for meaning in Colours.__struct_fields__ if meaning not in taken
    }
    for colour, names in (
        (c.accent, "border scrollbar-active footer-key-foreground input-cursor-background"),
        (c.faint, "border-blurred scrollbar text-disabled"),
        (c.muted, "text-muted foreground-muted scrollbar-hover"),
        (c.text, "block-cursor-foreground block-cursor-blurred-foreground"),
        (c.selection, "block-cursor-background block-cursor-blurred-background input-selection-background"),
        (c.background, "scrollbar-background scrollbar-background-hover scrollbar-background-active"),
        (c.background, "scrollbar-corner-color input-cursor-foreground"),
    ):
        variables |= dict.fromkeys(names.split(), colour)
    if theme_styles.uses_terminal:
        variables |= {"ansi-background": c.background, "ansi-foreground": c.text}
    return Theme(
        name,
        primary=c.accent,
        secondary=c.waiting,
        accent=c.accent,
        warning=c.attention,
        error=c.failed,
        success=c.merged,
        foreground=c.text,
        background=c.background,
        surface=c.surface,
        panel=c.surface,
        dark=theme_styles.dark,
        variables=variables,
        ansi=theme_styles.uses_terminal,
    )


def _terminal_theme(theme_styles: ThemeStyles) -> TerminalTheme:
    """The sixteen colours that workers print in, chosen to be readable on this theme's background."""

    def rgb(meanings: str) -> list[tuple[int, int, int]]:
        return [Color.parse(theme_styles.colour(meaning)).rgb for meaning in meanings.split()]

    hues = "failed merged attention accent waiting running"
    black, white = ("surface", "text") if theme_styles.dark else ("text", "muted")
    background, text = rgb("background text")
    return TerminalTheme(background, text, rgb(f"{black} {hues} {white}"), rgb(f"muted {hues} {white}"))
