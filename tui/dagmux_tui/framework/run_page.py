"""The base of every page that shows a run."""

from dagmux.client.handle import RunHandle
from dagmux.run.query import availability
from dagmux.run.query.status import Status
from dagmux.run.requests import AnyRequest
from dagmux.run.state import Decision, Run
from dagmux_tui.framework.page import Page
from dagmux_tui.framework.registry import page_for
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.sender import RequestSender
from dagmux_tui.live.workers import previewed
from dagmux_tui.widgets.pane import PaneView


class RunPage(Page):
    """A page that is given its run when it is opened, and writes `show` to draw it."""

    def __init__(self, live: LiveRun) -> None:
        super().__init__()
        self.live = live

    @property
    def handle(self) -> RunHandle:
        return self.live.handle

    @property
    def sender(self) -> RequestSender:
        return self.live.sender

    @property
    def status(self) -> Status:
        return self.live.view.status

    @property
    def run(self) -> Run:
        return self.status.run

    def show(self, status: Status) -> None:
        """Called once mounted, on coming back into view, and for each change of the run while in view."""

    def draw(self) -> None:
        self.show(self.status)

    def request_for(self, action: str) -> AnyRequest | None:
        """The request that an action would send, without its text; None for one that sends nothing."""
        return None

    def why_unavailable(self, action: str) -> str:
        """An action that sends a request is unavailable if the engine would refuse that, in its words."""
        request = self.request_for(action)
        refusal = availability.why_unavailable(self.run, request) if request else None
        return refusal.message if refusal else ""

    def task_in_view(self) -> str:
        """The task that `attach` means on this page."""
        raise NotImplementedError

    def show_pane(self, view: PaneView, task: str) -> None:
        """Point a view at the task's pane, or at its log once the window has gone."""
        if worker := previewed(self.run, task):
            view.watch_screen(self.handle.screen(self.run, worker))

    async def decide(self, decision: Decision | None = None) -> None:
        """Open a decision, by default the oldest."""
        if decision := decision or next(iter(self.sender.queue(self.run)), None):
            await self.cockpit.open_page(page_for(self.run, decision), self.live, decision)
        else:
            self.cockpit.toast("Nothing needs you.")

    def action_attach(self) -> None:
        self.cockpit.terminal.attach(self.handle, self.run, self.task_in_view())

    async def action_decide(self) -> None:
        await self.decide()
