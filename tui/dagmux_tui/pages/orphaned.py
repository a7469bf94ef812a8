"""The decision on a task that was built on work which is gone."""

from dagmux.run import requests
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES
from dagmux_tui.framework.worker_decision import INSPECTING, WorkerDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet


class OrphanedPage(WorkerDecisionPage):
    KIND = "Orphaned"
    ACTIONS = ActionSet(
        "An orphaned task",
        (
            YES.reworded("move it", "Move its own change onto the integration branch"),
            NO.reworded("start afresh", "Start it afresh, with all that is built on it"),
            task_actions.SKIP.reworded(),
            *(actions.ATTACH, NEXT, task_actions.SHELL, *INSPECTING, LATER),
        ),
    )

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        hint = "Anything that its new worker should know?"
        await self.ask_to_settle(
            f"Start {id} afresh", lambda text: requests.Reject(id, text, rev), hint, optional=True
        )
