"""The names of all pages. A page opens another by its name here, and never imports it."""

from enum import Enum

from dagmux.run.state import Decision, Run


class PageName(Enum):
    """Each value is a module of `dagmux_tui.pages` and a class in it, imported when the page first opens.

    docs/keys.md lists the pages' keys in this order.
    """

    MAIN = "main.page:MainPage"
    START = "start.page:StartPage"
    REVIEW = "review:ReviewPage"
    LANDING = "landing:LandingPage"
    DIFF = "diff:DiffPage"
    CONTENTION = "contention:ContentionPage"
    JUDGE = "judge:JudgePage"
    DOCUMENT = "document:DocumentPage"
    HALTED = "halted:HaltedPage"
    SPLIT = "split:SplitPage"
    QUESTION = "question:QuestionPage"
    ATTENTION = "attention:AttentionPage"
    FAILURE = "failure:FailurePage"
    ORPHANED = "orphaned:OrphanedPage"
    TASK_FORM = "task_form.page:TaskForm"
    SESSION_FORM = "session_form:SessionForm"
    HELP = "help:HelpPage"
    COMMAND_PALETTE = "command_palette:CommandPalette"
    HOME = "home:HomePage"
    TYPE_IN_PANE = "type_in_pane:TypeInPanePage"
    PULL_REQUEST = "pull_request:PullRequestPage"
    PERMISSIONS = "permissions:PermissionsPage"
    REPORT = "report:ReportPage"
    SCROLLBACK = "scrollback:ScrollbackPage"
    THEMES = "themes:ThemesPage"
    TIMELINE = "timeline:TimelinePage"
    WALL = "wall:WallPage"


def page_for(run: Run, decision: Decision) -> PageName:
    """The page on which a decision is taken. Each of these is given the run and the decision."""
    match decision.kind:
        case "start":
            return PageName.HALTED if decision.why else PageName.START
        case "review":
            task = run.tasks[decision.task or decision.id]
            if task.pick:
                return PageName.JUDGE
            return PageName.DOCUMENT if task.result else PageName.REVIEW
        case "plan":
            return PageName.DOCUMENT
        case "question":
            return PageName.QUESTION
        case "split":
            return PageName.SPLIT
        case "attention":
            return PageName.ATTENTION
        case "failure":
            return PageName.FAILURE
        case "orphaned":
            return PageName.ORPHANED
        case "land":
            return PageName.LANDING
