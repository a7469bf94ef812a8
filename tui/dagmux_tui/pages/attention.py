"""The decision on a worker that needs attention: a permission, a dialog, a silence or a stuck merge."""

from dagmux.base.text import listing
from dagmux.run import causes, requests
from dagmux.run.state import Decision
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES
from dagmux_tui.framework.worker_decision import INSPECTING, PICK_WINNER, WorkerDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.workers import previewed
from dagmux_tui.text.spans import Para, paragraphs

_CAUSES: dict[type, tuple[str, str, str]] = {
    causes.Permission: ("Permission", "allow", "deny"),
    causes.Dialog: ("Dialog", "", ""),
    causes.Idle: ("Idle", "take it as done", "message"),
    causes.Silent: ("Silent", "keep waiting", "message"),
    causes.Timeout: ("Time-out", "keep waiting", "message"),
    causes.Unknown: ("State unknown", "keep waiting", "message"),
    causes.Undelivered: ("Undelivered", "keep waiting", "message"),
    causes.Limited: ("Rate limit", "try again now", "message"),
    causes.Unreachable: ("Host unreachable", "start it elsewhere", "keep waiting"),
    causes.Queued: ("Still queued", "ask anew", "keep waiting"),
    causes.Kept: ("Work not saved", "try again", "leave it"),
    causes.Parked: ("Cannot merge", "try the merge again", "back to the worker"),
}
"""For each cause of attention: its heading, and what a yes and a no do."""


class AttentionPage(WorkerDecisionPage):
    ACTIONS = ActionSet(
        "A worker that needs attention",
        (
            YES.reworded(help="Allow it, keep waiting, or try again, as the footer says"),
            Action("always", "Y", "always", "Allow this command for the rest of the run", footer=True),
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
        self.KIND, self._yes, self._no = _CAUSES.get(type(decision.why), ("Attention", "yes", "message"))

    def message(self) -> list[Para]:
        why = self.run.decisions.get(self.decision.id, self.decision).why
        others = listing(why.others, 10) if isinstance(why, causes.Permission) else ""
        shared = f"Your answer also goes to {others}, which asked the same." if others else ""
        return [*super().message(), *paragraphs(shared or self._only_in_pane(), "attention")]

    def request_for(self, action: str) -> requests.AnyRequest | None:
        if action == "always":
            return requests.Approve(self.decision.id, rev=self.decision.rev, always=True)
        return super().request_for(action)

    def action_always(self) -> None:
        self.settle(requests.Approve(self.decision.id, rev=self.decision.rev, always=True))

    def why_unavailable(self, action: str) -> str:
        refusal = super().why_unavailable(action)
        if refusal and action in ("accept", "reject") and not self.staleness():
            return self._only_in_pane() or refusal  # That sentence names the keys, which the engine cannot.
        return refusal

    def relabel(self, action: Action) -> Action:
        label = {"accept": self._yes, "reject": self._no}.get(action.name)
        return action.reworded(label) if label else super().relabel(action)

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        if isinstance(self.decision.why, causes.Unreachable | causes.Queued | causes.Kept):
            self.settle(requests.Reject(id, "", rev))  # No worker is there to read a reason.
            return
        title = f"Message to {id}" if self._no == "message" else f"{self._no.capitalize()}: {id}"
        optional = isinstance(self.decision.why, causes.Permission)
        hint = "The worker reads this. It may stay empty." if optional else "The worker reads this."
        await self.ask_to_settle(title, lambda text: requests.Reject(id, text, rev), hint, optional=optional)

    def _only_in_pane(self) -> str:
        worker, why = previewed(self.run, self.task_in_view()), self.decision.why
        hook_waits = worker is not None and bool(worker.permission)
        if isinstance(why, causes.Dialog) or (isinstance(why, causes.Permission) and not hook_waits):
            type, attach = self.key(task_actions.TYPE), self.key(actions.ATTACH)
            return f"Answer this in the pane: {type} types into it, and {attach} attaches."
        return ""
