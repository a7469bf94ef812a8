"""`?` and the command palette. Both read the registry."""

from textual.app import ComposeResult

from dagmux_tui.actions import BACK, EVERYWHERE, SCROLLING, Action, Context
from dagmux_tui.look import LEGEND
from dagmux_tui.page import Page
from dagmux_tui.prose import Para, line, section
from dagmux_tui.screens.dialogs import Dialog, Picker
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.sheets import Row, Sheet

_MOVES = {action.name for action in SCROLLING} | {"left", "right", "palette"}


class HelpScreen(Dialog):
    ACTIONS = Context("This list of keys", (SCROLLING[0].saying("scroll"), *SCROLLING[1:], BACK))

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page

    def body(self) -> ComposeResult:
        with self.box(f"Keys: {self._page.ACTIONS.title}", "-wide"):
            yield Sheet()

    def on_mount(self) -> None:
        context = self._page.ACTIONS
        common = [action for action in context.all if action in EVERYWHERE.actions]
        legend = [Para(line(words), line((f"{glyph:>13}  ", meaning))) for (glyph, meaning), words in LEGEND]
        self.query_one(Sheet).show(
            [
                *map(self._entry, context.actions),
                Para(),
                *section("Everywhere", [*map(self._entry, common)]),
                *section("Marks", legend),
            ]
        )

    def move(self, direction: Direction) -> None:
        self.query_one(Sheet).move(direction)

    async def action_help(self) -> None:
        self.action_back()

    async def action_palette(self) -> None:
        self.action_back()
        await self._page.action_palette()

    def _entry(self, action: Action) -> Para:
        keys, why = " ".join(self.cockpit.keys.shown(action)), self._page.why_not(action.name)
        text = line((action.help, "muted" if why else "text"), (f"  {why}" if why else "", "faint"))
        return Para(text, line((f"{keys:>13}  ", "muted" if why else "bold accent")))


class Palette(Picker):
    def __init__(self, page: Page) -> None:
        actions = [action for action in page.ACTIONS.all if action.name not in _MOVES]
        rows = [
            Row(
                line((f" {action.help}", "faint" if page.why_not(action.name) else "text")),
                line((f"{' '.join(page.cockpit.keys.shown(action)[:1])} ", "bold accent")),
                action.name,
            )
            for action in sorted(actions, key=lambda action: bool(page.why_not(action.name)))
        ]
        super().__init__("Commands", rows, page.perform)
