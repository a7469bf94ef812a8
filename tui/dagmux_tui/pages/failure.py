"""The decision on a task that has failed, is blocked or is partly done."""

from dagmux.base.text import listing, one_line
from dagmux.run import requests
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, MESSAGE, NEXT, NO, YES
from dagmux_tui.framework.worker_decision import INSPECTING, PICK_WINNER, WorkerDecisionPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.text.spans import Para, line, paragraphs
from dagmux_tui.widgets.text_views import rich_text

_SHORT_OUTPUT = 5
"""A failure opens at its output's end. Past this many lines, its title has the cause."""


class FailurePage(WorkerDecisionPage):
    MESSAGE_VERB = "check again"
    ACTIONS = ActionSet(
        "A failure",
        (
            task_actions.RETRY.reworded(),
            PICK_WINNER,
            MESSAGE.reworded(help="Give it a new commit message, and check it again"),
            NO.reworded("with advice", "Retry, with advice for the worker"),
            task_actions.SHELL.reworded(help="Open a shell in its worktree, to mend it by hand"),
            YES.reworded("check again", "It is mended by hand: check it again"),
            task_actions.EDIT.reworded("edit checks"),
            *(task_actions.FRESH.reworded(), task_actions.SKIP.reworded(), task_actions.ABORT.reworded()),
            *(actions.ATTACH, NEXT, *INSPECTING, LATER),
        ),
    )

    def on_mount(self) -> None:
        self.KIND = self.run.progress[self.task_in_view()].state.capitalize()

    def message(self) -> list[Para]:
        run, behind = self.run, task_actions.dependents(self.run, self.task_in_view())
        waiting = listing([id for id in behind if run.progress[id].state == "pending"], 8)
        held = [Para(), Para(line(("Waiting for it: ", "muted"), waiting))] if waiting else []
        cause, _, output = self.decision.detail.partition("\n")
        if output.count("\n") < _SHORT_OUTPUT:
            return [*super().message(), *held]
        self.text_view.border_title = rich_text(self, line((one_line(cause), "bold failed")))
        fits = len(cause) < self.app.size.width - 6
        return [*paragraphs(output if fits else self.decision.detail), *held]

    def shows_pane(self) -> bool:
        """Where the program itself failed, the decision already quotes the end of its pane."""
        worker, (cause, _, output) = (
            self.run.worker_of(self.task_in_view()),
            self.decision.detail.partition("\n"),
        )
        quoted = worker and worker.activity == "dead" and worker.detail and worker.detail in cause and output
        return super().shows_pane() and not quoted

    def relabel(self, action: Action) -> Action:
        if action.name == "reject" and self.run.tasks[self.task_in_view()].run:  # A command reads no advice.
            return action.reworded(footer=False)
        if action.name == MESSAGE.name:
            checks = self.run.progress[self.task_in_view()].checks
            return action.reworded(footer=any(one.name == "commit" and not one.passed for one in checks))
        return super().relabel(action)

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        hint = "What should it do differently?"
        await self.ask_to_settle(f"Retry {id}", lambda text: requests.Reject(id, text, rev), hint)
