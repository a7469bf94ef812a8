"""The diff of any task, whatever its state."""

from textual.app import ComposeResult

from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.changes import COMMENT, OPENING, READING, SINCE, ChangesPage, details_of
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.spans import fitted, width
from dagmux_tui.widgets.text_views import FixedRows, Row


class DiffPage(ChangesPage):
    """Any task's change, whatever its state."""

    ACTIONS = ActionSet(
        "A task's diff",
        (
            COMMENT,
            task_actions.MESSAGE.reworded("send to worker", "Send the worker a message, with your comments"),
            SINCE,
            *READING,
            *OPENING,
            actions.ATTACH,
            actions.BACK,
        ),
    )

    def __init__(self, live: LiveRun, task: str) -> None:
        super().__init__(live)
        self._subject, self._heading = task, FixedRows()

    @property
    def subject(self) -> str:
        return self._subject

    def body(self) -> ComposeResult:
        yield self._heading
        yield from self.changes()

    def on_mount(self) -> None:
        self.load_task()

    def show(self, status: Status) -> None:
        facts = fitted(wording.status_facts(status, self.subject), self.heading_width // 3, least=1)
        name = wording.named(status, self.subject, self.heading_width - width(facts) - 4)
        self._heading.show([Row(name, facts)])
        self.show_changes(
            details_of(status, self.subject),
            wording.checks(status.run.progress[self.subject].checks, crop=True),
        )

    async def action_message(self) -> None:
        task, draft = self.subject, f"message {self.subject}"
        await self.ask_with_comments(
            f"Message to {task}", draft, lambda text: self.send(requests.Send(task, text), draft)
        )
