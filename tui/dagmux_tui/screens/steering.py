"""The actions that steer a task or a run. The main screen and the decisions share them."""

from pathlib import Path
from typing import TYPE_CHECKING

from dagmux.base.text import listing
from dagmux.plan.model import IN_FLIGHT, SATISFIED
from dagmux.run import requests
from dagmux.run.lifecycle import MOVES, Move
from dagmux.run.state import Decision, Run
from dagmux_tui.actions import Action
from dagmux_tui.page import Page
from dagmux_tui.prose import paragraphs
from dagmux_tui.widgets.inspector import previewed

if TYPE_CHECKING:
    from dagmux_tui.widgets.pane import PaneView

DECIDE_TASK = Action("decide_task", "o", "open", "Open this task's decision")
DIFF = Action("diff", "d", "diff", "Open the task's whole diff")
MESSAGE = Action("message", "m", "message", "Send the worker a message")
TYPE = Action("type", "i", "type", "Type straight into the previewed pane")
SCROLLBACK = Action("scrollback", "s", "scrollback", "Scroll and search the pane's history")
SHELL = Action("shell", "!", "shell", "Open a shell in the task's worktree")
EDITOR = Action("editor", "E", "editor", "Open the task's worktree in $EDITOR")
RETRY = Action("retry", "r", "retry", "Retry the task, in the worktree that it has")
FRESH = Action("retry_fresh", "F", "fresh", "Retry from a clean base; the old work is saved under a ref")
SKIP = Action("skip", "S", "skip", "Skip the task, or it and all that depends on it")
STOP = Action("stop", "X", "stop", "End the task's processes")
REVERT = Action("revert", "U", "revert", "Take a merged task out of the integration branch")
MORE_SLOTS = Action("more_slots", "+ =", "more slots", "Add a slot")
FEWER_SLOTS = Action("fewer_slots", "-", "fewer", "Take a slot away; nothing that runs is stopped")
ABORT = Action("abort", "A", "abort", "Abort the run; what is merged stays merged")

_FOR_A_TASK = {"attach", "edit"} | {
    action.name
    for action in (DIFF, MESSAGE, TYPE, SCROLLBACK, SHELL, EDITOR, RETRY, FRESH, SKIP, STOP, REVERT)
}
_MOVES: dict[str, tuple[Move, str]] = {
    "retry": ("retry", "retried"),
    "retry_fresh": ("restart", "started afresh"),
    "skip": ("skip", "skipped"),
    "stop": ("stop", "stopped"),
}
"""The actions that the lifecycle's own table allows or forbids."""


class SteeringPage(Page):
    @property
    def subject(self) -> str | None:
        """The task that this screen's actions mean."""
        return None

    @property
    def subjects_decision(self) -> Decision | None:
        queue = self.cockpit.orders.queue(self.run)
        return next((decision for decision in queue if decision.task and decision.task == self.subject), None)

    def task_in_view(self) -> str:
        assert self.subject is not None
        return self.subject

    def pane_in_view(self) -> "PaneView":
        """Bring the subject's pane into view, for `type`."""
        raise NotImplementedError

    def why_not(self, action: str) -> str:
        run, slots = self.run, self.cockpit.orders.slots(self.run)
        if run.state == "aborted" and action in (*_MOVES, "message", "edit", "revert"):
            return "The run is aborted."
        if action == "decide_task" and not self.subjects_decision:
            return "The selected task has nothing to decide."
        if action in _FOR_A_TASK:
            return (
                _why_not_for(run, self.subject, action)
                if self.subject in run.tasks
                else "No task is selected."
            )
        if action in ("more_slots", "fewer_slots", "abort") and run.state in ("landed", "aborted"):
            return f"The run is {run.state}."
        if action == "more_slots" and run.config.max_slots and slots >= run.config.max_slots:
            return f"`max_slots` allows no more than {run.config.max_slots}."
        return "A run needs one slot; pause it instead." if action == "fewer_slots" and slots <= 1 else ""

    def send(self, request: requests.AnyRequest, draft: str = "", settles: Decision | None = None) -> None:
        self.cockpit.orders.send(request, settles=settles, then=lambda: self.agreed(draft))

    def agreed(self, draft: str) -> None:
        """The engine has taken what was typed. After a refusal it is still there to send again."""
        self.cockpit.drafts.pop(draft, None)

    def settle(self, request: requests.AnyRequest, draft: str = "") -> None:
        """Send a request that ends whatever is to be decided on the subject."""
        self.send(request, draft)

    async def confirm(
        self,
        title: str,
        text: str,
        yes: tuple[str, requests.AnyRequest],
        other: tuple[str, requests.AnyRequest] | None = None,
    ) -> None:
        from dagmux_tui.screens.dialogs import Confirm

        more = (other[0], lambda: self.settle(other[1])) if other else None
        await self.cockpit.open(Confirm(title, paragraphs(text), yes[0], lambda: self.settle(yes[1]), more))

    def worktree(self) -> Path:
        worker = self.run.worker_of(self.task_in_view())
        assert worker is not None
        return Path(worker.worktree)

    async def action_decide_task(self) -> None:
        await self.cockpit.decide(self.subjects_decision)

    async def action_diff(self) -> None:
        from dagmux_tui.screens.changes import DiffScreen

        await self.cockpit.open(DiffScreen(self.task_in_view()))

    async def action_message(self) -> None:
        from dagmux_tui.screens.dialogs import Prompt

        task = self.task_in_view()
        draft = f"message {task}"
        await self.cockpit.open(
            Prompt(
                f"Message to {task}", lambda text: self.send(requests.Send(task, text), draft), draft=draft
            )
        )

    async def action_type(self) -> None:
        from dagmux_tui.screens.keyboard import KeyboardScreen

        await self.cockpit.open(KeyboardScreen(self.task_in_view(), self.pane_in_view()))

    async def action_scrollback(self) -> None:
        from dagmux_tui.screens.scrollback import ScrollbackScreen

        await self.cockpit.open(ScrollbackScreen(self.task_in_view()))

    def action_shell(self) -> None:
        self.cockpit.terminal.shell(self.worktree())

    def action_editor(self) -> None:
        self.cockpit.terminal.edit(self.worktree())

    def action_retry(self) -> None:
        self.settle(requests.Retry(self.task_in_view()))

    async def action_retry_fresh(self) -> None:
        task = self.task_in_view()
        text = "It starts again from the integration branch's tip. Its work so far is saved under a ref."
        await self.confirm(f"Retry {task} afresh?", text, ("retry afresh", requests.Retry(task, fresh=True)))

    async def action_skip(self) -> None:
        task, run = self.task_in_view(), self.run
        waiting = [id for id in dependents(run, task) if run.progress[id].state not in SATISFIED]
        text = (
            "Its work is not merged, and stays on its branch." if run.worker_of(task) else "It will not run."
        )
        if waiting:
            text += f"\nThese depend on it, and will be told that it is missing: {listing(waiting, 12)}."
        cascade = ("skip them too", requests.Skip(task, cascade=True)) if waiting else None
        await self.confirm(f"Skip {task}?", text, ("skip it", requests.Skip(task)), cascade)

    async def action_stop(self) -> None:
        task = self.task_in_view()
        text = "Its processes are ended and it counts as failed. Its worktree stays, and it can be retried."
        await self.confirm(f"Stop {task}?", text, ("stop it", requests.Stop(task)))

    async def action_revert(self) -> None:
        task = self.task_in_view()
        text = f"A new commit takes its change out of {self.run.integration}."
        if affected := dependents(self.run, task):
            text += f"\nThese depend on it: {listing(affected, 12)}."
        await self.confirm(f"Revert {task}?", text, ("revert it", requests.Revert(task)))

    def action_more_slots(self) -> None:
        self.cockpit.orders.send(requests.Slots(self.cockpit.orders.slots(self.run) + 1), quiet=True)

    def action_fewer_slots(self) -> None:
        self.cockpit.orders.send(requests.Slots(self.cockpit.orders.slots(self.run) - 1), quiet=True)

    async def action_abort(self) -> None:
        text = "Every worker is stopped. What is merged stays merged, and all other work stays on its branch."
        if self.run.state == "proposed":
            text = "Nothing has started, so nothing is lost."
        await self.confirm(f"Abort {self.run.name}?", text, ("abort the run", requests.Abort()))


def _why_not_for(run: Run, task: str | None, action: str) -> str:
    assert task is not None
    state, worker = run.progress[task].state, previewed(run, task)
    now = f"`{task}` is {state.replace('_', ' ')}"
    if action in _MOVES:
        move, verb = _MOVES[action]
        return "" if state in MOVES[move][0] else f"{now}, so it cannot be {verb}."
    if action == "revert":
        return "" if run.progress[task].merge and state == "merged" else f"Nothing of `{task}` is merged."
    if action == "edit":
        return "" if state == "pending" else f"{now}; only a pending task can be edited."
    if worker is None:
        return f"`{task}` has not started."
    if action in ("shell", "editor") and worker.removed:
        return f"The worktree of `{task}` is gone."
    if action in ("attach", "type") and (worker.removed or not worker.pane):
        return f"`{task}` has no window."
    if action == "type" and not worker.alive:
        return f"Nothing runs in the pane of `{task}`."
    if action == "message" and run.tasks[task].run:
        return f"`{task}` is a command, so nobody would read a message."
    return f"{now}, so nobody would read a message." if action == "message" and state not in IN_FLIGHT else ""


def dependents(run: Run, task: str) -> list[str]:
    """All that waits for a task, directly or not, in the plan's order."""
    from dagmux.plan.graph import descendants

    found = descendants(run.tasks, task)
    return [id for id in run.tasks if id in found]
