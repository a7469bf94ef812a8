"""Every use of Textual's private API. `tests/widgets/test_textual_private.py` fails when one goes."""

from contextlib import AbstractContextManager
from typing import Any

from textual.app import App
from textual.filter import LineFilter
from textual.keys import _character_to_key
from textual.message_pump import MessagePump
from textual.screen import Screen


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

    def _compositor_refresh(self) -> None:
        if is_batching(self.app):
            self.refresh()
        else:
            super()._compositor_refresh()
