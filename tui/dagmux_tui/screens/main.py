"""The main screen: the run, its graph, who needs the operator, and the selected task."""

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.run import requests
from dagmux.run.state import FINISHED, Decision
from dagmux.run.status import Status
from dagmux.text import duration, one_line
from dagmux_tui import actions, header
from dagmux_tui.actions import Action, Context
from dagmux_tui.graph.view import GraphView
from dagmux_tui.look import DECISIONS, fit
from dagmux_tui.prose import line, width
from dagmux_tui.screens import steering
from dagmux_tui.screens.errands import NEW, ErrandsPage
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.inspector import TABS, Inspector
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.sheets import Bars, Row, Rows, Sheet, rich_text

_LAYOUTS = ("", "-plan-only", "-pane-only")


class MainScreen(ErrandsPage):
    ACTIONS = Context(
        "The main screen",
        (
            actions.DECIDE,
            actions.ATTACH,
            Action("land", "L", "land", "Gate 2: see all that is merged, and land it", footer=True),
            steering.RETRY.saying(),
            steering.DIFF.saying(),
            steering.MESSAGE.saying(),
            Action("edit", "e", "edit", "Edit the pending task", footer=True),
            NEW,
            Action("pause", "p", "pause", "Pause the run, or resume it", footer=True),
            Action("wall", "w", "wall", "Show every worker's pane at once", footer=True),
            actions.NEXT_TAB.saying("tabs", "Turn to the next tab: Pane, Diff, Brief, Log"),
            Action("timeline", "t", "timeline", "Show the timeline and the event log", footer=True),
            steering.MORE_SLOTS.saying("slot"),
            steering.FEWER_SLOTS.saying("slot"),
            actions.FILTER.saying(help="Show only the tasks that match"),
            steering.TYPE.saying(),
            Action("decide_task", "o", "open", "Open the selected task's decision"),
            Action("previous_tab", "shift+tab", "previous tab", "Turn to the previous tab"),
            *(actions.DOWN, actions.UP, actions.TOP, actions.BOTTOM),
            actions.LEFT.saying(help="Go to a task that this one waits for", footer=False),
            actions.RIGHT.saying(help="Go to a task that waits for this one", footer=False),
            actions.PAGE_DOWN.saying(
                help="Page down in the tab; beside a live pane, in the graph", footer=False
            ),
            actions.PAGE_UP.saying(help="Page up in the tab; beside a live pane, in the graph", footer=False),
            Action("list", "v", "list", "Switch between the graph and a list"),
            Action("fold", "z", "fold", "Fold or unfold groups and finished parts"),
            Action("layout", "f", "full", "Give the whole width to the graph, to the pane, or to both"),
            actions.BACK.saying("clear", "Clear the filter, and show both panels"),
            *(steering.SCROLLBACK, steering.SHELL, steering.EDITOR),
            Action("contention", "c", "contention", "Show the locks, and the files most fought over"),
            Action("report", "R", "report", "Show the run's report"),
            Action("sync", "u", "sync", "Merge the base into the integration branch, through the gates"),
            Action("save_plan", "ctrl+s", "save", "Save the plan, as it is now, to a TOML file"),
            Action("home", "H", "home", "List the runs and the plans"),
            actions.THEMES,
            *(steering.FRESH, steering.SKIP, steering.STOP, steering.REVERT, steering.ABORT),
            Action("clean", "C", "clean", "Remove finished worktrees, branches and windows"),
        ),
    )

    def __init__(self) -> None:
        super().__init__()
        self._header, self._alarms = Bars(), Sheet(classes="fits")
        self._graph, self._inspector = GraphView(), Inspector()
        self._queue = Rows(id="queue", classes="panel -lit")
        self._filter, self._arrangement = "", 0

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
        alarms = header.alarms(moment)
        self._alarms.display = bool(alarms)
        self._alarms.show(alarms)
        self._graph.show(status)
        filtered = f"  /{self._filter}" if self._filter else ""
        self._graph.border_title = rich_text(self, line(("Plan", "bold muted"), (filtered, "bold accent")))
        self._queue.display = bool(queue)
        names = min(16, max((width(line(decision.id)) for decision in queue), default=0))
        self._queue.show([_queued(decision, names, status.now) for decision in queue], cursor=False)
        self._follow_selection()

    def on_resize(self) -> None:
        self.redraw()

    def on_graph_view_selected(self, _: GraphView.Selected) -> None:
        self._follow_selection()
        self.show_keys()

    def on_graph_view_opened(self, _: GraphView.Opened) -> None:
        self.app.call_later(self.perform, "decide_task" if self._decision() else "attach")

    def on_rows_clicked(self, clicked: Rows.Clicked) -> None:
        self.app.call_later(self.cockpit.decide, self.run.decisions.get(clicked.key))

    def why_not(self, action: str) -> str:
        if action == "decide" and not self.cockpit.orders.queue(self.run):
            return "Nothing needs you."
        if action == "decide_task" and not self._decision():
            return "The selected task has nothing to decide."
        if action == "back" and not (self._filter or self._arrangement):
            return "This is the main screen."
        return super().why_not(action)

    def worded(self, action: Action) -> Action:
        if action.name == "land" and self.run.state not in ("paused", "deadlocked", "aborted"):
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

    async def action_decide_task(self) -> None:
        await self.cockpit.decide(self._decision())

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

    def _decision(self) -> Decision | None:
        queue = self.cockpit.orders.queue(self.run)
        return next((decision for decision in queue if decision.task and decision.task == self.subject), None)

    def _follow_selection(self) -> None:
        self._inspector.show(self.status, self.subject if self.subject in self.run.tasks else None)
        self._queue.select(decision.id if (decision := self._decision()) else None)

    def _narrow(self, text: str) -> None:
        self._filter = one_line(text)
        self._graph.set_filter(self._filter)
        self.redraw()

    def _arrange(self, arrangement: int) -> None:
        self._arrangement = arrangement
        self.set_classes(_LAYOUTS[arrangement])


def _queued(decision: Decision, names: int, now: float) -> Row:
    glyph, meaning = DECISIONS[decision.kind]
    kind = decision.cause if decision.kind == "attention" else decision.kind
    left = line(
        (f" {glyph} ", meaning),
        (f"{fit(decision.task or decision.id, names)}  ", "bold text"),
        (f"{kind}  " if decision.task else "", meaning),
        (one_line(decision.summary), "muted"),
    )
    return Row(left, line((f"{duration(now - decision.opened)} ", "faint")), decision.id)
