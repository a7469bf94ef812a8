"""The commands that agents may run unasked, as `dagmux permissions` lists them."""

from collections import Counter

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import one_line
from dagmux.run import requests
from dagmux.run.query import permissions
from dagmux.run.query.status import Status
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.spans import DOT, line
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import FixedRows, Row, RowList


class PermissionsPage(RunPage):
    ACTIONS = ActionSet(
        "Allowed commands",
        (
            Action("revoke", "x", "revoke", "Ask again for this, for the rest of the run", footer=True),
            actions.BACK,
            *actions.SCROLLING,
        ),
    )

    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._heading, self._rows = FixedRows(), RowList(classes="panel")
        self._uses: Counter[permissions.Allowed] = Counter()
        self._rules: dict[str, permissions.Allowed] = {}

    def body(self) -> ComposeResult:
        yield from (self._heading, self._rows)

    def on_mount(self) -> None:
        self.fetch(lambda: permissions.uses(self.handle.events()), self._take)

    def show(self, status: Status) -> None:
        self._heading.show([Row(line(("Allowed unasked", "bold accent"), DOT, (self.run.name, "bold text")))])
        self._rules = {f"{one.by} {one.rule}": one for one in permissions.listed(self.run)}
        rows = [
            Row(
                line(f" {one_line(one.rule, 400)}"),
                line((f"{counted(self._uses[one], 'use')}  {permissions.SOURCES[one.by]:>17} ", "muted")),
                key,
            )
            for key, one in self._rules.items()
        ]
        self._rows.show(rows or [Row(line((" No command is allowed unasked.", "muted")))])

    def move(self, direction: Direction) -> None:
        self._rows.move(direction)

    def why_unavailable(self, action: str) -> str:
        if action == "revoke" and self._rows.cursor not in self._rules:
            return "There is nothing to revoke."
        return super().why_unavailable(action)

    def action_revoke(self) -> None:
        self.sender.send(requests.Revoke(self._rules[self._rows.cursor or ""].rule))

    def _take(self, uses: Counter[permissions.Allowed]) -> None:
        self._uses = uses
        self.redraw()
