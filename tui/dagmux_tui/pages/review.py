"""The review of a task's change."""

from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.run import requests
from dagmux.run.query import ahead, commit_messages, sessions
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Progress
from dagmux_tui.framework.changes import COMMENT, OPENING, READING, SINCE, ChangesPage, details_of
from dagmux_tui.framework.decision import LATER, MESSAGE, NEXT, NO, YES, DecisionPage
from dagmux_tui.framework.dialogs import Confirm
from dagmux_tui.framework.task_actions import SKIP, TRY_TASK
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import gate_results, wording
from dagmux_tui.text.spans import Para, joined, line, paragraphs, section
from dagmux_tui.widgets.text_views import TextView

DROP = Action(
    "drop_file", "D", "drop file", "Take this file out of the change; it is saved under a ref", footer=True
)


class ReviewPage(DecisionPage, ChangesPage):
    KIND = "Review"
    ACTIONS = ActionSet(
        "A review",
        (
            YES.reworded(help="Approve this commit; it merges once the gates pass"),
            NO.reworded(help="Send it back, with a reason and your comments"),
            *(
                COMMENT,
                READING[0],
                SINCE,
                DROP,
                MESSAGE,
                TRY_TASK.reworded(),
                *READING[1:],
                NEXT,
                *OPENING,
                actions.ATTACH,
                SKIP,
                LATER,
            ),
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self._verdicts = TextView(classes="fits")

    def evidence(self) -> ComposeResult:
        yield self._verdicts
        yield from self.changes()

    def on_mount(self) -> None:
        self.load_task()

    def present(self, status: Status) -> None:
        task = self.task_in_view()
        progress, (cells, rows) = status.run.progress[task], self.app.size
        facts = [
            joined((wording.verdict(check, 32) for check in progress.checks), ("  ", "text")),
            gate_results.summary(status.run, task),
            line((f"attempt {progress.attempt}" if progress.attempt > 1 else "", "muted")),
            *wording.spending(progress.spent),
        ]
        stack = f"{ahead.describe_beneath(status.run, task)} {ahead.describe_above(status.run, task)}"
        resolved = []
        if status.run.is_session:
            progress = replace(progress, commit_message=commit_messages.of_task(status.run, task))
            resolved += [one_line(self.decision.detail, 300)] if self.decision.detail else []
        if self.diff_name == "Resolution":
            resolved.append(
                f"Only its resolution of the conflict in {listing(progress.conflicted)} is shown."
            )
        self._verdicts.show(
            [
                *_description(progress, (cells - 8) * (rows // 12)),
                *([Para(joined(facts), line("  "))] if any(facts) else []),
                *paragraphs(stack.strip(), "muted", lead=line("  ")),
                *wording.warnings([*resolved, *progress.flags]),
            ]
        )
        gates = gate_results.details(status.run, task)
        message = section("Commit message", paragraphs(progress.commit_message))
        self.show_changes(
            [*gates, *message, *details_of(status, task)],
            [*wording.checks(progress.checks, crop=True), *gates],
        )

    def request_for(self, action: str) -> requests.AnyRequest | None:
        return self._drop() if action == "drop_file" else super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        if action == "drop_file" and not (self.diff.display and self.diff.location):
            return "There is no file under the cursor."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if self.run.is_session and action.name == "accept":
            return action.reworded(sessions.describe_landing(self.run))
        if self.run.is_session and action.name == "reject":
            return action.reworded("not yet")
        return super().relabel(action)

    def action_drop_file(self) -> None:
        self.settle(self._drop())

    def _drop(self) -> requests.Drop:
        paths = (self.diff.location.path,) if self.diff.location else ()
        return requests.Drop(self.task_in_view(), paths, self.decision.rev)

    async def action_accept(self) -> None:
        await self.approve(requests.Approve(self.decision.id, rev=self.decision.rev))

    async def approve(self, request: requests.Approve, draft: str = "") -> None:
        if not self.comments:
            self.settle(request, draft)
            return
        text = (
            f"You wrote {counted(len(self.comments), 'comment')}. Only a rejection sends them to the worker."
        )
        drop = partial(self.settle, request, f"decide {request.id}")
        await self.cockpit.open_dialog(
            Confirm("Drop your comments?", paragraphs(text), "approve without them", drop)
        )

    async def action_reject(self) -> None:
        id, rev, draft = self.decision.id, self.decision.rev, f"decide {self.decision.id}"
        built = len(ahead.following(self.run, id))
        await self.ask_with_comments(
            f"Reject {id}, with {counted(built, 'task')} built on it" if built else f"Reject {id}",
            draft,
            lambda text: self.settle(requests.Reject(id, text, rev), draft),
            optional=self.run.is_session,
        )


def _description(progress: Progress, room: int) -> list[Para]:
    """The commit message with its subject in bold, and what the worker says that it has changed since."""
    if progress.commit_message:
        subject, _, body = progress.commit_message.partition("\n")
        subject = one_line(subject, room)
        rest = one_line(body, room - len(subject)) if room - len(subject) > 20 else ""
        shown = [Para(line((subject, "bold text"), f"  {rest}" if rest else ""), line("  "))]
    else:
        shown = [*paragraphs(one_line(progress.summary, room), lead=line("  "))]
    if progress.update:
        shown.append(Para(line(("Since then: ", "muted"), one_line(progress.update, room - 12)), line("  ")))
    return shown
