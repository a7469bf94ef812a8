"""The review of a task's change."""

from functools import partial

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui import actions, words
from dagmux_tui.actions import Context
from dagmux_tui.prose import Para, joined, line, paragraphs
from dagmux_tui.screens.changes import COMMENT, OPENING, READING, SINCE, ChangesPage, details_of
from dagmux_tui.screens.decisions.base import LATER, NEXT, NO, YES, DecisionPage
from dagmux_tui.screens.dialogs import Confirm
from dagmux_tui.screens.steering import SKIP
from dagmux_tui.widgets.sheets import Sheet


class ReviewScreen(DecisionPage, ChangesPage):
    KIND = "Review"
    ACTIONS = Context(
        "A review",
        (
            YES.saying(help="Approve this commit; it merges once the gates pass"),
            NO.saying(help="Send it back, with a reason and your comments"),
            *(COMMENT, READING[0], SINCE, *READING[1:], NEXT, *OPENING, actions.ATTACH, SKIP, LATER),
        ),
    )

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self._verdicts = Sheet(classes="fits")

    def evidence(self) -> ComposeResult:
        yield self._verdicts
        yield from self.changes()

    def on_mount(self) -> None:
        self.load_task()

    def present(self, status: Status) -> None:
        task = self.task_in_view()
        progress, (cells, rows) = status.run.progress[task], self.app.size
        facts = [
            joined((words.verdict(check, 32) for check in progress.checks), ("  ", "text")),
            line((f"attempt {progress.attempt}" if progress.attempt > 1 else "", "muted")),
            *words.spending(progress.spent),
        ]
        resolved = [f"Only its resolution of the conflict in {listing(progress.conflicted)} is shown."]
        self._verdicts.show(
            [
                *paragraphs(one_line(progress.summary, (cells - 8) * (rows // 12)), lead=line("  ")),
                *[Para(joined(facts), line("  "))] * any(facts),
                *words.warnings([*resolved * (self.diff_name == "Resolution"), *progress.flags]),
            ]
        )
        self.show_changes(details_of(status, task), words.checks(progress.checks, crop=True))

    async def action_accept(self) -> None:
        approve = requests.Approve(self.decision.id, rev=self.decision.rev)
        if not self.comments:
            self.settle(approve)
            return
        text = (
            f"You wrote {counted(len(self.comments), 'comment')}. Only a rejection sends them to the worker."
        )
        drop = partial(self.settle, approve, f"decide {approve.id}")
        await self.cockpit.open(
            Confirm("Drop your comments?", paragraphs(text), "approve without them", drop)
        )

    async def action_reject(self) -> None:
        id, rev, draft = self.decision.id, self.decision.rev, f"decide {self.decision.id}"
        await self.ask_with_comments(
            f"Reject {id}", draft, lambda text: self.settle(requests.Reject(id, text, rev), draft)
        )
