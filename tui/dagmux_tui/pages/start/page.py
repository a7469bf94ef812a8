"""Gate 1: all that the run would do, before it does any of it."""

from functools import partial

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import duration, listing, one_line
from dagmux.config.load import commands
from dagmux.formats.registry import describe
from dagmux.run import requests
from dagmux.run.query.ahead_summary import ahead_gain, ahead_warning, describe_ahead
from dagmux.run.query.plan_summary import caps, task_commands, unasked
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Run
from dagmux.schedule.reviews import Gain
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.decision import LATER, YES
from dagmux_tui.framework.decision_layouts import GRAPH_MOVES
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.pages.start.plan_actions import FORMAT, PARALLEL, PlanActionsPage
from dagmux_tui.text.plain_words import in_plain_words
from dagmux_tui.text.spans import Line, Para, code_spans, joined, line, paragraphs, section, table
from dagmux_tui.widgets.text_views import TextView

_LEVELS = {"error": ("✗ ", "failed"), "warning": ("! ", "bold attention"), "info": ("· ", "muted")}


class StartPage(PlanActionsPage):
    KIND = "Start this plan?"
    ACTIONS = ActionSet(
        "Starting a plan (Gate 1)",
        (
            YES.reworded("start", "Start the run, and agree to the commands listed"),
            task_actions.MORE_SLOTS.reworded("slot"),
            task_actions.FEWER_SLOTS.reworded("slot"),
            task_actions.AHEAD.reworded(help="Turn working ahead on, as proposed, or off"),
            PARALLEL,
            FORMAT,
            actions.DOWN.reworded("scroll"),
            *actions.SCROLLING[1:],
            *GRAPH_MOVES,
            task_actions.ABORT.reworded(),
            LATER.reworded("browse", "Browse and edit the tasks first"),
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision) -> None:
        super().__init__(live, decision)
        self._slots = TextView(classes="fits")
        self.graph.border_title, self.text_view.border_title = "Plan", "Before you start"
        self.text_view.add_class("wider")
        self._listed: object = None
        self._forecast_for: object = None
        self._gain: Gain | None = None

    def evidence(self) -> ComposeResult:
        yield self._slots
        yield from super().evidence()

    def named(self) -> Line:
        run = self.run
        todo = sum(progress.state == "pending" for progress in run.progress.values())
        done = f", {len(run.tasks) - todo} done already" if todo < len(run.tasks) else ""
        facts = line(counted(todo, "task"), (done, "muted"))
        return joined([line((run.name, "bold text")), facts])

    def present(self, status: Status) -> None:
        run, view = status.run, self.live.view
        slots = self.sender.slots(run)
        minutes = view.minutes_left if slots == run.head.slots else None
        forecast = f"  about {duration(max(1, round(minutes)) * 60)}" if minutes else ""
        keys = f"  ({self.key(task_actions.MORE_SLOTS)} and {self.key(task_actions.FEWER_SLOTS)} change it)"
        count = line((f" {counted(slots, 'slot')} ", "bold background on accent"), forecast, (keys, "muted"))
        reason = code_spans(f"By simulation, {run.setup.slots_reason}", "muted")
        self._slots.show([Para(count), Para(reason), *self._ahead(run), *self.planner_note()])
        if all(progress.state == "pending" for progress in run.progress.values()):
            self.graph.show_tasks(run.tasks)
        else:
            self.graph.show(status)
        if self._listed != (run.setup, run.tasks, run.ahead):
            self._listed = (run.setup, run.tasks, run.ahead)
            self.text_view.show(_facts(run, self.key(FORMAT)))

    def _ahead(self, run: Run) -> list[Para]:
        """The forecast is worked out aside, since a large plan takes a moment."""
        if self._forecast_for != (inputs := (run.setup, run.tasks, run.head.slots, run.ahead)):
            self._forecast_for, self._gain = inputs, None
            self.fetch(lambda: ahead_gain(run), partial(self._show_gain, inputs), "ahead")
        if not (self._gain and (run.ahead or self._gain.is_worthwhile)):
            return []
        key = f"  ({self.key(task_actions.AHEAD)} turns it {'off' if run.ahead else 'on'})"
        return [Para(line(describe_ahead(run, self._gain), (key, "muted")))]

    def _show_gain(self, inputs: object, gain: Gain) -> None:
        if inputs == self._forecast_for:
            self._gain = gain
            self.redraw()

    def action_ahead(self) -> None:
        count = 0 if self.run.ahead else (self._gain or ahead_gain(self.run)).with_ahead.ahead
        self.sender.send(requests.Ahead(count), quiet=True)

    def relabel(self, action: Action) -> Action:
        return (
            action.reworded(footer=self.text_view.max_scroll_y > 0)
            if action.name == "down"
            else super().relabel(action)
        )


def _facts(run: Run, format_key: str) -> list[Para]:
    apart = ("left_out", "kept_reader", "reordered", "long_chain")
    findings = [finding for finding in run.setup.findings if finding.kind not in apart]
    findings.sort(key=lambda finding: list(_LEVELS).index(finding.level))
    found = [
        Para(code_spans(in_plain_words(one_line(f.message, 1000))), line(_LEVELS[f.level])) for f in findings
    ]
    reading = "" if run.setup.format == "toml" else describe(run.setup.format)
    if reading:
        reading += f" {format_key} reads it another way."
    serious = sum(finding.level != "info" for finding in findings)
    if run.ahead and (warning := ahead_warning(run)):
        found.insert(serious, Para(code_spans(warning), line(_LEVELS["warning"])))
        serious += 1
    todo = [task for task in run.tasks.values() if run.progress[task.id].state == "pending"]
    agents = dict.fromkeys(task.agent or run.config.agent or "" for task in todo if not task.run)
    people = sum(task.checkpoint or run.review_of(task.id) == "human" for task in todo)
    work = [
        ("only", listing(run.head.selection or (), 20)),
        ("agents", ", ".join(agents)),
        ("review", f"you review {people} of {counted(len(todo), 'task')}"),
    ]
    none = [Para(line(("✓ ", "merged"), "None."))]
    return [
        *section("Goal", paragraphs(one_line(run.setup.goal, 160))),
        *section("Warnings", found[:serious] or none),
        *section("What the planner changed", _messages(run, "reordered")),
        *section(
            "Commands that will run", table([*commands(run.config), *task_commands(todo)], most=16) or none
        ),
        *section(
            "How it was read",
            [Para(code_spans(reading)), *_messages(run, "kept_reader", "left_out")] if reading else [],
        ),
        *section("Work", table(work)),
        *section("Agents may run unasked", table(unasked(run.config, todo))),
        *section("Loops and their caps", table(caps(run.config, todo), most=16)),
        *section("Advice", found[serious:]),
    ]


def _messages(run: Run, *kinds: str) -> list[Para]:
    messages = (finding.message for finding in run.setup.findings if finding.kind in kinds)
    return [Para(code_spans(one_line(message, 1000)), line(_LEVELS["info"])) for message in messages]
