"""A judge's choice, with two of its candidates side by side, so that the operator can overrule it."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.text import listing, one_line
from dagmux.client.handle import RunHandle
from dagmux.run import requests
from dagmux.run.query import judges
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Run
from dagmux_tui.framework.decision import LATER, NEXT, NO, YES, DecisionPage
from dagmux_tui.framework.decision_layouts import result_of
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.spans import Para, joined, line, markdown, paragraphs
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.diff import DiffView
from dagmux_tui.widgets.repaint import Titled
from dagmux_tui.widgets.text_views import TextView, rich_text


class Side(Titled):
    """One candidate: its diff, or the result that it handed in."""

    def __init__(self) -> None:
        super().__init__(classes="panel column")
        self.candidate = ""
        self.diff, self.text_view = DiffView(cursor=False), TextView()

    def compose(self) -> ComposeResult:
        yield from (self.diff, self.text_view)

    def show(self, work: tuple[str, bool]) -> None:
        text, is_diff = work
        self.diff.display = is_diff
        self.text_view.display = not is_diff
        self.diff.show(text if is_diff else "")
        self.text_view.show([] if is_diff else markdown(text or "It changed nothing."))

    def move(self, direction: Direction) -> None:
        (self.diff if self.diff.display else self.text_view).move(direction)


class JudgePage(DecisionPage):
    KIND = "Judgement"
    ACTIONS = ActionSet(
        "A judge's choice",
        (
            YES.reworded(help="Let the marked candidates win"),
            Action("mark", "x", "make it win", "Overrule: mark the lit candidate as a winner", footer=True),
            actions.NEXT_TAB.reworded("other", "Light the next candidate"),
            NO.reworded(help="Send it back to the judge, with a reason"),
            *(
                NEXT,
                *actions.SCROLLING,
                actions.LEFT,
                actions.RIGHT,
                actions.ATTACH.reworded(footer=False),
                LATER,
            ),
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        judge = self.task_in_view()
        pick = self.run.tasks[judge].pick
        assert pick is not None
        self._keep = pick.keep
        self._candidates = judges.entries(self.run, judge)
        self._judged = self.run.progress[judge].winners
        self._winners = list(self._judged)
        self._lit = 0
        finalists = judges.contenders(self.run, judge)
        self._candidates.sort(key=lambda id: (id not in self._judged, id not in finalists))
        self._reasons, self._sides = TextView(classes="fits"), (Side(), Side())

    def evidence(self) -> ComposeResult:
        yield self._reasons
        with Container(classes="row"):
            yield from self._sides

    def present(self, status: Status) -> None:
        run = status.run
        chose = f"The judge picked {listing(self._judged) or 'none'}."
        overruled = f" You pick {listing(self._winners) or 'none'}." if self._overruled else ""
        summary = one_line(run.progress[self.task_in_view()].summary or self.decision.detail, 600)
        self._reasons.show(
            [
                Para(line((chose, "bold text"), (overruled, "bold attention")), line("  ")),
                *paragraphs(summary.removeprefix(chose).strip(), "muted", line("  ")),
            ]
        )
        # The judge's own choice stays on the left, to compare each of the others with.
        for at, side in zip((0, max(1, self._lit)), self._sides, strict=True):
            side.display = at < len(self._candidates)
            if not side.display:
                continue
            id, lit = self._candidates[at], at == self._lit
            worker = run.worker_of(id)
            name = line((f"► {id}" if lit else id, "bold accent" if lit else "bold text"))
            wins = line(("✓ wins" if id in self._winners else "", "bold merged"))
            side.border_title = rich_text(
                self, joined([name, wins, line(((worker and worker.agent) or "", "muted"))])
            )
            side.border_subtitle = f"{at + 1} of {len(self._candidates)}"
            side.set_class(lit, "-chosen")
            if side.candidate != id:
                side.candidate = id
                self.fetch(partial(_work_of, self.handle, run, id), side.show, f"side {bool(at)}")

    def request_for(self, action: str) -> requests.AnyRequest | None:
        return self._approval if action == "accept" else super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        needs_one = self.decision.kind != "review" or judges.lacks_winner(self.run, self.task_in_view())
        if action == "accept" and needs_one and not self._winners:
            return self.staleness() or "Mark a winner first."
        if action in ("mark", "next_tab") and not self._candidates:
            return "No candidate has come through."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if action.name == "mark" and self._candidates and self._candidates[self._lit] in self._winners:
            return action.reworded("take it out", footer=self._keep > 1)
        if action.name == "accept" and self._overruled:
            return action.reworded("overrule")
        return super().relabel(action)

    def move(self, direction: Direction) -> None:
        for side in self._sides:
            side.move(direction)

    def action_next_tab(self) -> None:
        self._lit = (self._lit + 1) % len(self._candidates)
        self.redraw()

    def action_mark(self) -> None:
        id = self._candidates[self._lit]
        if id not in self._winners:
            self._winners = [*self._winners, id][-self._keep :]
        elif self._keep > 1:
            self._winners.remove(id)
        self.redraw()

    async def action_accept(self) -> None:
        self.settle(self._approval)

    @property
    def _approval(self) -> requests.Approve:
        winners = tuple(self._winners) if self._overruled or self.decision.kind != "review" else ()
        return requests.Approve(self.decision.id, rev=self.decision.rev, winners=winners)

    @property
    def _overruled(self) -> bool:
        return set(self._winners) != set(self._judged)


def _work_of(handle: RunHandle, run: Run, task: str) -> tuple[str, bool]:
    """A candidate's result or diff, and whether it is a diff."""
    if run.tasks[task].result:
        return result_of(handle, run, task), False
    diff = handle.task_diff(run, task, whole=True) if run.worker_of(task) else ""
    return diff, bool(diff)
