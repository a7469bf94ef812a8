"""The base of the decisions about a worker that cannot go on. Each shows its message above its pane."""

from textual.app import ComposeResult

from dagmux.run import causes
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision_layouts import TextDecisionPage
from dagmux_tui.framework.registry import PageName
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.spans import Para, joined, paragraphs
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.text_views import rich_text

INSPECTING = (task_actions.DIFF, task_actions.SCROLLBACK, task_actions.EDITOR, *actions.SCROLLING)
PICK_WINNER = Action(
    "pick_winner", "w", "pick the winner", "For a judge: compare its candidates, and choose", footer=True
)


class WorkerDecisionPage(TextDecisionPage):
    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self.text_view.add_class("-lit", "above")
        self._pane = PaneView(empty="It has printed nothing.", classes="panel")

    def evidence(self) -> ComposeResult:
        yield from (self.text_view, self._pane)

    def message(self) -> list[Para]:
        summary, detail = self.decision.summary, self.decision.detail
        # For these, the summary is only the detail cut down to one line.
        if detail and isinstance(self.decision.why, causes.Permission | causes.Dialog | causes.Parked | None):
            return paragraphs(detail)
        return [*paragraphs(summary, "bold text"), *paragraphs(detail)]

    def present(self, status: Status) -> None:
        task = self.task_in_view()
        self.text_view.show(self.message(), follow=self.decision.kind == "failure")
        self._pane.display = self.shows_pane()
        self.text_view.set_class(not self._pane.display, "-alone")
        self._pane.border_title = rich_text(self, joined(wording.status_facts(status, task)))
        self.show_pane(self._pane, task, "narrow")

    def shows_pane(self) -> bool:
        """Whether the pane has anything that `message` has not."""
        return self.run.worker_of(self.task_in_view()) is not None

    def pane_in_view(self) -> PaneView:
        return self._pane

    def why_unavailable(self, action: str) -> str:
        is_stuck = isinstance(self.decision.why, causes.Parked | None)
        if action == "pick_winner" and not (self.run.tasks[self.task_in_view()].pick and is_stuck):
            return "Only a judge that is stuck has a winner to pick."
        return super().why_unavailable(action)

    async def action_pick_winner(self) -> None:
        self.cockpit.close(self)
        await self.cockpit.open_page(PageName.JUDGE, self.live, self.decision)
