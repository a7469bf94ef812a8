"""The row of keys at the foot of every page."""

from collections.abc import Callable, Sequence

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from dagmux_tui.keys.actions import Action
from dagmux_tui.keys.keymap import Keymap
from dagmux_tui.text.spans import Line, line, width
from dagmux_tui.theme.styles import theme_styles_of
from dagmux_tui.widgets.text_views import Row, paint

_ALWAYS = ("back", "help", "quit")
"""The ways out stand at the right, and are the last to give way."""


class Footer(Widget):
    def __init__(self, keymap: Keymap, perform: Callable[[str], object]) -> None:
        """`perform` is called with the name of an action that is clicked."""
        super().__init__()
        self._keymap, self._perform = keymap, perform
        self._actions: Sequence[Action] = ()

    def offer(self, actions: Sequence[Action]) -> None:
        """Show as many of `actions` as fit, from the first on."""
        if actions != self._actions:
            self._actions = actions
            self.refresh()

    def render_line(self, y: int) -> Strip:
        left, right = (tuple(span for _, hint in side for span in hint) for side in self._sides())
        return paint(theme_styles_of(self), Row(left, right), self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        left, right = self._sides()
        for side, x in ((left, 0), (right, self.size.width - sum(width(hint) for _, hint in right))):
            for action, hint in side:
                if x <= event.x < x + width(hint):
                    self.app.call_later(self._perform, action.name)
                x += width(hint)

    def _sides(self) -> tuple[list[tuple[Action, Line]], list[tuple[Action, Line]]]:
        hints = [
            (action, line(" ", (keys[0], "bold accent"), (f" {action.label} ", "muted")))
            for action in self._actions
            if (keys := self._keymap.shown(action))
        ]
        right = [hint for hint in hints if hint[0].name in _ALWAYS]
        if any(action.name == "back" for action, _ in right):
            right = [hint for hint in right if hint[0].name != "quit"]
        room, left = self.size.width - 1 - sum(width(hint) for _, hint in right), []
        for action, hint in hints:
            if action.name not in _ALWAYS and (room := room - width(hint)) >= 0:
                left.append((action, hint))
        return left, right
