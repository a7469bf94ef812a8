"""The main screen: the run, its graph, who needs the operator, and the selected task."""

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.text import one_line
from dagmux.plan.model import FINISHED_STATES, UNDER_WAY
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED
from dagmux_tui.graph.view import GraphView
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.run import LiveRun
from dagmux_tui.pages.main import header
from dagmux_tui.pages.main.decision_list import DecisionList
from dagmux_tui.pages.main.inspector import TABS, Inspector
from dagmux_tui.pages.main.keys import KEYS
from dagmux_tui.pages.main.run_actions import RunActionsPage
from dagmux_tui.text.spans import line
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.text_views import FixedRows, RowList, TextView, rich_text

_LAYOUTS = ("", "-plan-only", "-pane-only")


class MainPage(RunActionsPage):
    ACTIONS = KEYS

    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._header, self._alarms = FixedRows(), TextView(classes="fits")
        self._graph, self._inspector = GraphView(self._cursor_moved), Inspector(self)
        self._queue = DecisionList(id="queue", classes="panel -lit")
        self._filter, self._arrangement = "", 0
        self._auto_selected: str | None = None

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
        view, sender, cells = self.live.view, self.sender, self.app.size.width - 2
        queue = sender.queue(status.run)
        key = self.key(actions.DECIDE)
        rows = [header.headline(view, len(queue), key, sender.under_way, cells)]
        if status.run.state not in FINISHED:
            rows += header.occupancy(status, sender.slots(status.run), cells)
        self._header.show(rows)
        alarms = header.alarms(view, self.key(actions.QUIT))
        self._alarms.show(alarms)
        self._alarms.display = bool(alarms)
        self._show_graph(status)
        filtered = f"  /{self._filter}" if self._filter else ""
        self._graph.border_title = rich_text(self, line(("Plan", "bold muted"), (filtered, "bold accent")))
        self._queue.show_queue(status, queue)
        self._follow_selection()

    def on_graph_view_opened(self, _: GraphView.Opened) -> None:
        self.app.call_later(self.perform, "decide_task" if self.subjects_decision else "attach")

    def on_row_list_clicked(self, clicked: RowList.Clicked) -> None:
        self.app.call_later(self.decide, self.run.decisions.get(clicked.key))

    def why_unavailable(self, action: str) -> str:
        if action == "decide" and not self.sender.queue(self.run):
            return "Nothing needs you."
        if action == "back" and not (self._filter or self._arrangement):
            return "This is the main screen."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if action.name == "land" and self.run.state not in ("paused", "deadlocked", "aborted"):
            return action.reworded(footer=False)
        if action.name in ("more_slots", "fewer_slots") and self.run.state in FINISHED:
            return action.reworded(footer=False)
        if action.name == "pause" and self.run.state == "paused":
            return action.reworded("resume")
        return super().relabel(action)

    def move(self, direction: Direction) -> None:
        if not (direction in ("page_up", "page_down") and self._inspector.move(direction)):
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
            self.cockpit.toast("There is no group and no finished part to fold here.", "warning")

    def action_layout(self) -> None:
        self._arrange((self._arrangement + 1) % len(_LAYOUTS))

    def action_back(self) -> None:
        self._arrange(0)
        self._narrow("")

    async def action_filter(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        narrow = self._narrow
        await self.cockpit.open_dialog(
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
            self._auto_selected = graph.selected
        if before != self._auto_selected:
            return
        if before not in progress or progress[before].state in (*FINISHED_STATES, "pending"):
            busy = [id for id in progress if progress[id].state in UNDER_WAY]
            graph.select(min(busy, key=lambda id: progress[id].state != "running", default=""))
        self._auto_selected = graph.selected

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
