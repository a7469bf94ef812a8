"""The decision on a worker that needs attention: a permission, a dialog, a silence or a parked merge."""

from dagmux.run import requests
from dagmux.run.state import Decision
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES
from dagmux_tui.framework.worker_decision import INSPECTING, PICK_WINNER, WorkerDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.workers import previewed
from dagmux_tui.text.spans import Para, paragraphs

_CAUSES = {
    "permission": ("Permission", "allow", "deny"),
    "dialog": ("Dialog", "", ""),
    "idle": ("Idle", "take it as done", "message"),
    "silent": ("Silent", "keep waiting", "message"),
    "timeout": ("Time-out", "keep waiting", "message"),
    "undelivered": ("Undelivered", "keep waiting", "message"),
    "limited": ("Rate limit", "try again now", "message"),
    "parked": ("Merge parked", "try the merge again", "back to the worker"),
}
"""For each cause of attention: its heading, and what a yes and a no do."""


class AttentionPage(WorkerDecisionPage):
    ACTIONS = ActionSet(
        "A worker that needs attention",
        (
            YES.reworded(help="Allow it, keep waiting, or try again, as the footer says"),
            NO.reworded(help="Deny it or send the worker a message, as the footer says"),
            *(
                PICK_WINNER,
                task_actions.TYPE.reworded(),
                actions.ATTACH,
                task_actions.STOP.reworded(),
                NEXT,
                task_actions.SHELL,
            ),
            *(*INSPECTING, task_actions.SKIP, LATER),
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self.KIND, self._yes, self._no = _CAUSES.get(decision.cause, ("Attention", "yes", "message"))

    def message(self) -> list[Para]:
        return [*super().message(), *paragraphs(self._only_in_pane(), "attention")]

    def relabel(self, action: Action) -> Action:
        label = {"accept": self._yes, "reject": self._no}.get(action.name)
        return action.reworded(label) if label else super().relabel(action)

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        title = f"Message to {id}" if self._no == "message" else f"{self._no.capitalize()}: {id}"
        optional = self.decision.cause == "permission"
        hint = "The worker reads this. It may stay empty." if optional else "The worker reads this."
        await self.ask_to_settle(title, lambda text: requests.Reject(id, text, rev), hint, optional=optional)

    def _only_in_pane(self) -> str:
        worker, cause = previewed(self.run, self.task_in_view()), self.decision.cause
        if cause == "dialog" or (cause == "permission" and not (worker and worker.permission)):
            type, attach = self.key(task_actions.TYPE), self.key(actions.ATTACH)
            return f"Answer this in the pane: {type} types into it, and {attach} attaches."
        return ""
