"""The keys of the main screen. The footer shows the first of them that are available and fit."""

from dagmux_tui import actions
from dagmux_tui.actions import Action, Context, under
from dagmux_tui.screens import steering
from dagmux_tui.screens.errands import NEW

_RUN, _TASK, _VIEWS, _MOVING, _HARM = "The run", "The selected task", "Views", "Moving", "These ask first"

KEYS = Context(
    "The main screen",
    (
        *under(
            _RUN,
            actions.DECIDE,
            Action("land", "L", "land", "Gate 2: see all that is merged, and land it", footer=True),
        ),
        *under(
            _TASK,
            actions.ATTACH,
            steering.RETRY.saying(),
            steering.DIFF.saying(),
            steering.MESSAGE.saying(),
            Action("edit", "e", "edit", "Edit the pending task", footer=True),
        ),
        *under(_RUN, NEW, Action("pause", "p", "pause", "Pause the run, or resume it", footer=True)),
        *under(
            _VIEWS,
            Action("wall", "w", "wall", "Show every worker's pane at once", footer=True),
            Action("timeline", "t", "timeline", "Show the timeline and the event log", footer=True),
            actions.NEXT_TAB.saying("tabs", "Turn to the next tab: Pane, Diff, Brief, Log"),
            Action("previous_tab", "shift+tab", "previous tab", "Turn to the previous tab"),
            Action("contention", "c", "contention", "Show the locks, and the files most fought over"),
            Action("report", "R", "report", "Show the run's report"),
            Action("list", "v", "list", "Switch between the graph and a list"),
            Action("fold", "z", "fold", "Fold or unfold a group or the finished part"),
            Action("layout", "f", "full", "Give the whole width to the graph, the pane or both"),
            Action("home", "H", "home", "List the runs and the plans"),
            actions.THEMES,
        ),
        *under(
            _RUN,
            steering.MORE_SLOTS.saying("slot"),
            steering.FEWER_SLOTS.saying("slot"),
            Action("sync", "u", "sync", "Merge the base into integration, through the gates"),
            Action("save_plan", "ctrl+s", "save", "Save the plan, as it is now, to a TOML file"),
        ),
        *under(
            _TASK,
            steering.DECIDE_TASK,
            *(steering.TYPE.saying(), steering.SCROLLBACK, steering.SHELL, steering.EDITOR),
        ),
        *under(
            _MOVING,
            *(actions.DOWN, actions.UP),
            actions.LEFT.saying(help="Go to a task that this one waits for", footer=False),
            actions.RIGHT.saying(help="Go to a task that waits for this one", footer=False),
            *(actions.TOP, actions.BOTTOM),
            actions.PAGE_DOWN.saying(help="Page down in the tab, or else in the graph", footer=False),
            actions.PAGE_UP.saying(help="Page up in the tab, or else in the graph", footer=False),
            actions.FILTER.saying(help="Show only the tasks that match"),
            actions.BACK.saying("clear", "Clear the filter, and show both panels"),
        ),
        *under(
            _HARM,
            *(steering.FRESH, steering.SKIP, steering.STOP, steering.REVERT, steering.ABORT),
            Action("clean", "C", "clean", "Remove finished worktrees, branches and windows"),
        ),
    ),
)
