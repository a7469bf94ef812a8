"""The decision on a worker's plan, or on a result that it handed in."""

from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, NEXT, NO, NOTE, YES
from dagmux_tui.framework.decision_layouts import TextDecisionPage, result_of
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.text import wording
from dagmux_tui.text.spans import Para, markdown, paragraphs, section


class DocumentPage(TextDecisionPage):
    KIND = "Plan"
    ACTIONS = ActionSet(
        "A worker's plan or result",
        (
            YES.reworded(help="Approve; for a plan, that is the order to implement it"),
            *(
                NO,
                NOTE.reworded(),
                actions.ATTACH,
                NEXT,
                task_actions.DIFF,
                task_actions.SKIP,
                *actions.SCROLLING,
                LATER,
            ),
        ),
    )

    def on_mount(self) -> None:
        run, task = self.run, self.task_in_view()
        if self.decision.kind == "plan":
            self._show(self.decision.detail or run.progress[task].plan)
        else:
            self.KIND = "Result"
            self.fetch(lambda: result_of(self.handle, run, task), self._show)

    def _show(self, text: str) -> None:
        task = self.run.tasks[self.task_in_view()]
        progress = self.run.progress[task.id]
        summary = section("Summary", paragraphs(progress.summary)) if self.decision.kind == "review" else []
        self.text_view.show(
            [*summary, *markdown(text), Para(), *section("The task", wording.outline(self.run, task))]
        )
