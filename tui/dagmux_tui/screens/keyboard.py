"""Typing straight into the previewed pane. The screen beneath stays in view."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from textual import events

from dagmux.base.text import plain
from dagmux.errors import DagmuxError, Refused
from dagmux.tmux.server import Server, literal
from dagmux_tui.actions import Action, Context
from dagmux_tui.page import Page
from dagmux_tui.widgets.inspector import previewed
from dagmux_tui.widgets.pane import PaneView

_NAMES = {
    "backspace": "BSpace",
    "delete": "DC",
    "insert": "IC",
    "pageup": "PPage",
    "pagedown": "NPage",
    "at": "@",
    "underscore": "_",
    "backslash": "\\",
}
_MODIFIERS = {"ctrl": "C-", "alt": "M-", "shift": "S-"}
_SAME = {"enter", "escape", "tab", "space", "up", "down", "left", "right", "home", "end"}


class KeyboardScreen(Page):
    DEFAULT_CLASSES = "dialog -low"
    ACTIONS = Context(
        "Typing into a pane",
        (
            Action(
                "stop_typing",
                "ctrl+q ctrl+]",
                "stop typing",
                "Stop; every other key goes to the pane",
                footer=True,
            ),
        ),
        common=False,
    )

    def __init__(self, task: str, view: PaneView) -> None:
        super().__init__()
        worker = previewed(self.run, task)
        assert worker is not None
        self._subject, self._tag, self._view = task, worker.id, view
        self._frame = next(node for node in view.ancestors_with_self if node.has_class("panel"))
        self._server, self._session = Server(self.run.socket), self.run.session
        self._pane = ""
        self._in_turn = ThreadPoolExecutor(1, "typing")

    def on_mount(self) -> None:
        self._frame.add_class("-typing")

    def on_unmount(self) -> None:
        self._frame.remove_class("-typing")
        self._in_turn.shutdown(wait=False)

    def worded(self, action: Action) -> Action:
        return action.saying(f"stop · every other key goes to {self._subject}")

    async def take_key(self, event: events.Key) -> bool:
        if not await super().take_key(event):
            if name := tmux_key(event.key):
                self._send(self._press, name)
            elif event.is_printable and event.character:
                # By its code, since tmux takes a lone semicolon for the start of another command.
                words = ("-H", "3b") if event.character == ";" else ("-l", "--", event.character)
                self._send(self._press, *words)
        return True

    def take_paste(self, text: str) -> bool:
        if text := plain(text.replace("\r\n", "\n").replace("\r", "\n")):
            self._send(self._paste, text)
        return True

    def action_stop_typing(self) -> None:
        self.cockpit.close(self)

    def _send(self, how: Callable[..., None], *what: str) -> None:
        """Do it off the UI thread, after all that was typed before."""
        cockpit = self.cockpit

        def send() -> None:
            try:
                how(*what)
                cockpit.call_later(self._view.poke)
            except DagmuxError as error:
                cockpit.call_later(cockpit.say, str(error), "error")
                cockpit.call_later(cockpit.close, self)

        self._in_turn.submit(send)

    def _press(self, *keys: str) -> None:
        self._server.cmd("send-keys", "-t", self._found_pane(), *keys)

    def _paste(self, text: str) -> None:
        buffer = ("-b", f"dagmux-typed-{os.getpid()}")
        # Through a file, since tmux takes commands of 16 KB at most.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            paste = ("paste-buffer", "-p", "-d", *buffer, "-t", self._found_pane())
            self._server.cmd("load-buffer", *buffer, literal(file.name), ";", *paste)

    def _found_pane(self) -> str:
        # By its tag: a stored id may be someone else's pane once the server has been started again.
        if not self._pane:
            pane = self._server.panes(self._session).get(self._tag)
            if pane is None:
                raise Refused(f"`{self._subject}` has no window now.")
            self._pane = pane.id
        return self._pane


def tmux_key(key: str) -> str:
    """tmux's name for a key that is not plain text; empty for any other."""
    *modifiers, bare = key.split("+")
    if key == "shift+tab":
        return "BTab"
    function = bare[:1] == "f" and bare[1:].isdigit()
    name = _NAMES.get(bare) or (bare.title() if bare in _SAME or function else bare if len(bare) == 1 else "")
    if not name or (len(name) == 1 and set(modifiers) <= {"shift"}):
        return ""
    return "".join(_MODIFIERS.get(modifier, "") for modifier in modifiers) + name
