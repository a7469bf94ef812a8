"""The command palette, which finds an action of the page beneath it by name."""

from dagmux_tui.framework.dialogs import Picker
from dagmux_tui.framework.page import Page
from dagmux_tui.keys.actions import SCROLLING
from dagmux_tui.text.spans import line
from dagmux_tui.widgets.text_views import Row

_MOVES = {action.name for action in SCROLLING} | {"left", "right", "palette"}


class CommandPalette(Picker):
    def __init__(self, page: Page) -> None:
        actions = [action for action in page.ACTIONS.all if action.name not in _MOVES]
        rows = [
            Row(
                line((f" {action.help}", "muted" if page.why_unavailable(action.name) else "text")),
                line((f"{' '.join(page.keymap.shown(action)[:1])} ", "bold accent")),
                action.name,
            )
            for action in sorted(actions, key=lambda action: bool(page.why_unavailable(action.name)))
        ]
        super().__init__("Commands", rows, page.perform)
