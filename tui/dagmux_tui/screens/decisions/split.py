"""A worker's proposal to split a piece off its task, beside the graph as it would become."""

from dagmux.base.text import listing
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui import actions
from dagmux_tui.actions import Context
from dagmux_tui.prose import Line, Para, line, markdown, paragraphs, section, table
from dagmux_tui.screens import steering
from dagmux_tui.screens.decisions.base import LATER, NEXT, NO, YES
from dagmux_tui.screens.decisions.reading import GRAPH_MOVES, GraphPage


class SplitScreen(GraphPage):
    KIND = "Split"
    ACTIONS = Context(
        "A proposed split",
        (
            YES.saying("accept", "Add the piece to the graph"),
            *(NO, actions.ATTACH, steering.DIFF.saying(), NEXT, *GRAPH_MOVES, *actions.SCROLLING, LATER),
        ),
    )

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.graph.border_title, self.sheet.border_title = "The graph as it would become", "The piece"
        self._drawn: object = None

    def named(self) -> Line:
        return line((self.decision.id, "bold text"), (" from ", "muted"), self.decision.task or "")

    def present(self, status: Status) -> None:
        from dagmux.run.rules.splits import preview

        run, decision = status.run, self.decision
        proposal = run.proposals.get(decision.id)
        if proposal is None or self._drawn is run.tasks:
            return
        self._drawn, piece, parent, refusal = run.tasks, proposal.piece, proposal.parent, ""
        try:
            tasks = preview(run, piece.id)
        except DagmuxError as error:
            tasks, refusal = run.tasks, f"It no longer fits the graph: {error}"
        self.graph.show_tasks(tasks, piece.id, status)
        if decision.mode == "sequential":
            mode, why = "Sequential", f"It runs after {parent}, in the same worker, pane and slot."
        else:
            mode, why = "Parallel", "It overlaps nothing, so it takes the next free slot."
        facts = [
            ("files", "\n".join(piece.files)),
            ("outputs", ", ".join(piece.outputs)),
            ("handover", f"takes over those that {parent} has not touched" * proposal.handover),
            ("holds up", listing([task.id for task in tasks.values() if piece.id in task.needs], 8)),
        ]
        owners = [
            Para(line((o.path, "attention"), ("  owned by ", "muted"), o.task)) for o in decision.overlap
        ]
        self.sheet.show(
            [
                *paragraphs(refusal, "failed"),
                Para(line((f"{mode}. ", "bold attention"), why)),
                Para(),
                *section("Overlap", owners),
                *table(facts),
                Para(),
                *markdown(piece.prompt),
            ]
        )
