"""A worker's proposal to split a piece off its task, beside the graph as it would become."""

from dagmux.base.text import listing
from dagmux.errors import DagmuxError
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES
from dagmux_tui.framework.decision_layouts import GRAPH_MOVES, GraphDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.spans import Line, Para, line, markdown, paragraphs, section, table


class SplitPage(GraphDecisionPage):
    KIND = "Split"
    ACTIONS = ActionSet(
        "A proposed split",
        (
            YES.reworded("accept", "Add the piece to the graph"),
            *(
                NO,
                actions.ATTACH,
                task_actions.DIFF.reworded(),
                NEXT,
                *GRAPH_MOVES,
                *actions.SCROLLING,
                LATER,
            ),
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self.graph.border_title, self.text_view.border_title = "The graph as it would become", "The piece"
        self._drawn: object = None

    def named(self) -> Line:
        return line((self.decision.id, "bold text"), (" from ", "muted"), self.decision.task or "")

    def present(self, status: Status) -> None:
        run, decision = status.run, self.decision
        proposal = run.proposals.get(decision.id)
        if proposal is None or self._drawn is run.tasks:
            return
        self._drawn, piece, parent, refusal = run.tasks, proposal.piece, proposal.parent, ""
        try:
            tasks = self.handle.split_preview(run, piece.id)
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
            ("handover", f"takes over those that {parent} has not touched" if proposal.handover else ""),
            ("holds up", listing([task.id for task in tasks.values() if piece.id in task.needs], 8)),
        ]
        owners = [
            Para(line((o.path, "attention"), ("  owned by ", "muted"), o.task)) for o in decision.overlap
        ]
        self.text_view.show(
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
