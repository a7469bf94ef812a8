"""The main screen: the run, its graph, who needs the operator, and the selected task."""

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.text import one_line
from dagmux.plan.model import IN_FLIGHT, SATISFIED
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED
from dagmux_tui import actions, header
from dagmux_tui.actions import Action
from dagmux_tui.graph.view import GraphView
from dagmux_tui.prose import line
from dagmux_tui.screens.errands import ErrandsPage
from dagmux_tui.screens.main_keys import KEYS
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.inspector import TABS, Inspector
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.queue import Queue
from dagmux_tui.widgets.sheets import Bars, Rows, Sheet, rich_text

_LAYOUTS = ("", "-plan-only", "-pane-only")


class MainScreen(ErrandsPage):
    ACTIONS = KEYS

    def __init__(self) -> None:
        super().__init__()
        self._header, self._alarms = Bars(), Sheet(classes="fits")
        self._graph, self._inspector = GraphView(self._cursor_moved), Inspector()
        self._queue = Queue(id="queue", classes="panel -lit")
        self._filter, self._arrangement = "", 0
        self._drifted_to: str | None = None

    def body(self) -> ComposeResult:
        yield from (self._header, self._alarms)
        with Container(classes="row"):
            with Container(id="plan", classes="column"):
                self._graph.add_class("panel")
                self._queue.border_title, self._queue.display = "Needs you", False
                yield from (self._graph, self._queue)
            yield self._inspector

    @property
    def subject(self) -> str | None:
        return self._graph.selected

    def select(self, task: str) -> None:
        self._graph.select(task)

    def show(self, status: Status) -> None:
        cockpit, cells = self.cockpit, self.app.size.width - 2
        moment, orders, queue = cockpit.moment, cockpit.orders, cockpit.orders.queue(status.run)
        assert moment is not None
        key = self.key(actions.DECIDE)
        rows = [header.headline(moment, len(queue), key, orders.under_way, cells)]
        if status.run.state not in FINISHED:
            rows += header.occupancy(status, orders.slots(status.run), cells)
        self._header.show(rows)
        alarms = header.alarms(moment, self.key(actions.QUIT))
        self._alarms.show(alarms)
        self._alarms.display = bool(alarms)
        self._show_graph(status)
        filtered = f"  /{self._filter}" if self._filter else ""
        self._graph.border_title = rich_text(self, line(("Plan", "bold muted"), (filtered, "bold accent")))
        self._queue.show_queue(status, queue)
        self._follow_selection()

    def on_graph_view_opened(self, _: GraphView.Opened) -> None:
        self.app.call_later(self.perform, "decide_task" if self.subjects_decision else "attach")

    def on_rows_clicked(self, clicked: Rows.Clicked) -> None:
        self.app.call_later(self.cockpit.decide, self.run.decisions.get(clicked.key))

    def why_not(self, action: str) -> str:
        if action == "decide" and not self.cockpit.orders.queue(self.run):
            return "Nothing needs you."
        if action == "back" and not (self._filter or self._arrangement):
            return "This is the main screen."
        return super().why_not(action)

    def worded(self, action: Action) -> Action:
        if action.name == "land" and self.run.state not in ("paused", "deadlocked", "aborted"):
            return action.saying(footer=False)
        if action.name in ("more_slots", "fewer_slots") and self.run.state in FINISHED:
            return action.saying(footer=False)
        return action.saying("resume") if action.name == "pause" and self.run.state == "paused" else action

    def move(self, direction: Direction) -> None:
        if not (direction.startswith("page") and self._inspector.move(direction)):
            self._graph.move(direction)

    def pane_in_view(self) -> PaneView:
        if _LAYOUTS[self._arrangement] == "-plan-only":
            self._arrange(0)
        self._inspector.turn("Pane")
        return self._inspector.pane

    def action_next_tab(self, step: int = 1) -> None:
        self._inspector.turn(TABS[(TABS.index(self._inspector.tab) + step) % len(TABS)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)

    def action_list(self) -> None:
        self._graph.toggle_list()

    def action_fold(self) -> None:
        if not self._graph.toggle_fold():
            self.cockpit.say("There is no group and no finished part to fold here.", "warning")

    def action_layout(self) -> None:
        self._arrange((self._arrangement + 1) % len(_LAYOUTS))

    def action_back(self) -> None:
        self._arrange(0)
        self._narrow("")

    async def action_filter(self) -> None:
        from dagmux_tui.screens.dialogs import Prompt

        narrow = self._narrow
        await self.cockpit.open(
            Prompt(
                "Filter",
                narrow,
                text=self._filter,
                hint="Part of an id, a title or a state",
                optional=True,
                verb="keep",
                changed=narrow,
                cancelled=lambda: narrow(""),
            )
        )

    def action_sync(self) -> None:
        self.send(requests.Sync())

    def _show_graph(self, status: Status) -> None:
        """Until the operator moves it, the cursor rests on the first task at work, and then on the next."""
        graph, progress = self._graph, status.run.progress
        before = graph.selected
        graph.show(status)
        if status.run.state == "proposed":  # Browsing the plan does not pin the cursor for the run.
            self._drifted_to = graph.selected
        if before != self._drifted_to:
            return
        if before not in progress or progress[before].state in (*SATISFIED, "pending"):
            busy = [id for id in progress if progress[id].state in IN_FLIGHT]
            graph.select(min(busy, key=lambda id: progress[id].state != "running", default=""))
        self._drifted_to = graph.selected

    def _cursor_moved(self) -> None:
        self._follow_selection()
        self.show_keys()

    def _follow_selection(self) -> None:
        self._inspector.show(self.status, self.subject if self.subject in self.run.tasks else None)
        self._queue.select(decision.id if (decision := self.subjects_decision) else None)

    def _narrow(self, text: str) -> None:
        self._filter = one_line(text)
        self._graph.set_filter(self._filter)
        self.redraw()

    def _arrange(self, arrangement: int) -> None:
        self._arrangement = arrangement
        self.set_classes(_LAYOUTS[arrangement])
