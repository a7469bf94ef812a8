"""What all decisions share. A page shows one `rev`, and answers only that."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult

from dagmux.base.text import duration
from dagmux.run import requests
from dagmux.run.query import commit_messages
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.framework.dialogs import ACCEPT, REJECT, Prompt
from dagmux_tui.framework.task_actions import TaskActionsPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.queue import Waiting
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.marks import DECISIONS
from dagmux_tui.text.spans import Line, joined, line
from dagmux_tui.widgets.text_views import FixedRows, Row

NOTE = Action("accept_with_note", "Y", "yes, with a note", "Say yes, with a note for the worker")
MESSAGE = Action(
    "commit_message", "m", "edit message", "Edit the commit message, and approve with it", footer=True
)
NEXT = actions.DECIDE.reworded("next", "Leave this one for later and open the next; show a changed one anew")
LATER = actions.BACK.reworded("later", "Leave it for later")
YES, NO = ACCEPT.reworded("approve", "Approve"), REJECT.reworded("reject", "Reject, with a reason")

_DECIDING = {
    "accept",
    "accept_with_note",
    "commit_message",
    "reject",
    "answer",
    "retry",
    "retry_fresh",
    "skip",
}
UNSEEN_SECONDS = 0.7
"""This is longer than a keyboard waits before it repeats a key."""
_BESIDE_NAME = 30
"""The cells of the heading that the mark, the place in the queue and the wait may take."""


class DecisionPage(TaskActionsPage):
    IS_GUIDED = True
    KIND = ""
    """What the heading calls it."""
    MESSAGE_VERB = "approve"
    """What follows on a new commit message."""

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live)
        self.decision = decision
        self.opened_unasked: float | None = None
        """When the page opened after a ruling on another, without a key of its own."""
        self._heading = FixedRows()

    @property
    def subject(self) -> str | None:
        return self.decision.task

    @property
    def changed(self) -> bool:
        """Whether there is something else to decide now than what this screen shows."""
        now = self.run.decisions.get(self.decision.id)
        return now is not None and now.rev != self.decision.rev

    @property
    def gone(self) -> bool:
        return self.decision.id not in self.run.decisions

    def decision_on_show(self) -> Decision:
        return self.decision

    def body(self) -> ComposeResult:
        yield self._heading
        yield from self.evidence()

    def evidence(self) -> ComposeResult:
        """The widgets that hold what is needed to decide."""
        yield from ()

    def present(self, status: Status) -> None:
        """Fill those widgets. It is not called once the decision is stale, so they keep what was seen."""

    def named(self) -> Line:
        """What the heading says after the kind of decision."""
        task = self.run.tasks.get(self.subject or "")
        if task is None:
            return ()
        return wording.label(task, self.heading_width - len(self.KIND) - _BESIDE_NAME)

    def show(self, status: Status) -> None:
        glyph, meaning = DECISIONS[self.decision.kind]
        queue, key = [waiting.key for waiting in self.queue], Waiting(self.live, self.decision).key
        place = f"{queue.index(key) + 1} of {len(queue)}" if key in queue else ""
        if place:
            place += self.key_hint(NEXT)
        waited = line((f"for {duration(status.now - self.decision.opened)}", "muted"))
        left = joined([line((f"{glyph} {self.KIND}", f"bold {meaning}")), self.named()])
        rows = [Row(left, joined([line((place if len(queue) > 1 else "", "muted")), waited]))]
        if stale := self.staleness():
            rows.append(Row(line((f" {stale} ", "bold background on attention"))))
        else:
            self.present(status)
        self._heading.show(rows)

    def request_for(self, action: str) -> requests.AnyRequest | None:
        id, rev = self.decision.id, self.decision.rev
        match action:
            case "accept" | "accept_with_note":
                return requests.Approve(id, rev=rev)
            case "commit_message":
                return requests.Approve(id, rev=rev, commit_message="some text")
            case "reject":
                return requests.Reject(id, "", rev)
            case "answer":
                return requests.Answer(id, "", rev)
        return super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        if action in _DECIDING and (stale := self.staleness()):
            return stale
        if action == "decide" and not self._next():
            return "Nothing else needs you."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if action.name == "decide" and self.changed:
            return action.reworded("show anew")
        return action.reworded("back") if action.name == "back" and self.gone else super().relabel(action)

    def settle(self, request: requests.AnyRequest, draft: str = "") -> None:
        following = [waiting for waiting in self._following() if waiting.decision.kind == "review"]
        self.cockpit.close(self)
        self.send(request, draft, self.decision)
        if following and self.decision.kind == "review" and self.cockpit.ui.next_review:
            self.cockpit.follow_ups.append(partial(self._open_unasked, following[0]))

    async def _open_unasked(self, waiting: Waiting) -> None:
        await self.decide(waiting)
        if isinstance(page := self.app.screen, DecisionPage):
            page.opened_unasked = self.cockpit.clock()

    @property
    def _is_unseen(self) -> bool:
        """Whether the page has opened by itself so lately that a key was meant for the one before."""
        opened = self.opened_unasked
        return opened is not None and self.cockpit.clock() - opened < UNSEEN_SECONDS

    async def perform(self, action: str) -> None:
        if self._is_unseen and action == "decide":  # Whoever types `Space` `y` from habit asks for this page.
            self.opened_unasked = None
        elif self._is_unseen and action in _DECIDING:
            self.opened_unasked = self.cockpit.clock()  # A key that is held down never gets through.
            self.cockpit.toast("This review has just opened. Look at it, and press the key again.", "warning")
        else:
            await super().perform(action)

    async def ask_to_settle(
        self,
        title: str,
        request: Callable[[str], requests.AnyRequest],
        hint: str = "",
        *,
        optional: bool = False,
    ) -> None:
        draft = f"decide {self.decision.id}"
        await self.cockpit.open_dialog(
            Prompt(
                title,
                lambda text: self.settle(request(text), draft),
                draft=draft,
                hint=hint,
                optional=optional,
            )
        )

    async def action_accept(self) -> None:
        self.settle(requests.Approve(self.decision.id, rev=self.decision.rev))

    async def action_accept_with_note(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        await self.ask_to_settle(f"Approve {id}, with a note", lambda text: requests.Approve(id, text, rev))

    async def action_commit_message(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        draft = f"commit message {id}"

        def approve(text: str) -> object:
            return self.approve(requests.Approve(id, rev=rev, commit_message=text), draft)

        message = commit_messages.of_task(self.run, id)
        await self.cockpit.open_dialog(
            Prompt(f"The commit message of {id}", approve, text=message, draft=draft, verb=self.MESSAGE_VERB)
        )

    async def approve(self, request: requests.Approve, draft: str = "") -> None:
        self.settle(request, draft)

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        hint = "Why? The worker reads this."
        await self.ask_to_settle(f"Reject {id}", lambda text: requests.Reject(id, text, rev), hint)

    async def action_decide(self) -> None:
        following = self._next()
        with self.app.batch_update():
            self.cockpit.close(self)
            await self.decide(following)

    def _next(self) -> Waiting | None:
        if self.changed:
            return Waiting(self.live, self.run.decisions[self.decision.id])
        return next(iter(self._following()), None)

    def _following(self) -> list[Waiting]:
        """The other decisions in the order of the queue, from this one on."""
        queue, key = self.queue, Waiting(self.live, self.decision).key
        at = next((at for at, other in enumerate(queue) if other.key == key), None)
        return queue if at is None else queue[at + 1 :] + queue[:at]

    def staleness(self) -> str:
        if self.changed:
            return f"This has changed since you opened it. {self.key(NEXT)} shows it anew."
        return "This needs no decision any more." if self.gone else ""
