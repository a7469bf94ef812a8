"""The main page's actions on the whole run."""

import os
from functools import partial
from pathlib import Path

from dagmux.client.connection import Client
from dagmux.client.repositories import short_path
from dagmux.errors import DagmuxError, Refused
from dagmux.run import requests
from dagmux.run.query import pull_requests
from dagmux_tui.framework.registry import PageName
from dagmux_tui.framework.task_actions import TaskActionsPage
from dagmux_tui.text.spans import line, paragraphs
from dagmux_tui.widgets.text_views import Row


class RunActionsPage(TaskActionsPage):
    def request_for(self, action: str) -> requests.AnyRequest | None:
        match action:
            case "pause":
                return requests.Resume() if self._is_paused else requests.Pause()
            case "sync":
                return requests.Sync()
            case "ahead":
                return requests.Ahead(self.run.ahead)
            case "land":
                return requests.Land()
            case "clean":
                return requests.Clean()
        return super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        head = self.run.head
        if action in ("show_pull_request", "send_feedback") and not head.pull_requests:
            return f"`{self.run.name}` has no pull request."
        if action == "send_feedback" and (refusal := pull_requests.why_no_agent(self.run)):
            return refusal.message
        if action == "send_feedback" and self._is_sending_feedback:
            return "The feedback is on its way."
        if action == "land" and head.landed and head.tip == head.landed and not head.session:
            return "All that is merged has landed."
        return super().why_unavailable(action)

    @property
    def _is_paused(self) -> bool:
        return self.run.state == "paused" or bool(self.run.head.paused)

    async def action_new_task(self) -> None:
        live = None if self.run.state == "aborted" or self.run.is_session else self.live
        self.cockpit.client = self.client
        await self.cockpit.open_page(PageName.TASK_FORM, live, None, self.subject)

    async def action_new_session(self) -> None:
        if self.cockpit.shows_all:
            await self._ask_for_repository()
        else:
            await self.cockpit.open_page(PageName.SESSION_FORM)

    async def _ask_for_repository(self) -> None:
        from dagmux_tui.framework.dialogs import Picker

        repos = {str(repo.root): repo for repo in self.cockpit.survey.repos}
        if not repos:
            raise Refused("dagmux knows no repository yet.", "Run `dagmux` inside one.")
        selected = self.client.repo.root if self.has_run else None
        rows = [
            Row(line((f" {root.name}", "bold text"), (f"  {short_path(root)}", "muted")), key=str(root))
            for root in sorted(map(Path, repos), key=lambda root: (root != selected, root.name))
        ]

        async def chosen(root: str) -> None:
            self.cockpit.client = Client(repos[root])
            await self.cockpit.open_page(PageName.SESSION_FORM)

        await self.cockpit.open_dialog(Picker("In which repository?", rows, chosen))

    def action_pause(self) -> None:
        if not self._is_paused:
            self.sender.send(requests.Pause(), quiet=True)  # The header shows the pause.
        else:
            self.resume()

    async def action_ahead(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        title = "Work ahead by how many finished tasks? (0 is off)"
        await self.cockpit.open_dialog(
            Prompt(title, self._set_ahead, text=str(self.run.ahead), verb="set", single=True)
        )

    def _set_ahead(self, text: str) -> None:
        if not (text.strip().isdecimal() and len(text) < 10):
            raise Refused("That is not a count of tasks.", "Give a whole number, such as 4.")
        self.sender.send(requests.Ahead(int(text)))

    async def action_land(self) -> None:
        await self.cockpit.open_page(PageName.LANDING, self.live)

    async def action_clean(self) -> None:
        text = "Finished worktrees, branches and windows are removed. Work that is not merged stays."
        force = ("remove that too, once it is saved under refs/dagmux/rescue/", requests.Clean(force=True))
        await self.confirm("Clean up?", text, ("clean up", requests.Clean()), force)

    async def action_save_plan(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        title = f"Save the plan as (in {self.client.repo.root})"
        await self.cockpit.open_dialog(
            Prompt(title, self._save, text=f"{self.run.name}.toml", verb="save", single=True)
        )

    async def action_wall(self) -> None:
        await self.cockpit.open_page(PageName.WALL, self.live, self.subject)

    async def action_timeline(self) -> None:
        await self.cockpit.open_page(PageName.TIMELINE, self.live, self.subject)

    async def action_contention(self) -> None:
        await self.cockpit.open_page(PageName.CONTENTION, self.live)

    async def action_permissions(self) -> None:
        await self.cockpit.open_page(PageName.PERMISSIONS, self.live)

    async def action_show_pull_request(self) -> None:
        await self.cockpit.open_page(PageName.PULL_REQUEST, self.live)

    def action_send_feedback(self) -> None:
        self.cockpit.toast("Asking GitHub…")
        self.fetch(partial(self.handle.send_feedback, "new"), self.cockpit.toast, "feedback")

    @property
    def _is_sending_feedback(self) -> bool:
        return any(group == "feedback" for _, group, _ in self.cockpit.fetching)

    async def action_report(self) -> None:
        await self.cockpit.open_page(PageName.REPORT, self.live)

    async def action_home(self) -> None:
        self.cockpit.client = self.client
        await self.cockpit.open_page(PageName.HOME)

    def resume(self) -> None:
        """Resume with the configuration read anew, asking first where its commands have changed."""
        from dagmux.client.prepare import prepare_resume

        live, client, run = self.live, self.client, self.run

        def prepared() -> tuple[requests.Resume, str]:
            try:
                return prepare_resume(client, run), ""
            except Refused as refusal:
                return prepare_resume(client, run, yes=True), refusal.message

        async def go(outcome: tuple[requests.Resume, str]) -> None:
            request, question = outcome
            if not question:
                live.sender.send(request)
            elif self.has_run and self.live is live:
                question = question.replace("\n  ", "\n")
                await self.confirm("Agree to these commands?", question, ("agree, and resume", request))

        self.fetch(prepared, go, "resume")

    async def _save(self, name: str) -> None:
        from dagmux_tui.framework.dialogs import Confirm

        path = self.client.repo.root / os.path.expanduser(name)
        save = partial(self._write_plan, path)
        if path.is_file():
            text = paragraphs(f"{path} exists. Its content, comments included, is replaced.")
            await self.cockpit.open_dialog(Confirm("Replace the file?", text, "replace it", save))
        else:
            save()

    def _write_plan(self, path: Path) -> None:
        from dagmux.formats.native.writer import dump_plan
        from dagmux.plan.model import Plan

        run, setup = self.run, self.run.setup
        tasks = tuple(run.tasks.values())
        plan = Plan(
            run.name,
            str(path),
            "toml",
            tasks,
            setup.goal,
            setup.base,
            run.head.slots,
            setup.protected,
            setup.plan_config,
        )
        try:
            path.write_bytes(dump_plan(plan, path.parent).encode(errors="replace"))
        except OSError as error:
            raise DagmuxError(f"{path} cannot be written: {error.strerror}.") from None
        self.cockpit.toast(f"Saved {path}")
