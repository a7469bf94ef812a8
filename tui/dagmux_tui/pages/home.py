"""The home screen: the repository's runs, live and past, and the plans that it holds."""

import os
from functools import partial
from pathlib import Path

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import duration, one_line
from dagmux.client.connection import Client
from dagmux.client.repositories import checked_out
from dagmux.errors import DagmuxError
from dagmux.run.query import sessions
from dagmux.run.state import FINISHED, Run
from dagmux_tui.framework.page import Page
from dagmux_tui.framework.registry import PageName
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import NEW, NEW_TASK, Action, ActionSet
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip_name, fit
from dagmux_tui.text.marks import RUNS
from dagmux_tui.text.spans import Line, line
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.repaint import in_view
from dagmux_tui.widgets.text_views import FixedRows, Row, RowList, rich_text

REFRESH_SECONDS = 2
PAST_RUNS = 30
"""Only the latest finished runs are listed; `dagmux --run NAME` opens any."""
_RUN, _PLAN = "run", "plan"
"""A row's key is one of these kinds, a space, and the run's name or the plan's path."""
_WAYS = {
    'dagmux plan "GOAL" -o plan.toml': "have an agent write a plan",
    "dagmux init": "propose set-up commands and gates",
    "dagmux demo": "see a whole run, without an agent",
}


class HomePage(Page):
    ACTIONS = ActionSet(
        "Home",
        (
            actions.CHOOSE.reworded("open", "Open the run, or look over the plan before it starts"),
            NEW.reworded("new session"),
            NEW_TASK.reworded(help="Start a task from a prompt, in a run of its own", footer=False),
            Action("open_plan", "o", "other plan", "Open a plan by its path", footer=True),
            actions.ALL.reworded("all repositories", "Show the agents of all repositories"),
            actions.THEMES.reworded(),
            *actions.SCROLLING,
            actions.BACK,
        ),
    )

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._list = FixedRows(), RowList(classes="panel")
        self._runs: list[Run] | None = None
        self._plans: dict[Path, Line] | None = None
        self._opening, self._branch = "", checked_out(self.client.repo)
        self._moved = False

    def body(self) -> ComposeResult:
        yield from (self._heading, self._list)

    def on_mount(self) -> None:
        self._draw()
        self._reload_runs()
        self.call_after_refresh(self.fetch, partial(_plans, self.client.repo.root), self._found)
        self.set_interval(REFRESH_SECONDS, self._reload_runs)

    def on_resize(self) -> None:
        self._draw()

    def on_row_list_clicked(self, clicked: RowList.Clicked) -> None:
        self._moved = True
        if clicked.twice:
            self.app.call_later(self.perform, "choose")

    def why_unavailable(self, action: str) -> str:
        if action == "back" and len(self.cockpit.pages()) == 1:
            return "No run is open."
        if action in ("choose", "open_plan") and self._opening:
            return f"{self._opening} is being read."
        return "There is no run and no plan to open." if action == "choose" and not self._list.cursor else ""

    def move(self, direction: Direction) -> None:
        self._moved = True
        self._list.move(direction)

    async def action_choose(self) -> None:
        kind, _, name = (self._list.cursor or "").partition(" ")
        if kind == _RUN:
            await self.cockpit.open_run(name)
        elif run := self._live_run(Path(name)):
            # Running the plan again would undo the edits made here, its flags and a pause.
            await self.cockpit.open_run(run.name)
        else:
            self._propose(name)

    async def action_new_session(self) -> None:
        await self.cockpit.open_page(PageName.SESSION_FORM)

    async def action_new_task(self) -> None:
        await self.cockpit.open_page(PageName.TASK_FORM, None)

    async def action_all_repositories(self) -> None:
        await self.cockpit.open_all()

    async def action_open_plan(self) -> None:
        from dagmux_tui.framework.dialogs import Prompt

        hint = "A plan's file or folder, or a github: query"
        await self.cockpit.open_dialog(
            Prompt("Open a plan", self._propose, hint=hint, draft="plan", verb="open", single=True)
        )

    def _live_run(self, plan: Path) -> Run | None:
        source = str(plan.resolve())
        live = (run for run in self._runs or () if run.state not in ("landed", "aborted"))
        return next((run for run in live if run.setup.source == source), None)

    def _propose(self, source: str) -> None:
        client = self.client

        def propose() -> tuple[str, str] | DagmuxError:
            from dagmux.client.plans import load_for_run
            from dagmux.client.prepare import Options, prepare

            try:
                start = prepare(client, load_for_run(client, source), Options())
                return start.setup.name, client.run(start.setup.name).request(start)
            except DagmuxError as error:
                return error

        async def proposed(outcome: tuple[str, str] | DagmuxError) -> None:
            self._opening = ""
            if isinstance(outcome, DagmuxError):
                self.cockpit.toast(str(outcome), "error")
                self._draw()
                return
            name, reply = outcome
            await self.cockpit.open_run(name)
            if edits := reply.rpartition("\n")[0]:
                self.cockpit.toast(edits, "warning")

        self._opening = os.path.basename(source) or source
        self._draw()
        self.fetch(propose, proposed)

    def _reload_runs(self) -> None:
        if in_view(self):
            self.fetch(partial(_runs, self.client), self._seen, "runs")

    def _seen(self, runs: list[Run]) -> None:
        self._runs = runs
        self._draw()

    def _found(self, plans: dict[Path, Line]) -> None:
        self._plans = plans
        self._draw()

    def _draw(self) -> None:
        root, runs, cells = self.client.repo.root, self._runs or [], self.app.size.width
        self._heading.show_prefix(wording.place(root, self._branch, cells))
        self._heading.show([Row(line(("Runs and plans", "bold text")))])
        names = min(cells // 4, max((len(run.name) for run in runs), default=0))
        rows = {run.name: _run_row(run, names, self.cockpit.clock()) for run in runs}
        plans = {path: os.path.relpath(path, root) for path in self._plans or ()}
        paths = min(cells // 2, max(map(len, plans.values()), default=0))
        sections = {
            "Live runs": [rows[run.name] for run in runs if run.state not in FINISHED],
            "Plans": [
                _plan_row(path, fit(clip_name(plans[path], paths), paths + 2), about, self._live_run(path))
                for path, about in (self._plans or {}).items()
            ],
            "Closed sessions": [rows[run.name] for run in runs if run.state == "closed"],
            "Past runs": [rows[run.name] for run in runs if run.state in FINISHED - {"closed"}],
        }
        listed = [
            row
            for title, own in sections.items()
            if own
            for row in (Row(), Row(line((f" {title}", "bold muted"))), *own)
        ]
        if self._runs == [] and self._plans == {}:
            listed = [Row(), Row(line(" No run yet, and no plan in this repository."))]
        ways = {self.key(NEW): "start an agent from a prompt, now", **_WAYS}
        listed += [Row(), Row(line((" To begin", "bold muted")))]
        listed += [Row(line((f"  {way:<33}", "accent"), (what, "muted"))) for way, what in ways.items()]
        self._list.show(listed)
        if not self._moved:  # Runs and plans arrive in either order.
            self._list.move("first")
        self._list.border_subtitle = (
            rich_text(self, line(f"Reading {self._opening}…")) if self._opening else None
        )
        self.show_keys()


def _runs(client: Client) -> list[Run]:
    """The runs, newest first."""
    heads = dict(reversed(client.heads().items()))
    past = [name for name, head in heads.items() if head.state in FINISHED][:PAST_RUNS]
    shown = (name for name, head in heads.items() if head.state not in FINISHED or name in past)
    return [client.run(name).status().run if heads[name].session else client.load(name) for name in shown]


def _plans(root: Path) -> dict[Path, Line]:
    from dagmux.formats.discovery import discover
    from dagmux.plan.load import read_plan

    plans = {}
    for path in discover(root):
        try:
            plan = read_plan(str(path), root)
        except DagmuxError as error:
            plans[path] = line((one_line(error.message.removeprefix(str(path)).lstrip(": ")), "failed"))
            continue
        errors = sum(finding.level == "error" for finding in plan.findings)
        plans[path] = line(
            counted(sum(not task.done for task in plan.tasks), "open task").ljust(14),
            (f"  {counted(errors, 'error')}" if errors else "", "failed"),
            (f"  {plan.format}", "muted"),
            (f"  {one_line(plan.goal)}", "muted"),
        )
    return plans


def _plan_row(path: Path, name: str, about: Line, run: Run | None) -> Row:
    state = line((f"runs as {clip_name(run.name, 24)} ", "running")) if run else ()
    return Row(line("  ≡ ", name, *about), state, f"{_PLAN} {path}")


def _run_row(run: Run, names: int, now: float) -> Row:
    (glyph, meaning), needs = RUNS[run.state], len(run.decisions)
    age = now - (run.head.ended or run.head.created)
    left = line(
        (f"  {glyph} ", meaning),
        (fit(clip_name(run.name, names), names + 2), "bold text"),
        (f"{sessions.turn(run) if run.is_session else run.state:<12}", meaning),
        *(line((sessions.title(run), "muted")) if run.is_session else wording.merged(run)),
        (f"  {wording.needs_you(needs)}" if needs else "", "bold attention"),
    )
    ago = counted(int(age // 86400), "day") if age >= 86400 else duration(age)
    return Row(left, line((f"{ago} ago ", "muted")), f"{_RUN} {run.name}")
