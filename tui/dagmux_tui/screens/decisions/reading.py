"""The decisions that are taken by reading a text: a worker's plan, a handed-in result, a spent budget."""

from pathlib import Path

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import Container

from dagmux.repo import Repo
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Run
from dagmux_tui import actions, words
from dagmux_tui.actions import Context
from dagmux_tui.graph.view import GraphView
from dagmux_tui.look import fit
from dagmux_tui.prose import Line, Para, joined, line, markdown, paragraphs, section
from dagmux_tui.screens import steering
from dagmux_tui.screens.decisions.base import LATER, NEXT, NO, NOTE, YES, DecisionPage
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.sheets import Sheet

GRAPH_MOVES = (
    actions.RIGHT.saying(help="Go to the graph's next task", footer=False),
    actions.LEFT.saying(help="Go to the graph's previous task", footer=False),
)
MOST_READ = 1 << 20
"""The characters of a result that are shown."""


class SheetPage(DecisionPage):
    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.sheet = Sheet(classes="panel")

    def evidence(self) -> ComposeResult:
        yield self.sheet

    def move(self, direction: Direction) -> None:
        self.sheet.move(direction)


class GraphPage(SheetPage):
    """A graph beside the sheet. Up and down scroll the sheet, so the graph has keys of its own."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.graph = GraphView(classes="panel")

    def evidence(self) -> ComposeResult:
        with Container(classes="row"):
            yield from (self.graph, self.sheet)

    def action_left(self) -> None:
        self.graph.move("up")

    def action_right(self) -> None:
        self.graph.move("down")


class DocumentScreen(SheetPage):
    KIND = "Plan"
    ACTIONS = Context(
        "A worker's plan or result",
        (
            YES.saying(help="Approve; for a plan, that is the order to implement it"),
            *(
                NO,
                NOTE.saying(),
                actions.ATTACH,
                NEXT,
                steering.DIFF,
                steering.SKIP,
                *actions.SCROLLING,
                LATER,
            ),
        ),
    )

    def on_mount(self) -> None:
        run, task, repo = self.run, self.task_in_view(), self.client.repo
        if self.decision.kind == "plan":
            self._show(self.decision.detail or run.progress[task].plan)
        else:
            self.KIND = "Result"
            self.fetch(lambda: result_of(repo, run, task), self._show)

    def _show(self, text: str) -> None:
        task = self.run.tasks[self.task_in_view()]
        progress = self.run.progress[task.id]
        summary = section("Summary", paragraphs(progress.summary)) if self.decision.kind == "review" else []
        self.sheet.show(
            [*summary, *markdown(text), Para(), *section("The task", words.outline(self.run, task))]
        )


class BudgetScreen(SheetPage):
    KIND = "Budget"
    ACTIONS = Context(
        "A spent budget",
        (
            YES.saying("go on", "Allow the budget to be spent once more"),
            steering.ABORT.saying(),
            NEXT,
            *actions.SCROLLING,
            LATER,
        ),
    )

    def named(self) -> Line:
        return line((self.run.name, "bold text"))

    def present(self, status: Status) -> None:
        spent = sorted(status.run.progress.items(), key=lambda item: -item[1].spent.tokens)
        names = max((cell_len(id) for id, p in spent if p.usage), default=0)
        costs = [
            Para(joined(words.spending(p.spent)), line(fit(id, names + 2))) for id, p in spent if p.usage
        ]
        said = [*paragraphs(self.decision.summary, "bold text"), *paragraphs(self.decision.detail), Para()]
        self.sheet.show([*said, *section("Spent by each task", costs)])


def result_of(repo: Repo, run: Run, task: str) -> str:
    """What a task handed in, as text."""
    path = repo.run(run.name).results(task) / Path(run.tasks[task].result).name
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_READ + 1)
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}."
    return text if len(text) <= MOST_READ else f"{text[:MOST_READ]}\n… the rest is in {path}"
