"""The bases of the decisions that are taken by reading a text, with or without a graph beside it."""

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.client.handle import RunHandle
from dagmux.run.state import Decision, Run
from dagmux_tui.framework.decision import DecisionPage
from dagmux_tui.graph.view import GraphView
from dagmux_tui.keys import actions
from dagmux_tui.live.run import LiveRun
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import TextView

GRAPH_MOVES = (
    actions.RIGHT.reworded(help="Go to the graph's next task", footer=False),
    actions.LEFT.reworded(help="Go to the graph's previous task", footer=False),
)
MOST_READ = 1 << 20
"""The characters of a result that are shown."""


class TextDecisionPage(DecisionPage):
    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self.text_view = TextView(classes="panel")

    def evidence(self) -> ComposeResult:
        yield self.text_view

    def move(self, direction: Direction) -> None:
        self.text_view.move(direction)


class GraphDecisionPage(TextDecisionPage):
    """A graph beside the text. Up and down scroll the text, so the graph has keys of its own."""

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self.graph = GraphView(classes="panel")

    def evidence(self) -> ComposeResult:
        with Container(classes="row"):
            yield from (self.graph, self.text_view)

    def action_left(self) -> None:
        self.graph.move("up")

    def action_right(self) -> None:
        self.graph.move("down")


def result_of(handle: RunHandle, run: Run, task: str) -> str:
    """What a task handed in, as text."""
    path = handle.result_path(run.tasks[task])
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_READ + 1)
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}."
    return text if len(text) <= MOST_READ else f"{text[:MOST_READ]}\n… the rest is in {path}"
