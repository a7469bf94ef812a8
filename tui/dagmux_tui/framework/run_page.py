"""The base of every page that shows a run."""

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.errors import Refused
from dagmux.run.query import availability
from dagmux.run.query.status import Status
from dagmux.run.requests import AnyRequest
from dagmux.run.state import Run
from dagmux_tui.framework.page import Page
from dagmux_tui.framework.registry import page_for
from dagmux_tui.live.queue import Waiting, queue_of
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.sender import RequestSender
from dagmux_tui.live.workers import previewed
from dagmux_tui.text import wording
from dagmux_tui.text.spans import Line, width
from dagmux_tui.widgets.pane import PaneView, Sizing
from dagmux_tui.widgets.text_views import FixedRows


class RunPage(Page):
    """A page that is given its run when it is opened, and writes `show` to draw it."""

    def __init__(self, live: LiveRun | None) -> None:
        """Only the main page can be without a run, and change from one to another."""
        super().__init__()
        self._live = live

    @property
    def has_run(self) -> bool:
        return self._live is not None

    @property
    def live(self) -> LiveRun:
        if self._live is None:
            raise Refused("No agent is selected.")
        return self._live

    @property
    def client(self) -> Client:
        return self.live.client

    @property
    def queue(self) -> list[Waiting]:
        """The open decisions of all the runs on the main page."""
        return queue_of(self.cockpit.runs)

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
        self.show_place(self.place())
        self.show(self.status)

    def place(self) -> Line:
        """The repository and the base branch, which stand before the page's first row."""
        return wording.place(self.client.repo.root, self.run.setup.base, self.app.size.width)

    def show_place(self, place: Line) -> None:
        if heading := next((child for child in self.children if isinstance(child, FixedRows)), None):
            heading.show_prefix(place)

    @property
    def heading_width(self) -> int:
        """The cells that the first row has beside the place."""
        return self.app.size.width - 2 - width(self.place())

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

    def show_pane(self, view: PaneView, task: str, sizing: Sizing) -> None:
        """Point a view at the task's pane, or at its log once the window has gone."""
        if worker := previewed(self.run, task):
            view.sizing = sizing if self.cockpit.ui.resize_panes else "keep"
            view.watch_screen(self.handle.screen(self.run, worker))

    async def decide(self, waiting: Waiting | None = None) -> None:
        """Open a decision, by default the first of the queue."""
        if waiting := waiting or next(iter(self.queue), None):
            await self.cockpit.open_page(page_for(waiting.live.run, waiting.decision), *waiting)
        else:
            self.cockpit.toast("Nothing needs you.")

    async def action_attach(self) -> None:
        self.cockpit.terminal.attach(self.handle, self.run, self.task_in_view())

    async def action_decide(self) -> None:
        await self.decide()
