"""The actions that steer a task or a run. The main screen and the decisions share them."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dagmux.base.text import listing
from dagmux.plan.graph import descendants
from dagmux.plan.model import UNDER_WAY, Task
from dagmux.run import requests
from dagmux.run.places import LOCAL
from dagmux.run.query.ahead import describe_above
from dagmux.run.query.availability import unfinished_dependents
from dagmux.run.state import Decision, Run
from dagmux_tui.framework.registry import PageName
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys.actions import ATTACH, Action
from dagmux_tui.live.queue import Waiting
from dagmux_tui.live.workers import previewed
from dagmux_tui.text.spans import paragraphs

if TYPE_CHECKING:
    from dagmux_tui.widgets.pane import PaneView

DECIDE_TASK = Action("decide_task", "o", "open", "Open this task's decision")
DIFF = Action("diff", "d", "diff", "Open the task's whole diff")
MESSAGE = Action("message", "m", "message", "Send the worker a message")
TYPE = Action("type", "i", "type", "Type straight into the previewed pane")
SCROLLBACK = Action("scrollback", "s", "scrollback", "Scroll and search the pane's history")
SHELL = Action("shell", "!", "shell", "Open a shell in the task's worktree")
SHELL_BESIDE = Action(
    "shell_beside", "|", "shell beside", "Open a shell beside the worker, with its variables"
)
EDITOR = Action("editor", "E", "editor", "Open the task's worktree in $EDITOR")
TRY_TASK = Action("try_task", "V", "try it", "Try the task's result: a shell in a new worktree, set up")
TRY_RUN = Action("try_run", "W", "try it", "Try all that is merged: a shell in a new worktree, set up")
EDIT = Action("edit", "e", "edit", "Edit the task; once it has started, its checks and its files")
AMEND = Action("amend", "a", "amend", "Add a follow-up to the merged task")
RETRY = Action("retry", "r", "retry", "Retry the task in its worktree, or resume the session")
FRESH = Action("retry_fresh", "F", "fresh", "Retry from a clean base; the old work is saved under a ref")
SKIP = Action("skip", "S", "skip", "Skip the task, or it and all that depends on it")
STOP = Action("stop", "X", "stop", "End the task's processes")
REVERT = Action("revert", "U", "revert", "Take a merged task out of the integration branch")
MORE_SLOTS = Action("more_slots", "+ =", "more slots", "Add a slot")
AHEAD = Action("ahead", "Z", "work ahead", "Set how many finished tasks dependents may start on")
FEWER_SLOTS = Action("fewer_slots", "-", "fewer", "Take a slot away; nothing that runs is stopped")
ABORT = Action("abort", "A", "abort", "Abort the run; what is merged stays merged")

_NEEDS_A_WORKER = {action.name for action in (ATTACH, DIFF, TYPE, SCROLLBACK, SHELL, EDITOR)}
_NEEDS_A_TASK = {
    *_NEEDS_A_WORKER,
    *(a.name for a in (SHELL_BESIDE, TRY_TASK, EDIT, AMEND, MESSAGE, RETRY, FRESH, SKIP, STOP, REVERT)),
}


class TaskActionsPage(RunPage):
    @property
    def subject(self) -> str | None:
        """The task that this screen's actions mean."""
        return None

    @property
    def subjects_decision(self) -> Decision | None:
        queue = self.sender.queue(self.run)
        return next((decision for decision in queue if decision.task and decision.task == self.subject), None)

    def task_in_view(self) -> str:
        assert self.subject is not None
        return self.subject

    def pane_in_view(self) -> "PaneView":
        """Bring the subject's pane into view, for `type`."""
        raise NotImplementedError

    def request_for(self, action: str) -> requests.AnyRequest | None:
        match action:
            case "message":
                return requests.Send(self.task_in_view(), "")
            case "shell_beside":
                return requests.Shell(self.task_in_view())
            case "edit":
                return requests.EditChecks(self.task_in_view())
            case "amend":
                return requests.Add(Task("", amends=self.task_in_view()))
            case "try_task":
                return requests.Try("", self.task_in_view())
            case "try_run":
                return requests.Try("")
            case "retry" | "retry_fresh":
                return requests.Retry(self.task_in_view(), fresh=action == "retry_fresh")
            case "skip":
                return requests.Skip(self.task_in_view())
            case "stop":
                return requests.Stop(self.task_in_view())
            case "revert":
                return requests.Revert(self.task_in_view())
            case "more_slots":
                return requests.Slots(self.sender.slots(self.run) + 1)
            case "fewer_slots":
                return requests.Slots(self.sender.slots(self.run) - 1)
            case "abort":
                return requests.Abort()
        return None

    def why_unavailable(self, action: str) -> str:
        run = self.run
        if action == "decide_task" and not self.subjects_decision:
            return "The selected task has nothing to decide."
        if action in _NEEDS_A_TASK and self.subject not in run.tasks:
            return "No task is selected."
        if action in _NEEDS_A_WORKER:
            return _what_the_worker_lacks(run, self.task_in_view(), action)
        # The engine would lower the count to the cap, so the key would seem to do nothing.
        if action == "more_slots" and run.config.max_slots and self.sender.slots(run) >= run.config.max_slots:
            return f"`max_slots` allows no more than {run.config.max_slots}."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        task = self.run.tasks.get(self.subject or "")
        if task and task.run and action.name == "message":  # Few commands read their input.
            return action.reworded(footer=False)
        if task and action.name == "edit" and self.run.progress[task.id].state in UNDER_WAY:
            return action.reworded(footer=False)  # It is seldom wanted then, and the footer is full.
        return action

    def send(self, request: requests.AnyRequest, draft: str = "", settles: Decision | None = None) -> None:
        live = self.live

        def agreed() -> None:
            # After a refusal, what was typed is still there to send again.
            live.drafts.pop(draft, None)
            self.agreed(draft)

        live.sender.send(request, settles=settles, then=agreed)

    def agreed(self, draft: str) -> None:
        """Called once the engine has taken a request."""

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
        from dagmux_tui.framework.dialogs import Confirm

        more = (other[0], lambda: self.settle(other[1])) if other else None
        await self.cockpit.open_dialog(
            Confirm(title, paragraphs(text), yes[0], lambda: self.settle(yes[1]), more)
        )

    def worktree(self) -> Path:
        worker = self.run.worker_of(self.task_in_view())
        assert worker is not None
        return Path(worker.worktree)

    async def action_decide_task(self) -> None:
        decision = self.subjects_decision
        await self.decide(Waiting(self.live, decision) if decision else None)

    async def action_diff(self) -> None:
        await self.cockpit.open_page(PageName.DIFF, self.live, self.task_in_view())

    async def action_message(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        task = self.task_in_view()
        draft = f"message {task}"
        await self.cockpit.open_dialog(
            Prompt(
                f"Message to {task}", lambda text: self.send(requests.Send(task, text), draft), draft=draft
            )
        )

    async def action_type(self) -> None:
        await self.cockpit.open_page(
            PageName.TYPE_IN_PANE, self.live, self.task_in_view(), self.pane_in_view()
        )

    async def action_scrollback(self) -> None:
        await self.cockpit.open_page(PageName.SCROLLBACK, self.live, self.task_in_view())

    def action_shell(self) -> None:
        self.cockpit.terminal.shell(self.worktree())

    def action_shell_beside(self) -> None:
        handle, run, task = self.handle, self.run, self.task_in_view()
        self.fetch(
            partial(handle.request, requests.Shell(task)),
            lambda _: self.cockpit.terminal.attach(handle, run, task, to_shell=True),
        )

    def action_editor(self) -> None:
        self.cockpit.terminal.edit(self.worktree())

    def action_try_task(self) -> None:
        self._try_out(self.task_in_view())

    def action_try_run(self) -> None:
        self._try_out(None)

    def _try_out(self, task: str | None) -> None:
        self.cockpit.toast(self.cockpit.terminal.try_out(self.handle, task))

    async def action_edit(self) -> None:
        await self.cockpit.open_page(PageName.TASK_FORM, self.live, self.run.tasks[self.task_in_view()])

    async def action_amend(self) -> None:
        await self.cockpit.open_page(PageName.TASK_FORM, self.live, None, None, self.task_in_view())

    def action_retry(self) -> None:
        self.settle(requests.Retry(self.task_in_view()))

    async def action_retry_fresh(self) -> None:
        task = self.task_in_view()
        text = "It starts again from the integration branch's tip. Its work so far is saved under a ref."
        text += _built_on_it(self.run, task)
        await self.confirm(f"Retry {task} afresh?", text, ("retry afresh", requests.Retry(task, fresh=True)))

    async def action_skip(self) -> None:
        task, run = self.task_in_view(), self.run
        waiting = unfinished_dependents(run, task)
        text = (
            "Its work is not merged, and stays on its branch." if run.worker_of(task) else "It will not run."
        )
        if waiting:
            text += f"\nThese depend on it, and will be told that it is missing: {listing(waiting, 12)}."
        text += _built_on_it(run, task)
        cascade = ("skip them too", requests.Skip(task, cascade=True)) if waiting else None
        await self.confirm(f"Skip {task}?", text, ("skip it", requests.Skip(task)), cascade)

    async def action_stop(self) -> None:
        task = self.task_in_view()
        text = "Its processes are ended and it counts as failed. Its worktree stays, and it can be retried."
        if self.run.is_session:
            text = "Its agent is ended. Its worktree stays, and it can be resumed in its conversation."
        await self.confirm(f"Stop {task}?", text, ("stop it", requests.Stop(task)))

    async def action_revert(self) -> None:
        task = self.task_in_view()
        text = f"A new commit takes its change out of {self.run.integration}."
        if affected := dependents(self.run, task):
            text += f"\nThese depend on it: {listing(affected, 12)}."
        text += _built_on_it(self.run, task)
        await self.confirm(f"Revert {task}?", text, ("revert it", requests.Revert(task)))

    def action_more_slots(self) -> None:
        self.sender.send(requests.Slots(self.sender.slots(self.run) + 1), quiet=True)

    def action_fewer_slots(self) -> None:
        self.sender.send(requests.Slots(self.sender.slots(self.run) - 1), quiet=True)

    async def action_abort(self) -> None:
        text = "Every worker is stopped. What is merged stays merged, and all other work stays on its branch."
        if self.run.state == "proposed":
            text = "Nothing has started, so nothing is lost."
        await self.confirm(f"Abort {self.run.name}?", text, ("abort the run", requests.Abort()))


def _built_on_it(run: Run, task: str) -> str:
    built = describe_above(run, task)
    return f"\n{built} You will be asked what becomes of that work." if built else ""


def _what_the_worker_lacks(run: Run, task: str, action: str) -> str:
    """Why an action on a worker's pane or worktree is unavailable. These actions send no request."""
    worker = previewed(run, task)
    if worker is None:
        return f"`{task}` has not started."
    if action in ("shell", "editor") and worker.removed:
        return f"The worktree of `{task}` is gone."
    if action in ("shell", "editor") and worker.place != LOCAL:
        return f"The worktree of `{task}` is on {worker.host}. `dagmux shell {task}` opens a shell there."
    if action in ("attach", "type") and (worker.removed or not worker.pane):
        return f"`{task}` has no window."
    if action == "type" and not worker.alive:
        return f"Nothing runs in the pane of `{task}`."
    return ""


def dependents(run: Run, task: str) -> list[str]:
    """All that waits for a task, directly or not, in the plan's order."""
    found = descendants(run.tasks, task)
    return [id for id in run.tasks if id in found]
