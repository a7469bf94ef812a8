"""Typing straight into the previewed pane. The screen beneath stays in view."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor

from textual import events

from dagmux.base.text import plain
from dagmux.client.keyboard import Input, Key, Pasted, Typed
from dagmux.errors import DagmuxError
from dagmux_tui.framework.page import Page
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.workers import previewed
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


class TypeInPanePage(RunPage):
    DEFAULT_CLASSES = "dialog -low"
    ACTIONS = ActionSet(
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

    def __init__(self, live: LiveRun, task: str, view: PaneView) -> None:
        super().__init__(live)
        worker = previewed(self.run, task)
        assert worker is not None
        self._subject, self._view = task, view
        self._frame = next(node for node in view.ancestors_with_self if node.has_class("panel"))
        self._beneath = next(node for node in view.ancestors if isinstance(node, Page))
        self._keyboard = self.handle.keyboard(self.run, worker)
        self._executor = ThreadPoolExecutor(1, "typing")
        self._gathered: deque[Input] = deque()

    def on_mount(self) -> None:
        self._frame.add_class("-typing")
        self._beneath.has_keyboard = False
        self._beneath.redraw()

    def on_unmount(self) -> None:
        self._frame.remove_class("-typing")
        self._executor.shutdown(wait=False)
        self._beneath.has_keyboard = True
        if self._beneath.is_attached:
            self._beneath.redraw()

    def relabel(self, action: Action) -> Action:
        return action.reworded(f"stop typing · every other key goes to {self._subject}")

    async def take_key(self, event: events.Key) -> bool:
        if not await super().take_key(event):
            if name := tmux_key(event.key):
                self._send(Key(name))
            elif event.is_printable and event.character:
                self._send(Typed(event.character))
        return True

    def take_paste(self, text: str) -> bool:
        if text := plain(text.replace("\r\n", "\n").replace("\r", "\n")):
            self._send(Pasted(text))
        return True

    def action_stop_typing(self) -> None:
        self.cockpit.close(self)

    def _send(self, piece: Input) -> None:
        """Send input off the UI thread. What gathers while one call is under way goes in the next."""
        cockpit, gathered = self.cockpit, self._gathered
        gathered.append(piece)

        def send() -> None:
            if not gathered:
                return
            try:
                self._keyboard.send([gathered.popleft() for _ in range(len(gathered))])
                cockpit.call_later(self._view.poke)
            except (DagmuxError, OSError) as error:
                gathered.clear()
                cockpit.call_later(cockpit.toast, str(error), "error")
                cockpit.call_later(cockpit.close, self)

        self._executor.submit(send)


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
