"""The keys of the main screen. The footer shows the first of them that are available and fit."""

from dagmux_tui.framework import task_actions
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import NEW, NEW_TASK, Action, ActionSet, under

_RUN, _TASK, _VIEWS, _MOVING, _HARM = "The run", "The selected task", "Views", "Moving", "These ask first"
_SESSION = "The selected session"

PULL_REQUEST = Action("show_pull_request", "P", "pull request", "Show the pull request's checks and comments")
CLOSE_SESSION = Action("close_session", "x", "close", "Close it; its work stays on its branch", footer=True)

NEXT_WAITING = Action(
    "next_waiting", "N", "next waiting", "Select the next agent that needs you", footer=True
)

KEYS = ActionSet(
    "The main screen",
    (
        *under(
            _RUN,
            actions.DECIDE,
            Action(
                "land", "L", "land", "See all that is merged, or a session's work, and land it", footer=True
            ),
        ),
        *under(
            _TASK,
            actions.ATTACH,
            task_actions.RETRY.reworded(),
            task_actions.DIFF.reworded(),
            task_actions.MESSAGE.reworded(),
            task_actions.EDIT.reworded(),
            task_actions.AMEND.reworded(),
        ),
        *under(
            _RUN, NEW, NEW_TASK, Action("pause", "p", "pause", "Pause the run, or resume it", footer=True)
        ),
        *under(
            _SESSION,
            Action("propose_session", "M", "pull request", "Push it, and open its pull request", footer=True),
            CLOSE_SESSION,
            Action("retitle_session", "ctrl+t", "title", "Change its title"),
            Action("rename_branch", "ctrl+r", "branch", "Rename its branch"),
        ),
        *under(
            _VIEWS,
            NEXT_WAITING,
            actions.ALL.reworded("all repos"),
            Action("wall", "w", "wall", "Show every worker's pane at once", footer=True),
            Action("timeline", "t", "timeline", "Show the timeline and the event log", footer=True),
            actions.NEXT_TAB.reworded("tabs", "Turn to the next tab: Pane, Diff, Brief, Talk, Log"),
            Action("previous_tab", "shift+tab", "previous tab", "Turn to the previous tab"),
            Action("contention", "c", "contention", "Show the locks, and the files most fought over"),
            Action("report", "R", "report", "Show the run's report"),
            Action("list", "v", "list", "Switch between the graph and a list"),
            Action("fold", "z", "fold", "Fold or unfold a group or the finished part"),
            Action("layout", "f", "full", "Give the whole width to the graph, the pane or both"),
            *(actions.NARROWER, actions.WIDER),
            Action("home", "H", "home", "List the runs and the plans"),
            actions.THEMES,
        ),
        *under(
            _RUN,
            task_actions.MORE_SLOTS.reworded("slot"),
            task_actions.FEWER_SLOTS.reworded("slot"),
            task_actions.AHEAD,
            Action("sync", "u", "sync", "Bring the run up to date with its base, through the gates"),
            task_actions.TRY_RUN,
            *(PULL_REQUEST, actions.SEND_FEEDBACK),
            Action("permissions", "Y", "allowed", "List and revoke what agents may run unasked"),
            Action("save_plan", "ctrl+s", "save", "Save the plan, as it is now, to a TOML file"),
        ),
        *under(
            _TASK,
            task_actions.DECIDE_TASK,
            task_actions.TRY_TASK,
            task_actions.SHELL_BESIDE,
            *(task_actions.TYPE.reworded(), task_actions.SCROLLBACK, task_actions.SHELL, task_actions.EDITOR),
        ),
        *under(
            _MOVING,
            *(actions.DOWN, actions.UP),
            actions.LEFT.reworded(help="Go to a task that this one waits for", footer=False),
            actions.RIGHT.reworded(
                help="Go to a task that waits for this one, or open its run", footer=False
            ),
            *(actions.TOP, actions.BOTTOM),
            actions.PAGE_DOWN.reworded(help="Page down in the tab, or else in the graph", footer=False),
            actions.PAGE_UP.reworded(help="Page up in the tab, or else in the graph", footer=False),
            actions.FILTER.reworded(help="Show only the tasks that match"),
            actions.BACK.reworded("clear", "Clear the filter and show both panels, or go back to all"),
        ),
        *under(
            _HARM,
            *(
                task_actions.FRESH,
                task_actions.SKIP,
                task_actions.STOP,
                task_actions.REVERT,
                task_actions.ABORT,
            ),
            Action("clean", "C", "clean", "Remove finished worktrees, branches and windows"),
        ),
    ),
)
