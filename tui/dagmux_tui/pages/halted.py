"""The decision on a run that has halted: for its budget, a low disk, a missing branch or a fault."""

from rich.cells import cell_len

from dagmux.run import causes
from dagmux.run.query.status import Status
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, YES
from dagmux_tui.framework.decision_layouts import TextDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import fit
from dagmux_tui.text.spans import Line, Para, joined, line, paragraphs, section

_KINDS: dict[type, str] = {causes.Budget: "Budget", causes.LowDisk: "Low disk", causes.NoBranch: "No branch"}


class HaltedPage(TextDecisionPage):
    ACTIONS = ActionSet(
        "A spent budget, a low disk, or a fault",
        (
            YES.reworded("go on", "Spend the budget again, start on a low disk, or retry after a fault"),
            task_actions.ABORT.reworded(),
            NEXT,
            *actions.SCROLLING,
            LATER,
        ),
    )

    def on_mount(self) -> None:
        self.KIND = _KINDS.get(type(self.decision.why), "Set aside")

    def named(self) -> Line:
        return line((self.run.name, "bold text"))

    def relabel(self, action: Action) -> Action:
        if action.name == YES.name and isinstance(self.decision.why, causes.LowDisk):
            return action.reworded("start tasks anyway")
        if action.name == YES.name and isinstance(self.decision.why, causes.NoBranch):
            return action.reworded("try again")
        return super().relabel(action)

    def present(self, status: Status) -> None:
        spent = sorted(status.run.progress.items(), key=lambda item: -item[1].spent.tokens)
        names = max((cell_len(id) for id, p in spent if p.usage), default=0)
        costs = [
            Para(joined(wording.spending(p.spent)), line(fit(id, names + 2))) for id, p in spent if p.usage
        ]
        summary = self.decision.summary
        if isinstance(self.decision.why, causes.LowDisk | causes.NoBranch):
            summary = f"{summary[:1].upper()}{summary[1:]}."
        said = [*paragraphs(summary, "bold text"), *paragraphs(self.decision.detail), Para()]
        if isinstance(self.decision.why, causes.Budget):
            said += section("Spent by each task", costs)
        self.text_view.show(said)
