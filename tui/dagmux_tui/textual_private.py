"""Every use of Textual's private API. `tests/widgets/test_textual_private.py` fails when one goes."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from textual._styles_cache import StylesCache
from textual.app import App
from textual.cache import LRUCache
from textual.css.styles import StylesBase
from textual.filter import LineFilter
from textual.geometry import Region, Size
from textual.keys import _character_to_key
from textual.message_pump import MessagePump
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

FRAME_SECONDS = 0.004
"""The longest that a change waits for its frame. Textual's 17 ms would be paid for each frame of a key."""


def character_key(character: str) -> str:
    """Textual's name for the key that types a character, such as `question_mark`."""
    return _character_to_key(character)


def has_toasts(app: App[Any]) -> bool:
    return bool(app._notifications)


def is_batching(app: App[Any]) -> bool:
    """Whether the app is inside `batch_update`, where nothing is painted."""
    return app._batch_count > 0


def line_filters(app: App[Any]) -> list[LineFilter]:
    """The app's own list of the filters that each painted line passes through. It may be changed."""
    return app._filters


def write_to_terminal(app: App[Any], escapes: str) -> None:
    """Write escapes that Textual has no call for, such as the one for the terminal's title."""
    if app._driver:
        app._driver.write(escapes)


def acting_as(node: MessagePump) -> AbstractContextManager[None]:
    """Make `node` the active message pump, so that the timers and callbacks started inside end with it."""
    return node._context()


class QuietCrashApp(App[None], inherit_bindings=False):
    """An app that prints no traceback. Textual's shows every frame's locals, where API keys may be."""

    def crashed(self, error: BaseException | None) -> None:
        """Called with the exception that is about to end the app."""

    def _fatal_error(self) -> None:
        self.crashed(self._exception)
        self._close_messages_no_wait()


class BatchAwareScreen(Screen[Any]):
    """A screen that does not paint during a batch, where Textual would paint it all and discard that."""

    @cached_property
    def _update_timer(self) -> Timer:
        return self.set_interval(FRAME_SECONDS, self._on_timer_update, name="screen_update", pause=True)

    def _compositor_refresh(self) -> None:
        if is_batching(self.app):
            self.refresh()
        else:
            super()._compositor_refresh()


class _FramedRows(StylesCache):
    """Keeps finished rows by what they show, where Textual keeps them by their place.

    A row that has only moved then keeps its border, its filtered colours and its escapes.
    """

    def __init__(self) -> None:
        super().__init__()
        self._finished: LRUCache[object, Strip] = LRUCache(1)
        self._frame: object = None
        self._content_rows, self._top = range(0), 0

    def render_widget(self, widget: Widget, crop: Region) -> list[Strip]:
        styles, size = widget.styles, widget.size
        effects = (styles.tint, styles.text_opacity, styles.hatch, widget.opacity, widget.app.ansi_theme)
        frame = (size, styles.border, styles.outline, styles.padding, widget.background_colors, effects)
        if frame != self._frame:
            self._frame, self._finished = frame, LRUCache(2 * size.height + 1)
            # An outline is drawn over the first and the last row of the content.
            self._content_rows = range(0) if styles.outline else range(size.height)
            self._top = styles.gutter.top
        return super().render_widget(widget, crop)

    def render_line(self, styles: StylesBase, y: int, *rest: Any) -> Strip:
        if y - self._top not in self._content_rows:
            return super().render_line(styles, y, *rest)
        size, content_size, padding, behind, background, render_content, *titles_and_effects = rest
        content = render_content(y - self._top)
        if (finished := self._finished.get(key := tuple(content))) is None:
            finished = self._finished[key] = super().render_line(
                styles,
                y,
                size,
                content_size,
                padding,
                behind,
                background,
                lambda _: content,
                *titles_and_effects,
            )
        return finished


class ThriftyScrollView(ScrollView, inherit_bindings=False):
    """A view that finishes each row once, and whose scroll bar is not painted anew after every layout."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._styles_cache = _FramedRows()
        self._bars_for: object = None

    def _scroll_update(self, virtual_size: Size) -> None:
        sizes = (virtual_size, self.container_size, self.styles.overflow_x, self.styles.overflow_y)
        if sizes != self._bars_for:
            self._bars_for = sizes
            super()._scroll_update(virtual_size)
