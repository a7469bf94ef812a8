"""What Gate 1 can do about the plan itself: read it another way, or have the planner reorder it."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError, Refused
from dagmux.formats.registry import FORMATS
from dagmux.plan.model import Plan, Review
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Run
from dagmux_tui.framework.decision_layouts import GraphDecisionPage
from dagmux_tui.framework.dialogs import Prompt
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.spans import Para, code_spans

PARALLEL = Action("parallelise", "P", "parallel", "Have the planner find what can run at once")
FORMAT = Action("read_as", "f", "format", "Read the plan as another format")

POLL_SECONDS = 1


class _Planning(NamedTuple):
    planner: RunHandle
    plan: Plan
    output: Path


class PlanActionsPage(GraphDecisionPage):
    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self._planning: _Planning | None = None
        self._progress = ""
        """How far the planner is, as a sentence; empty while it is not at work."""
        self._reread = False
        """Whether the operator has asked for the next change of the decision, which then shows at once."""

    def show(self, status: Status) -> None:
        super().show(status)
        if self._reread and self.changed:
            self._reread = False
            self.app.call_later(self.perform, "decide")

    def planner_note(self) -> list[Para]:
        """The planner's progress, or else the sum of what it changed, or else the offer for a long chain."""
        changes = (finding.message for finding in self.run.setup.findings if finding.kind == "reordered")
        note = self._progress or next(changes, "")
        if not note and any(finding.kind == "long_chain" for finding in self.run.setup.findings):
            note = f"This is one long chain. {self.key(PARALLEL)} has the planner find what can run at once."
        return [Para(code_spans(note, "accent"))] if note else []

    def why_unavailable(self, action: str) -> str:
        if action in (PARALLEL.name, FORMAT.name):
            if self.run.setup.format not in FORMATS:
                return "This run has no plan file."
            return self.staleness() or self._progress
        return super().why_unavailable(action)

    async def action_read_as(self) -> None:
        hint = "A format, such as checklist or steps"
        await self.cockpit.open_dialog(
            Prompt("Read the plan as", self._read_as, hint=hint, verb="read", single=True)
        )

    async def action_parallelise(self) -> None:
        from dagmux.advice.long_chain import output_name

        title, name = "Write the reordered plan to", output_name(self.run.name)
        await self.cockpit.open_dialog(
            Prompt(title, self._start_planner, text=name, verb="plan", single=True)
        )

    def _read_as(self, format: str) -> None:
        self.fetch(partial(_reread, self.client, self.run, format.strip()), self._was_reread)

    def _was_reread(self, _: RunHandle) -> None:
        self._reread = True
        self.redraw()

    def _start_planner(self, name: str) -> None:
        output = self.client.repo.root / os.path.expanduser(name.strip())
        self.fetch(partial(_start, self.client, self.run, output), self._follow, "planner")

    def _follow(self, planning: _Planning) -> None:
        self._planning = planning
        self._poll()

    def _poll(self) -> None:
        if self._planning:
            self.fetch(partial(_outcome, self.client, self.run, self._planning), self._polled, "planner")

    async def _polled(self, outcome: Run | RunHandle | DagmuxError) -> None:
        if isinstance(outcome, RunHandle):
            await self.cockpit.open_run(outcome.name)
            return
        if isinstance(outcome, DagmuxError):
            self._planning, self._progress = None, ""
            self.cockpit.toast(str(outcome), "error")
        else:
            standing = "needs you" if outcome.decisions else "is at work"
            again = f"If you leave, {self.key(PARALLEL)} here picks it up."
            self._progress = f"The planner {standing} in the run `{outcome.name}`. {again}"
            self.set_timer(POLL_SECONDS, self._poll)
        self.redraw()


def _reread(client: Client, run: Run, format: str) -> RunHandle:
    from dagmux.client.plans import load_for_run

    chain = any(task.follows for task in run.tasks.values())
    plan = load_for_run(client, run.setup.source, chain=chain, format=format, name=run.name)
    return _propose(client, plan, run, run.name)


def _start(client: Client, run: Run, output: Path) -> _Planning:
    from msgspec.structs import replace

    from dagmux.client.planner.reorder import ordering_task
    from dagmux.client.planner.run import start_planner

    if output.suffix != ".toml" or output.exists():
        raise Refused(f"{output} exists already, or does not end in .toml.", "Choose another name.")
    setup, tasks = run.setup, tuple(run.tasks.values())
    plan = Plan(
        run.name,
        setup.source,
        setup.format,
        tasks,
        setup.goal,
        setup.base,
        None,
        setup.protected,
        setup.plan_config,
    )
    planner, _ = start_planner(client, replace(ordering_task(client, plan), agent=run.config.agent))
    return _Planning(planner, plan, output)


def _outcome(client: Client, run: Run, planning: _Planning) -> Run | RunHandle | DagmuxError:
    """The planner's run while it lasts, and then the run that takes the place of `run`, or the failure."""
    from dagmux.client.planner.reorder import withdraw, write_reordered
    from dagmux.client.planner.run import has_ended
    from dagmux.plan.load import load_plan

    try:
        if not has_ended(standing := planning.planner.load()):
            return standing
        write_reordered(*planning)
        plan = load_plan(str(planning.output), client.repo.root)
        withdraw(client, planning.plan)
        return _propose(client, plan, run, None)
    except DagmuxError as error:
        return error
    except OSError as error:
        return DagmuxError(f"{planning.output} cannot be written: {error.strerror}.", "Choose another file.")


def _propose(client: Client, plan: Plan, earlier: Run, name: str | None) -> RunHandle:
    """Takes `plan` to Gate 1, with the flags of the run `earlier`."""
    from dagmux.client.prepare import Options, prepare

    flags = earlier.setup.flags
    review = cast(Review | None, flags.get("review"))
    start = prepare(client, plan, Options(review=review, agent=flags.get("agent"), name=name))
    handle = client.run(start.setup.name)
    handle.request(start)
    return handle
