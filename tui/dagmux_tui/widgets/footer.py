"""The row of keys at the foot of every screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from dagmux_tui.actions import Action
from dagmux_tui.look import look_of
from dagmux_tui.prose import Line, line, width
from dagmux_tui.widgets.sheets import Row, paint

if TYPE_CHECKING:
    from dagmux_tui.page import Page

_ALWAYS = ("back", "help", "quit")
"""The ways out stand at the right, and are the last to give way."""


class Footer(Widget):
    _actions: Sequence[Action] = ()

    def offer(self, actions: Sequence[Action]) -> None:
        """Show as many of `actions` as fit, from the first on."""
        if actions != self._actions:
            self._actions = actions
            self.refresh()

    def render_line(self, y: int) -> Strip:
        left, right = (tuple(span for _, hint in side for span in hint) for side in self._sides())
        return paint(look_of(self), Row(left, right), self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        left, right = self._sides()
        for side, x in ((left, 0), (right, self.size.width - sum(width(hint) for _, hint in right))):
            for action, hint in side:
                if x <= event.x < x + width(hint):
                    self.app.call_later(cast("Page", self.screen).perform, action.name)
                x += width(hint)

    def _sides(self) -> tuple[list[tuple[Action, Line]], list[tuple[Action, Line]]]:
        keymap = cast("Page", self.screen).cockpit.keys
        hints = [
            (action, line(" ", (keys[0], "bold accent"), (f" {action.label} ", "muted")))
            for action in self._actions
            if (keys := keymap.shown(action))
        ]
        right = [hint for hint in hints if hint[0].name in _ALWAYS]
        if any(action.name == "back" for action, _ in right):
            right = [hint for hint in right if hint[0].name != "quit"]
        room, left = self.size.width - 1 - sum(width(hint) for _, hint in right), []
        for action, hint in hints:
            if action.name not in _ALWAYS and (room := room - width(hint)) >= 0:
                left.append((action, hint))
        return left, right
