"""The main page's actions on a session."""

from functools import partial

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.plan.model import STUCK
from dagmux.run import requests
from dagmux.run.query import sessions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.queue import Waiting
from dagmux_tui.live.run import LiveRun
from dagmux_tui.pages.main.run_actions import RunActionsPage
from dagmux_tui.text.spans import paragraphs

_NOT_IN_THE_FOOTER = {"diff", "edit", "pause", "more_slots", "fewer_slots", "timeline", "wall"}


class SessionActionsPage(RunActionsPage):
    def request_for(self, action: str) -> requests.AnyRequest | None:
        match action:
            case "land" | "propose_session" if self.run.is_session:
                return requests.Land(pr=action != "land", accept_dirty=True)
            case "retry" if self.run.is_session:
                return requests.Resume()
            case "close_session" | "propose_session":
                return requests.Close()  # Only a session takes this.
            case "retitle_session":
                return requests.Rename(title="a title")
            case "rename_branch":
                return requests.Rename(branch="a-branch")
        return super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        run = self.run
        if (
            run.is_session
            and action == "retry"
            and not (self._is_at_rest or self.live.view.status.has_drifted)
        ):
            return f"`{run.name}` is running."
        if run.is_session and action == "abort":
            return "A session is closed, not aborted."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if not self.run.is_session:
            return super().relabel(action)
        if action.name == "retry":
            return action.reworded("resume")
        if action.name == "propose_session" and self.run.head.pull_requests:
            return action.reworded("push")
        return action.reworded(footer=False) if action.name in _NOT_IN_THE_FOOTER else action

    @property
    def _is_at_rest(self) -> bool:
        run = self.run
        return sessions.turn(run) in ("stopped", "closed") or run.progress[run.name].state in STUCK

    def action_retry(self) -> None:
        if self.run.is_session:
            self.resume()
        else:
            super().action_retry()

    async def action_land(self) -> None:
        if self.run.is_session:
            self._begin_landing(requests.Land(review=True))
        else:
            await super().action_land()

    def action_propose_session(self) -> None:
        self._begin_landing(requests.Land(pr=True, review=True))

    async def action_close_session(self) -> None:
        run = self.run
        text = f"Its agent ends, and its worktree goes. Its work stays on {run.progress[run.name].branch}."
        if sessions.of(run).worktree:
            text = "Its agent ends. Your worktree stays as it is."
        text += "\nIt is then listed on the home screen, and can be resumed in its conversation."
        await self.confirm(f"Close {run.name}?", text, ("close it", requests.Close()))

    async def action_retitle_session(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        def rename(text: str) -> None:
            self.send(requests.Rename(title=text))

        title = f"The title of {self.run.name}"
        prompt = Prompt(title, rename, text=sessions.title(self.run), verb="rename", single=True)
        await self.cockpit.open_dialog(prompt)

    async def action_rename_branch(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        def rename(text: str) -> None:
            self.send(requests.Rename(branch=text))

        name = self.run.name
        branch = self.run.progress[name].branch or ""
        prompt = Prompt(f"The branch of {name}", rename, text=branch, verb="rename", single=True)
        await self.cockpit.open_dialog(prompt)

    def _begin_landing(self, how: requests.Land) -> None:
        """Name the files that were dirty from before, ask for the message, and have the work checked."""
        from dagmux_tui.framework.dialogs import Confirm, Prompt

        live, run, draft = self.live, self.run, f"commit message {self.run.name}"

        def send(message: str) -> None:
            request = replace(how, message=message, accept_dirty=True)
            live.sender.send(request, quiet=True, then=partial(self._ready_to_land, live, draft))

        async def ask_for_message(suggested: str) -> None:
            is_pr = sessions.lands_as_pull_request(run, how.pr)
            title = (
                f"Push {run.name} with the message" if is_pr else f"Land {run.name} on {run.setup.base} as"
            )
            await self.cockpit.open_dialog(Prompt(title, send, text=suggested, draft=draft, verb="check it"))

        # These ask git for little, and the keys that follow must find the dialog open.
        suggested, dirty = live.handle.suggested_message(run), live.handle.dirty_from_before(run)
        ask = partial(ask_for_message, suggested)
        if dirty:
            text = paragraphs(f"These were uncommitted before the session began: {listing(dirty, 30)}.")
            question = Confirm("Commit these too?", text, "commit them", ask)
            self.cockpit.follow_ups.append(partial(self.cockpit.open_dialog, question))
        else:
            self.cockpit.follow_ups.append(ask)

    def _ready_to_land(self, live: LiveRun, draft: str) -> None:
        live.drafts.pop(draft, None)
        if self.app.screen is self and self._live is live:  # Otherwise it waits in the queue.
            self.app.call_later(self._open_review, live)

    async def _open_review(self, live: LiveRun) -> None:
        from dagmux_tui.framework.decision import DecisionPage

        if decision := live.run.decisions.get(live.run.name):
            await self.decide(Waiting(live, decision))
            if isinstance(page := self.app.screen, DecisionPage):
                page.opened_unasked = self.cockpit.clock()
