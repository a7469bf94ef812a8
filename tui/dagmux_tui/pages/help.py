"""`?` and the command palette. Both read the registry."""

from itertools import accumulate, zip_longest

from textual import events
from textual.app import ComposeResult

from dagmux_tui.framework.dialogs import Dialog
from dagmux_tui.framework.page import Page
from dagmux_tui.keys.actions import BACK, EVERYWHERE, SCROLLING, Action, ActionSet
from dagmux_tui.text.clipping import fit
from dagmux_tui.text.marks import LEGEND
from dagmux_tui.text.spans import Line, Para, line, width
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import TextView

_COLUMN = 73


class HelpPage(Dialog):
    ACTIONS = ActionSet("The list of keys", (SCROLLING[0].reworded("scroll"), *SCROLLING[1:], BACK))

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page

    def body(self) -> ComposeResult:
        with self.box(f"Keys: {self._page.ACTIONS.title}") as box:
            box.border_subtitle = "Only the bold keys work now; the others say why not"
            yield TextView()

    def on_resize(self) -> None:
        action_set = self._page.ACTIONS
        topics = action_set.by_topic() | {
            "Everywhere": [a for a in action_set.all if a in EVERYWHERE.actions]
        }
        blocks = [
            [_heading(topic), *map(self._entry, actions), ()][not topic :]
            for topic, actions in topics.items()
        ]
        marks = [line((f" {glyph} ", meaning), fit(words, 20)) for (glyph, meaning), words in LEGEND]
        blocks.append([_heading("Marks"), *(sum(marks[at : at + 3], ()) for at in range(0, len(marks), 3))])
        rows = [row for block in blocks for row in block]
        two = self.size.width >= 2 * _COLUMN + 6 and len(rows) > self.size.height * 0.8
        if two:
            ends = accumulate(map(len, blocks))
            half = min(ends, key=lambda end: abs(2 * end - len(rows)))
            pairs = zip_longest(rows[:half], rows[half:], fillvalue=())
            rows = [(*left, *line(" " * (_COLUMN - width(left))), *right) for left, right in pairs]
        self.query_one(".box").set_class(two, "-wide")
        self.query_one(TextView).show([Para(row) for row in rows])

    def relabel(self, action: Action) -> Action:
        return action.reworded(footer=action.name != "help")

    async def take_key(self, event: events.Key) -> bool:
        """A key that the list names, and does not need for itself, closes it and acts."""
        if not await super().take_key(event) and self._page.keymap.find(event.key):
            self.action_back()
            await self._page.take_key(event)
        return True

    def move(self, direction: Direction) -> None:
        self.query_one(TextView).move(direction)

    async def action_help(self) -> None:
        self.action_back()

    async def action_palette(self) -> None:
        self.action_back()
        await self._page.action_palette()

    def _entry(self, action: Action) -> Line:
        keys, dim = " ".join(self._page.keymap.shown(action)), self._page.why_unavailable(action.name)
        return line(
            (f"{keys:>9}  ", "muted" if dim else "bold accent"), (action.help, "muted" if dim else "text")
        )


def _heading(title: str) -> Line:
    return line((title, "bold attention"))
