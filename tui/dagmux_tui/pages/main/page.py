"""The main page: a plan's graph, the other sessions and runs, who needs the operator, and a preview.

It lists one repository or all. Its `live` is the run under the cursor, so every key acts on that one.
"""

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size
from textual.widget import Widget

from dagmux.base.text import one_line
from dagmux.plan.model import FINISHED_STATES, UNDER_WAY
from dagmux.run import requests
from dagmux.run.places import LOCAL
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED
from dagmux_tui.graph.view import GraphView
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.queue import Waiting
from dagmux_tui.live.run import LiveRun
from dagmux_tui.live.workers import previewed
from dagmux_tui.pages.main import header, notices
from dagmux_tui.pages.main.agent_list import Agent, AgentList, at_work
from dagmux_tui.pages.main.decision_list import DecisionList
from dagmux_tui.pages.main.inspector import TABS, Inspector
from dagmux_tui.pages.main.keys import CLOSE_SESSION, KEYS, NEXT_WAITING, PULL_REQUEST
from dagmux_tui.pages.main.layout import Layout
from dagmux_tui.pages.main.session_actions import SessionActionsPage
from dagmux_tui.text.spans import Para, line, paragraphs
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.text_views import FixedRows, Row, RowList, TextView, rich_text

_LAYOUTS = ("", "-plan-only", "-pane-only")
_ON_THE_GRAPH = {"list", "fold"}
_WITHOUT_A_RUN = {"new_session", "themes", *(action.name for action in actions.EVERYWHERE.actions)}
_NOTHING_RUNS = "No agent is running in any repository."


class MainPage(SessionActionsPage):
    ACTIONS = KEYS
    IS_GUIDED = True

    def __init__(self, live: LiveRun | None) -> None:
        """`live` is the run that was opened; with None, all repositories are listed."""
        super().__init__(live)
        self._plan = None if live and live.run.is_session else live
        """The run whose graph is drawn."""
        self._header, self._alarms = FixedRows(), TextView(classes="fits")
        self._graph, self._inspector = GraphView(self._cursor_moved, classes="panel"), Inspector(self)
        self._agents, self._queue = AgentList(), DecisionList(id="queue", classes="panel -lit")
        self._lists = Container(self._graph, self._agents, self._queue, id="plan", classes="column")
        self._divider = self.cockpit.dividers["main"]
        self._sizes = Layout(self._lists, self._divider)
        self._filter, self._arrangement = "", 0
        self._auto_selected: str | None = None
        self._listed_task: str | None = None
        """The task under the cursor, while that is in the list."""

    def body(self) -> ComposeResult:
        self._queue.border_title = "Needs you"
        self._queue.display = self._agents.display = False
        self._graph.display = self._plan is not None
        yield from (self._header, self._alarms)
        with Container(classes="row"):
            yield from (self._lists, self._inspector)

    @property
    def subject(self) -> str | None:
        return self._graph.selected if self._is_in_graph else self._listed_task

    @property
    def _is_in_graph(self) -> bool:
        return self._plan is not None and self._live is self._plan

    def select(self, live: LiveRun, task: str | None) -> None:
        if live is self._plan:
            self._graph.show(live.view.status)
            self._graph.select(task or "")
            self._agents.select(None)
            self._auto_selected = None
        else:
            self._list_agents()
            own = [key for key, agent in self._agents.agents.items() if agent.live is live]
            key = Agent(live, task).key
            self._agents.select(key if key in own else next(iter(own), self._agents.cursor))
        self._cursor_moved()

    def draw(self) -> None:
        if self._plan:
            self._show_graph(self._plan.view.status)
        self._list_agents()
        self._queue.show_queue(self.queue, names_repositories=self.cockpit.shows_all)
        filtered = line((f"  /{self._filter}" if self._filter else "", "bold accent"))
        plan = f"Plan {self._plan.run.name}" if self._plan and self._agents.display else "Plan"
        self._graph.border_title = rich_text(self, line((plan, "bold muted"), *filtered))
        listed = "Sessions and other runs" if self._plan else "Agents"
        self._agents.border_title = rich_text(self, line((listed, "bold muted"), *filtered))
        self._follow_selection()

    def on_graph_view_clicked(self, _: GraphView.Clicked) -> None:
        self._agents.select(None)
        self._cursor_moved()

    def on_graph_view_opened(self, _: GraphView.Opened) -> None:
        self._open_selected()

    def on_row_list_clicked(self, clicked: RowList.Clicked) -> None:
        if clicked.source is self._agents:
            self._cursor_moved()
            if clicked.twice:
                self._open_selected()
        elif waiting := next((one for one in self.queue if one.key == clicked.key), None):
            self.app.call_later(self.decide, waiting)

    def why_unavailable(self, action: str) -> str:
        if not self.has_run:
            is_available = action in _WITHOUT_A_RUN or (self._filter and action in ("back", "filter"))
            return "" if is_available else _NOTHING_RUNS
        if action == "decide" and not self.queue:
            return "Nothing needs you."
        if action == "next_waiting" and not self._waiting():
            return "No other agent needs you."
        if action in _ON_THE_GRAPH and not self._plan:
            return "No plan's graph is on this screen."
        if action == "attach" and self.subject is None and not self._is_in_graph:
            return ""
        if action == "back" and not (self._filter or self._arrangement or self._came_from_all):
            return "This is the main screen."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if not self.has_run:
            return action
        if action.name == "attach" and self.subject is None:
            return action.reworded("open the run")
        if action.name == "all_repositories" and self.cockpit.shows_all:
            return action.reworded("this repo")
        if action.name == "back" and not (self._filter or self._arrangement):
            return action.reworded("all repos")
        if (
            action.name == "land"
            and not self.run.is_session
            and self.run.state not in ("paused", "deadlocked", "aborted")
        ):
            return action.reworded(footer=False)
        if action.name in ("more_slots", "fewer_slots") and self.run.state in FINISHED:
            return action.reworded(footer=False)
        if action.name == "pause" and self.run.state == "paused":
            return action.reworded("resume")
        return super().relabel(action)

    def move(self, direction: Direction) -> None:
        if direction in ("page_up", "page_down") and self._inspector.move(direction):
            return
        if self._is_in_graph:
            before = self._graph.selected
            self._graph.move(direction)
            if direction != "down" or self._graph.selected != before or not self._agents.agents:
                return
            self._agents.move("first")
        elif (
            self._plan and direction == "up" and self._agents.cursor == next(iter(self._agents.agents), None)
        ):
            self._agents.select(None)
        else:
            self._agents.move(direction)
        self._cursor_moved()

    async def action_right(self) -> None:
        if self._is_in_graph:
            self.move("right")
        else:
            await self._open_its_run()

    async def action_attach(self) -> None:
        if self.subject is None:
            await self._open_its_run()
        else:
            await super().action_attach()

    async def action_all_repositories(self) -> None:
        live, task = self.live, self.subject
        if self.cockpit.shows_all:
            await self._open_its_run()
        else:
            await self.cockpit.open_all()
            self.cockpit.select(live, task)

    def action_next_waiting(self) -> None:
        self.select(*self._waiting()[0])

    def action_narrower(self, steps: int = -1) -> None:
        self._divider.move(steps)
        self.redraw()

    def action_wider(self) -> None:
        self.action_narrower(1)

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

    async def action_back(self) -> None:
        if self._filter or self._arrangement:
            self._arrange(0)
            self._narrow("")
        else:
            await self.action_all_repositories()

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

    @property
    def _came_from_all(self) -> bool:
        return self.cockpit.watcher.watches_all and not self.cockpit.shows_all

    async def _open_its_run(self) -> None:
        live, task = self.live, self.subject
        await self.cockpit.open_run(live.handle.name, live.client)
        if task:
            self.cockpit.select(live, task)

    def _open_selected(self) -> None:
        self.app.call_later(self.perform, "decide_task" if self.subjects_decision else "attach")

    def _waiting(self) -> list[Agent]:
        """The other agents that need the operator, in the order of the rows, from the cursor on."""
        planned = [Agent(self._plan, id) for id in at_work(self._plan.run)] if self._plan else []
        waiting = self._agents.waiting | {agent for agent in planned if agent.needs_a_person}
        agents, here = [*planned, *self._agents.agents.values()], Agent(self.live, self.subject)
        at = agents.index(here) if here in agents else 0
        return [agent for agent in agents[at:] + agents[:at] if agent != here and agent in waiting]

    def _list_agents(self) -> None:
        cockpit = self.cockpit
        runs = [live for live in cockpit.runs if live is not self._plan]
        unreadable = cockpit.survey.unreadable if cockpit.shows_all else None
        self._agents.show_runs(runs, unreadable, self._filter)
        self._agents.display = bool(runs) or self._plan is None
        if self._agents.selected is None and (opened := cockpit.live) and opened.run.is_session:
            self._agents.select(Agent(opened, opened.run.name).key)
        if self._plan is None and self._agents.selected is None:
            waiting = (key for key, agent in self._agents.agents.items() if agent in self._agents.waiting)
            self._agents.select(next(waiting, next(iter(self._agents.agents), None)))

    def _cursor_moved(self) -> None:
        if self.ready:
            self._follow_selection()
            self.show_keys()

    def _follow_selection(self) -> None:
        # A dialog acts on what was selected when it opened, whatever has become of that row.
        if self.app.screen is self or self._live is None:
            agent = self._agents.selected
            self._live, self._listed_task = agent if agent else (self._plan, None)
            self.cockpit.watcher.look_at(self._live)
        self._graph.has_cursor = self._is_in_graph
        self._show_header()
        self._share_room()
        if not self.has_run:
            self._inspector.show_notice(self._notice())
            return
        self._inspector.show(self.status, self.subject if self.subject in self.run.tasks else None)
        decision = self.subjects_decision
        self._queue.select(Waiting(self.live, decision).key if decision else None)
        if self.cockpit.warm:
            self._expect_neighbours()

    def _expect_neighbours(self) -> None:
        """A pane on another machine is left out, since reading it opens a connection."""
        workers = [(live, previewed(live.run, task)) for live, task in self._agents.neighbours if task]
        self._inspector.pane.expect(
            [live.handle.screen(live.run, one) for live, one in workers if one and one.place == LOCAL]
        )

    def _show_header(self) -> None:
        needs, hint = len(self.queue), self.key_hint(actions.DECIDE)
        rows, alarms = [header.totals(self.cockpit.runs, needs, hint, self.key_hint(NEXT_WAITING))], []
        if self.has_run:
            view, sender = self.live.view, self.sender
            alarms = header.alarms(view, self.key(actions.QUIT))
            alarms += notices.pull_request_lines(
                view.status,
                show_key=self.key(PULL_REQUEST),
                send_key=self.key(actions.SEND_FEEDBACK),
                close_key=self.key(CLOSE_SESSION),
            )
            if self.cockpit.shows_all:
                facts = header.headline(view, 0, hint, sender.under_way, self.heading_width).left
                rows.append(Row(self.place() + facts))
            else:
                self.show_place(self.place())
                rows = [header.headline(view, needs, hint, sender.under_way, self.heading_width)]
                if self.run.is_session:
                    rows.append(header.session_row(self.status, self.app.size.width - 2))
                elif self.run.state not in FINISHED:
                    rows += header.occupancy(self.status, sender.slots(self.run), self.app.size.width - 2)
        if missed := self.cockpit.absence.news(self.cockpit.runs):
            alarms = [*notices.since_last_look(*missed, self.app.size.width), *alarms]
        self._header.show(rows)
        self._alarms.show(alarms)
        self._alarms.display = bool(alarms)

    def _share_room(self) -> None:
        terminal = self.app.size
        graph = Size()
        if self._plan:
            graph = self._graph.wanted_size(Size(self._sizes.most_width(terminal) - 2, terminal.height - 5))
        rows: dict[Widget, int] = {self._graph: graph.height}
        rows |= {panel: len(panel.rows) for panel in (self._agents, self._queue)}
        width = max(graph.width, self._agents.wanted_width)
        self._sizes.arrange(terminal, rows, width, has_divider=not self._arrangement)

    def _notice(self) -> list[Para]:
        """What stands in place of the preview while no run is listed."""
        said = "No agent matches." if self._filter else f"{_NOTHING_RUNS} {self.key(actions.NEW)} starts one."
        paras = [Para(), *paragraphs(said)]
        for root, problem, remedy in self.cockpit.survey.unreadable:
            paras += [Para(), *paragraphs(f"{root}: {problem}. {remedy}", "muted")]
        return paras

    def _narrow(self, text: str) -> None:
        self._filter = one_line(text)
        self._graph.set_filter(self._filter)
        self.redraw()

    def _arrange(self, arrangement: int) -> None:
        self._arrangement = arrangement
        self.update_classes({name: name == _LAYOUTS[arrangement] for name in _LAYOUTS if name})
        self._share_room()
