"""The small screens that lie over another: a text to type, a question before harm, a list to pick from."""

from collections.abc import Callable, Sequence
from inspect import isawaitable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from dagmux_tui.framework.page import Page
from dagmux_tui.keys.actions import CHOOSE, Action, ActionSet
from dagmux_tui.text.spans import Para, clean, line
from dagmux_tui.widgets.field import Field
from dagmux_tui.widgets.text_views import Row, RowList, TextView, rich_text

CANCEL = Action(
    "cancel", "escape ctrl+c", "cancel", "Close this and change nothing", footer=True, typing=True
)
NEWLINE = Action("newline", "ctrl+j", "new line", "Start a new line", footer=True, typing=True)
ACCEPT = Action("accept", "y", "yes", "Say yes", footer=True)
REJECT = Action("reject", "n", "no", "Say no", footer=True)

Choice = tuple[str, Callable[[], object]]
"""The words for an answer, and what it does."""


class Dialog(Page):
    DEFAULT_CLASSES = "dialog"

    def box(self, title: str, classes: str = "") -> Vertical:
        box = Vertical(classes=f"box {classes}")
        box.border_title = rich_text(
            self, line((title, "bold failed" if "-danger" in classes else "bold accent"))
        )
        return box

    def regain_focus(self) -> None:
        if not self.focused:
            self.set_focus(next(iter(self.query(Field)), None))

    def action_cancel(self) -> None:
        self.cockpit.close(self)

    def action_newline(self) -> None:
        if isinstance(self.focused, Field):
            self.focused.type("\n")

    async def conclude(self, then: Callable[[], object]) -> None:
        """Close, and do what the dialog was for before the next key is taken."""
        self.cockpit.close(self)
        if isawaitable(done := then()):
            await done


class Prompt(Dialog):
    """Asks for text. What is typed stays in `drafts[draft]` until whoever asked removes it."""

    ACTIONS = ActionSet(
        "Typing a text", (CHOOSE.reworded("send", "Send the text"), NEWLINE, CANCEL), common=False
    )

    def __init__(
        self,
        title: str,
        then: Callable[[str], object],
        *,
        text: str = "",
        hint: str = "",
        draft: str = "",
        optional: bool = False,
        verb: str = "send",
        single: bool = False,
        changed: Callable[[str], object] | None = None,
        cancelled: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(classes="dialog -low")
        self._title, self._then, self._draft, self._optional, self._verb = title, then, draft, optional, verb
        self._changed, self._cancelled, self._single = changed, cancelled, single or bool(changed)
        self._field = Field(self.cockpit.drafts.get(draft, text), hint=hint)

    def body(self) -> ComposeResult:
        with self.box(self._title):
            yield self._field

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def on_text_area_changed(self, _: TextArea.Changed) -> None:
        if self._changed and self.ready:
            self._changed(self._field.text)

    def relabel(self, action: Action) -> Action:
        return action.reworded(self._verb) if action.name == "choose" else action

    def why_unavailable(self, action: str) -> str:
        return "This takes one line." if action == "newline" and self._single else ""

    async def action_choose(self) -> None:
        text = self._keep().strip()
        if text or self._optional:
            await self.conclude(lambda: self._then(text))
        else:
            self.cockpit.toast("Type something first.", "warning")

    def action_cancel(self) -> None:
        self._keep()
        super().action_cancel()
        if self._cancelled:
            self._cancelled()

    def _keep(self) -> str:
        if self._draft:
            self.cockpit.drafts[self._draft] = self._field.text
        return self._field.text


class Confirm(Dialog):
    """Says what an action will do, and asks. `other` offers a second way to say yes."""

    ACTIONS = ActionSet(
        "Confirming",
        (
            ACCEPT.reworded(help="Do it"),
            Action(
                "accept_all",
                "a",
                "all",
                "Do it in the other way that the question offers",
                footer=True,
            ),
            REJECT.reworded(help="Do not"),
            CANCEL,
        ),
        common=False,
    )

    def __init__(
        self,
        title: str,
        paras: Sequence[Para],
        verb: str,
        then: Callable[[], object],
        other: Choice | None = None,
    ) -> None:
        super().__init__()
        self._title, self._paras, self._verb, self._then, self._other = title, paras, verb, then, other

    def body(self) -> ComposeResult:
        with self.box(self._title, "-danger"):
            yield TextView()

    def on_mount(self) -> None:
        choices = [
            line((f"{key}  ", "bold accent"), self.relabel(action).label)
            for action in self.ACTIONS.actions[:3]
            if not self.why_unavailable(action.name)
            for key in self.keymap.shown(action)[:1]
        ]
        self.query_one(TextView).show([*self._paras, Para(), *map(Para, choices)])

    def relabel(self, action: Action) -> Action:
        labels = {"accept": self._verb, "accept_all": self._other[0] if self._other else ""}
        return action.reworded(labels.get(action.name, ""))

    def why_unavailable(self, action: str) -> str:
        return "This question has only a yes and a no." if action == "accept_all" and not self._other else ""

    async def action_accept(self) -> None:
        await self.conclude(self._then)

    async def action_accept_all(self) -> None:
        assert self._other is not None
        await self.conclude(self._other[1])

    def action_reject(self) -> None:
        self.action_cancel()


class Picker(Dialog):
    """Rows to choose from, narrowed by what is typed. Rows whose key starts with it come first."""

    ACTIONS = ActionSet(
        "Picking from a list",
        (
            CHOOSE,
            Action("next_match", "down tab ctrl+n", "next", "Move down", footer=True, typing=True),
            Action("previous_match", "up shift+tab ctrl+p", "previous", "Move up", typing=True),
            CANCEL,
        ),
        common=False,
    )

    def __init__(self, title: str, rows: Sequence[Row], then: Callable[[str], object]) -> None:
        super().__init__()
        self._title, self._all, self._then = title, rows, then
        self._field, self._rows = Field(hint="Type to narrow the list"), RowList()
        self._sought: list[str] | None = None

    def body(self) -> ComposeResult:
        with self.box(self._title):
            yield from (self._field, self._rows)

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self._narrow()

    def on_text_area_changed(self, _: TextArea.Changed) -> None:
        self._narrow()

    async def on_row_list_clicked(self, _: RowList.Clicked) -> None:
        self.app.call_later(self.perform, "choose")

    def action_next_match(self) -> None:
        self._narrow().move("down")

    def action_previous_match(self) -> None:
        self._narrow().move("up")

    async def action_choose(self) -> None:
        if key := self._narrow().cursor:
            await self.conclude(lambda: self._then(key))

    def _narrow(self) -> RowList:
        sought = self._field.text.lower().split()
        if sought != self._sought:
            self._sought = sought
            found = [row for row in self._all if all(word in _searched(row) for word in sought)]
            found.sort(key=lambda row: not (row.key or "").startswith("_".join(sought)))
            self._rows.select(None)
            self._rows.show(found or [Row(line((" Nothing matches.", "muted")))])
        return self._rows


def _searched(row: Row) -> str:
    return clean(f"{row.key} {''.join(text for text, _ in row.left)}").lower()
