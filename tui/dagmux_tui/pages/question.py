"""The decision on a worker's question."""

from textual import events

from dagmux.run import requests
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES
from dagmux_tui.framework.worker_decision import INSPECTING, WorkerDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.text.spans import Para, line, markdown
from dagmux_tui.widgets.field import Field
from dagmux_tui.widgets.text_views import rich_text

_ANSWER = Action("answer", "a", "answer", "Answer in your own words", footer=True)


class QuestionPage(WorkerDecisionPage):
    KIND = "Question"
    ACTIONS = ActionSet(
        "A worker's question",
        (
            _ANSWER,
            YES.reworded("say yes", help="Answer with a plain approval"),
            NO.reworded("say no", help="Answer no, with a reason"),
            *(actions.ATTACH, NEXT, task_actions.SHELL, *INSPECTING, task_actions.STOP, LATER),
        ),
    )

    def message(self) -> list[Para]:
        self.text_view.border_subtitle = rich_text(
            self, line((self.key(_ANSWER), "bold accent"), (" to answer", "muted"))
        )
        return markdown(self.decision.detail or self.decision.summary)

    async def take_key(self, event: events.Key) -> bool:
        """A letter that means nothing else begins the answer, so that a `y` later in it approves nothing."""
        if await super().take_key(event):
            return True
        if event.is_printable and event.character:
            await self.perform("answer")
            if isinstance(field := self.app.focused, Field):
                field.type(event.character)
        return True

    async def action_answer(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        await self.ask_to_settle(f"Answer {id}", lambda text: requests.Answer(id, text, rev))
