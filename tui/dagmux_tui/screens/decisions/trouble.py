"""The decisions about a worker that cannot go on by itself. Each shows what it said, above its pane."""

from textual import events
from textual.app import ComposeResult

from dagmux.base.text import listing, one_line
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui import actions, words
from dagmux_tui.actions import Action, Context
from dagmux_tui.prose import Para, joined, line, markdown, paragraphs
from dagmux_tui.screens import steering
from dagmux_tui.screens.decisions.base import LATER, NEXT, NO, YES
from dagmux_tui.screens.decisions.reading import SheetPage
from dagmux_tui.widgets.field import Field
from dagmux_tui.widgets.inspector import previewed, watch
from dagmux_tui.widgets.pane import PaneView
from dagmux_tui.widgets.sheets import rich_text

_SHORT_OUTPUT = 5
"""A failure opens at its output's end. Past this many lines, its title has the cause."""
_LOOKING = (steering.DIFF, steering.SCROLLBACK, steering.EDITOR, *actions.SCROLLING)
_WINNER = Action(
    "pick_winner", "w", "pick the winner", "For a judge: compare its candidates, and choose", footer=True
)
_ANSWER = Action("answer", "a", "answer", "Answer in your own words", footer=True)
_CAUSES = {
    "permission": ("Permission", "allow", "deny"),
    "dialog": ("Dialog", "", ""),
    "idle": ("Idle", "take it as done", "message"),
    "silent": ("Silent", "keep waiting", "message"),
    "timeout": ("Time-out", "keep waiting", "message"),
    "undelivered": ("Undelivered", "keep waiting", "message"),
    "limited": ("Rate limit", "try again now", "message"),
    "parked": ("Merge parked", "try the merge again", "back to the worker"),
}
"""For each cause of attention: its heading, and what a yes and a no do."""


class TroublePage(SheetPage):
    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.sheet.add_class("-lit", "above")
        self._pane = PaneView(empty="It has printed nothing.", classes="panel")

    def evidence(self) -> ComposeResult:
        yield from (self.sheet, self._pane)

    def said(self) -> list[Para]:
        summary, detail = self.decision.summary, self.decision.detail
        # A summary is mostly its detail in one line, after a word for the kind.
        if detail and one_line(detail).startswith(summary.partition(": ")[2].rstrip("…") or summary):
            return paragraphs(detail)
        return [*paragraphs(summary, "bold text"), *paragraphs(detail)]

    def present(self, status: Status) -> None:
        task = self.task_in_view()
        self.sheet.show(self.said(), follow=self.decision.kind == "failure")
        self._pane.display = self.pane_adds()
        self.sheet.set_class(not self._pane.display, "-alone")
        self._pane.border_title = rich_text(self, joined(words.standing(status, task)))
        watch(self._pane, self, task)

    def pane_adds(self) -> bool:
        """Whether the pane has anything that `said` has not."""
        return self.run.worker_of(self.task_in_view()) is not None

    def pane_in_view(self) -> PaneView:
        return self._pane

    def why_not(self, action: str) -> str:
        judges = self.run.tasks[self.task_in_view()].pick and self.decision.cause in ("", "parked")
        return (
            "Only a judge that is stuck has a winner to pick."
            if action == "pick_winner" and not judges
            else super().why_not(action)
        )

    async def action_pick_winner(self) -> None:
        from dagmux_tui.screens.decisions.judge import JudgeScreen

        self.cockpit.close(self)
        await self.cockpit.open(JudgeScreen(self.decision))


class QuestionScreen(TroublePage):
    KIND = "Question"
    ACTIONS = Context(
        "A worker's question",
        (
            _ANSWER,
            YES.saying(help="Answer with a plain approval"),
            NO.saying(help="Answer no, with a reason"),
            *(actions.ATTACH, NEXT, steering.SHELL, *_LOOKING, steering.STOP, LATER),
        ),
    )

    def said(self) -> list[Para]:
        self.sheet.border_subtitle = rich_text(
            self, line((self.key(_ANSWER), "bold accent"), (" to answer", "muted"))
        )
        return markdown(self.decision.detail or self.decision.summary)

    async def take_key(self, event: events.Key) -> bool:
        """A letter that means nothing else begins the answer, so that a `y` later in it approves nothing."""
        if await super().take_key(event):
            return True
        if event.is_printable and event.character:
            await self.perform("answer")
            if isinstance(field := self.app.focused, Field):
                field.type(event.character)
        return True

    async def action_answer(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        await self.ask_to_settle(f"Answer {id}", lambda text: requests.Answer(id, text, rev))


class AttentionScreen(TroublePage):
    ACTIONS = Context(
        "A worker that needs attention",
        (
            YES.saying(help="Allow it, keep waiting, or try again, as the footer says"),
            NO.saying(help="Deny it or send the worker a message, as the footer says"),
            *(_WINNER, steering.TYPE.saying(), actions.ATTACH, steering.STOP.saying(), NEXT, steering.SHELL),
            *(*_LOOKING, steering.SKIP, LATER),
        ),
    )

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.KIND, self._yes, self._no = _CAUSES.get(decision.cause, ("Attention", "yes", "message"))

    def said(self) -> list[Para]:
        return [*super().said(), *paragraphs(self._only_in_pane(), "attention")]

    def why_not(self, action: str) -> str:
        why = super().why_not(action)
        if action == "reject" and self._no == "message":
            return why or super().why_not("message")
        return why or (self._only_in_pane() if action in ("accept", "reject") else "")

    def worded(self, action: Action) -> Action:
        label = {"accept": self._yes, "reject": self._no}.get(action.name)
        return action.saying(label) if label else super().worded(action)

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        title = f"Message to {id}" if self._no == "message" else f"{self._no.capitalize()}: {id}"
        optional = self.decision.cause == "permission"
        hint = "The worker reads this." + " It may stay empty." * optional
        await self.ask_to_settle(title, lambda text: requests.Reject(id, text, rev), hint, optional=optional)

    def _only_in_pane(self) -> str:
        worker, cause = previewed(self.run, self.task_in_view()), self.decision.cause
        if cause == "dialog" or (cause == "permission" and not (worker and worker.permission)):
            type, attach = self.key(steering.TYPE), self.key(actions.ATTACH)
            return f"Answer this in the pane: {type} types into it, and {attach} attaches."
        return ""


class FailureScreen(TroublePage):
    ACTIONS = Context(
        "A failure",
        (
            steering.RETRY.saying(),
            _WINNER,
            NO.saying("advise", "Retry, with advice for the worker"),
            steering.SHELL.saying(help="Open a shell in its worktree, to mend it by hand"),
            YES.saying("carry on", "It is mended by hand: check it again"),
            *(steering.FRESH.saying(), steering.SKIP.saying(), steering.ABORT.saying()),
            *(actions.ATTACH, NEXT, *_LOOKING, LATER),
        ),
    )

    def on_mount(self) -> None:
        self.KIND = self.run.progress[self.task_in_view()].state.capitalize()

    def said(self) -> list[Para]:
        run, behind = self.run, steering.dependents(self.run, self.task_in_view())
        waiting = listing([id for id in behind if run.progress[id].state == "pending"], 8)
        held = [Para(), Para(line(("Waiting for it: ", "muted"), waiting))] * bool(waiting)
        cause, _, output = self.decision.detail.partition("\n")
        if output.count("\n") < _SHORT_OUTPUT:
            return [*super().said(), *held]
        self.sheet.border_title = rich_text(self, line((one_line(cause), "bold failed")))
        fits = len(cause) < self.app.size.width - 6
        return [*paragraphs(output if fits else self.decision.detail), *held]

    def pane_adds(self) -> bool:
        """Where the program itself failed, the decision already quotes the end of its pane."""
        worker, (cause, _, output) = (
            self.run.worker_of(self.task_in_view()),
            self.decision.detail.partition("\n"),
        )
        quoted = worker and worker.activity == "dead" and worker.detail and worker.detail in cause and output
        return super().pane_adds() and not quoted

    def why_not(self, action: str) -> str:
        task = self.task_in_view()
        if action == "reject" and self.run.tasks[task].run:
            return f"`{task}` is a command, so nobody would read the advice."
        return super().why_not(action) or (super().why_not("shell") if action == "accept" else "")

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        hint = "What should it do differently?"
        await self.ask_to_settle(f"Retry {id}", lambda text: requests.Reject(id, text, rev), hint)
