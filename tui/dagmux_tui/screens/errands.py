"""The main screen's actions on the whole run. Each imports the screen it opens, to keep the start quick."""

import os
from functools import partial
from pathlib import Path

from dagmux.errors import DagmuxError, Refused
from dagmux.run import requests
from dagmux.run.state import FINISHED
from dagmux_tui.actions import Action
from dagmux_tui.prose import paragraphs
from dagmux_tui.screens.steering import SteeringPage

NEW = Action("new_task", "n", "new", "Start a task from a prompt", footer=True)


class ErrandsPage(SteeringPage):
    def why_not(self, action: str) -> str:
        run = self.run
        if action == "pause" and run.state in (*FINISHED, "proposed"):
            return f"The run is {run.state}."
        if action == "sync" and run.head.tip is None:
            return f"The run is {run.state}."
        if action == "land":
            if not any(progress.merge for progress in run.progress.values()):
                return "Nothing is merged yet."
            return "All that is merged has landed." if run.head.tip == run.head.landed else ""
        return super().why_not(action)

    async def action_new_task(self) -> None:
        from dagmux_tui.screens.form import TaskForm

        await self.cockpit.open(
            TaskForm(None if self.run.state == "aborted" else self.run, near=self.subject)
        )

    async def action_edit(self) -> None:
        from dagmux_tui.screens.form import TaskForm

        await self.cockpit.open(TaskForm(self.run, self.run.tasks[self.task_in_view()]))

    def action_pause(self) -> None:
        if self.run.state != "paused" and not self.run.head.paused:
            self.cockpit.orders.send(requests.Pause(), quiet=True)  # The header says it.
        else:
            self._resume()

    async def action_land(self) -> None:
        from dagmux_tui.screens.decisions.landing import LandingScreen

        await self.cockpit.open(LandingScreen())

    async def action_clean(self) -> None:
        text = "Finished worktrees, branches and windows are removed. Work that is not merged stays."
        force = ("remove that too, once it is saved under refs/dagmux/rescue/", requests.Clean(force=True))
        await self.confirm("Clean up?", text, ("clean up", requests.Clean()), force)

    async def action_save_plan(self) -> None:
        from dagmux_tui.screens.dialogs import Prompt

        title = f"Save the plan as (in {self.client.repo.root})"
        await self.cockpit.open(
            Prompt(title, self._save, text=f"{self.run.name}.toml", verb="save", single=True)
        )

    async def action_wall(self) -> None:
        from dagmux_tui.screens.wall import WallScreen

        await self.cockpit.open(WallScreen(self.subject))

    async def action_timeline(self) -> None:
        from dagmux_tui.screens.timeline import TimelineScreen

        await self.cockpit.open(TimelineScreen(self.subject))

    async def action_contention(self) -> None:
        from dagmux_tui.screens.contention import ContentionScreen

        await self.cockpit.open(ContentionScreen())

    async def action_report(self) -> None:
        from dagmux_tui.screens.report import ReportScreen

        await self.cockpit.open(ReportScreen())

    async def action_home(self) -> None:
        from dagmux_tui.screens.home import HomeScreen

        await self.cockpit.open(HomeScreen())

    def _resume(self) -> None:
        """Resume with the configuration read anew, asking first where its commands have changed."""
        from dagmux.client.prepare import prepare_resume

        client, run = self.client, self.run

        def prepared() -> tuple[requests.Resume, str]:
            try:
                return prepare_resume(client, run), ""
            except Refused as refusal:
                return prepare_resume(client, run, yes=True), refusal.message

        async def go(outcome: tuple[requests.Resume, str]) -> None:
            request, question = outcome
            if question:
                question = question.replace("\n  ", "\n")
                await self.confirm("Agree to these commands?", question, ("agree, and resume", request))
            else:
                self.send(request)

        self.fetch(prepared, go, "resume")

    async def _save(self, name: str) -> None:
        from dagmux_tui.screens.dialogs import Confirm

        path = self.client.repo.root / os.path.expanduser(name)
        save = partial(self._write_plan, path)
        if path.is_file():
            text = paragraphs(f"{path} exists. Its content, comments included, is replaced.")
            await self.cockpit.open(Confirm("Replace the file?", text, "replace it", save))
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
        self.cockpit.say(f"Saved {path}")
