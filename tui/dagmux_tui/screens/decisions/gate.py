"""Gate 1: all that the run would do, before it does any of it."""

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import duration, listing, one_line
from dagmux.config.load import commands
from dagmux.run.query.plan_summary import caps, task_commands
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Run
from dagmux_tui import actions
from dagmux_tui.actions import Action, Context
from dagmux_tui.prose import Line, Para, code_spans, joined, line, paragraphs, section, table
from dagmux_tui.screens import steering
from dagmux_tui.screens.decisions.base import LATER, YES
from dagmux_tui.screens.decisions.reading import GRAPH_MOVES, GraphPage
from dagmux_tui.widgets.sheets import Sheet

_LEVELS = {"error": ("✗ ", "failed"), "warning": ("! ", "bold attention"), "info": ("· ", "muted")}


class GateScreen(GraphPage):
    KIND = "Gate 1"
    ACTIONS = Context(
        "Gate 1",
        (
            YES.saying("start", "Start the run, and agree to the commands listed"),
            steering.MORE_SLOTS.saying("slot"),
            steering.FEWER_SLOTS.saying("slot"),
            actions.DOWN.saying("scroll"),
            *actions.SCROLLING[1:],
            *GRAPH_MOVES,
            steering.ABORT.saying(),
            LATER.saying("browse", "Browse and edit the tasks first"),
        ),
    )

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self._slots = Sheet(classes="fits")
        self.graph.border_title, self.sheet.border_title = "Plan", "Before you start"
        self.sheet.add_class("wider")
        self._listed: object = None

    def evidence(self) -> ComposeResult:
        yield self._slots
        yield from super().evidence()

    def named(self) -> Line:
        run = self.run
        todo = sum(progress.state == "pending" for progress in run.progress.values())
        done = f", {len(run.tasks) - todo} done already" * (todo < len(run.tasks))
        facts = line(counted(todo, "task"), (f"{done}, on ", "muted"), run.setup.base)
        return joined([line((run.name, "bold text")), facts])

    def present(self, status: Status) -> None:
        run, moment = status.run, self.cockpit.moment
        slots = self.cockpit.orders.slots(run)
        minutes = moment.minutes_left if moment and slots == run.head.slots else None
        forecast = f"  about {duration(max(1, round(minutes)) * 60)}" if minutes else ""
        keys = f"  ({self.key(steering.MORE_SLOTS)} and {self.key(steering.FEWER_SLOTS)} change it)"
        count = line((f" {counted(slots, 'slot')} ", "bold background on accent"), forecast, (keys, "muted"))
        self._slots.show([Para(count), Para(code_spans(f"The proposal: {run.setup.slots_reason}", "muted"))])
        if all(progress.state == "pending" for progress in run.progress.values()):
            self.graph.show_tasks(run.tasks)
        else:
            self.graph.show(status)
        if self._listed != (run.setup, run.tasks):
            self._listed = (run.setup, run.tasks)
            self.sheet.show(_facts(run))

    def worded(self, action: Action) -> Action:
        return (
            action.saying(footer=self.sheet.max_scroll_y > 0)
            if action.name == "down"
            else super().worded(action)
        )


def _facts(run: Run) -> list[Para]:
    findings = sorted(run.setup.findings, key=lambda finding: list(_LEVELS).index(finding.level))
    found = [Para(code_spans(one_line(f.message, 1000)), line(_LEVELS[f.level])) for f in findings]
    serious = sum(finding.level != "info" for finding in findings)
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
        *section(
            "Commands that will run", table([*commands(run.config), *task_commands(todo)], most=16) or none
        ),
        *section("Work", table(work)),
        *section("Loops and their caps", table(caps(run.config, todo), most=16)),
        *section("Advice", found[serious:]),
    ]
