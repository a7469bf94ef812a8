"""What all decisions share. A screen shows one `rev`, and answers only that."""

from collections.abc import Callable

from textual.app import ComposeResult

from dagmux.base.text import duration
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui import actions, words
from dagmux_tui.actions import Action
from dagmux_tui.look import DECISIONS, clip_name
from dagmux_tui.prose import Line, joined, line
from dagmux_tui.screens.dialogs import ACCEPT, REJECT, Prompt
from dagmux_tui.screens.steering import SteeringPage
from dagmux_tui.widgets.sheets import Bars, Row

NOTE = Action("accept_with_note", "Y", "with a note", "Say yes, with a note for the worker")
NEXT = actions.DECIDE.saying("next", "Leave this one for later and open the next; show a changed one anew")
LATER = actions.BACK.saying("later", "Leave it for later")
YES, NO = ACCEPT.saying("approve", "Approve"), REJECT.saying("reject", "Reject, with a reason")

_RULINGS = {"accept", "accept_with_note", "reject", "answer", "retry", "retry_fresh", "skip"}
_BESIDE_NAME = 50
"""The cells of the heading that the kind, the place in the queue and the wait may take."""


class DecisionPage(SteeringPage):
    KIND = ""
    """What the heading calls it."""

    def __init__(self, decision: Decision) -> None:
        super().__init__()
        self.decision = decision
        self._heading = Bars()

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
        name = clip_name(task.id, self.app.size.width - _BESIDE_NAME)
        return line((name, "bold text"), (f"  {words.title(task)}", "muted"))

    def show(self, status: Status) -> None:
        glyph, meaning = DECISIONS[self.decision.kind]
        queue = [decision.id for decision in self.cockpit.orders.queue(status.run)]
        place = f"{queue.index(self.decision.id) + 1} of {len(queue)}" if self.decision.id in queue else ""
        place += f" ({self.key(NEXT)})" * bool(place)
        waited = line((f"for {duration(status.now - self.decision.opened)}", "muted"))
        left = joined([line((f"{glyph} {self.KIND}", f"bold {meaning}")), self.named()])
        rows = [Row(left, joined([line((place if len(queue) > 1 else "", "muted")), waited]))]
        if stale := self._staleness():
            rows.append(Row(line((f" {stale} ", "bold background on attention"))))
        else:
            self.present(status)
        self._heading.show(rows)

    def why_not(self, action: str) -> str:
        if action in _RULINGS and (stale := self._staleness()):
            return stale
        if action == "decide" and not self._next():
            return "Nothing else needs you."
        return super().why_not(action)

    def worded(self, action: Action) -> Action:
        if action.name == "decide" and self.changed:
            return action.saying("show anew")
        return action.saying("back") if action.name == "back" and self.gone else super().worded(action)

    def settle(self, request: requests.AnyRequest, draft: str = "") -> None:
        self.cockpit.close(self)
        self.send(request, draft, self.decision)

    async def ask_to_settle(
        self,
        title: str,
        request: Callable[[str], requests.AnyRequest],
        hint: str = "",
        *,
        optional: bool = False,
    ) -> None:
        draft = f"decide {self.decision.id}"
        await self.cockpit.open(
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

    async def action_reject(self) -> None:
        id, rev = self.decision.id, self.decision.rev
        hint = "Why? The worker reads this."
        await self.ask_to_settle(f"Reject {id}", lambda text: requests.Reject(id, text, rev), hint)

    async def action_decide(self) -> None:
        following = self._next()
        with self.app.batch_update():
            self.cockpit.close(self)
            await self.cockpit.decide(following)

    def _next(self) -> Decision | None:
        if self.changed:
            return self.run.decisions[self.decision.id]
        queue = self.cockpit.orders.queue(self.run)
        at = next((at for at, other in enumerate(queue) if other.id == self.decision.id), None)
        return next(iter(queue if at is None else queue[at + 1 :] + queue[:at]), None)

    def _staleness(self) -> str:
        if self.changed:
            return f"This has changed since you opened it. {self.key(NEXT)} shows it anew."
        return "This needs no decision any more." if self.gone else ""
