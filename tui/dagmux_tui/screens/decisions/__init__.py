"""One screen for each kind of decision, with all that is needed to take it."""

from dagmux.run.state import Decision, Run
from dagmux_tui.page import Page


def screen_for(run: Run, decision: Decision) -> Page:
    """The decision's screen. Only its own module is imported, since Gate 1 may be the first frame."""
    if decision.kind == "start" and decision.cause != "budget":
        from dagmux_tui.screens.decisions.gate import GateScreen

        return GateScreen(decision)
    if decision.kind == "land":
        from dagmux_tui.screens.decisions.landing import LandingScreen

        return LandingScreen()
    if decision.kind == "split":
        from dagmux_tui.screens.decisions.split import SplitScreen

        return SplitScreen(decision)
    if decision.kind == "review":
        from dagmux_tui.screens.decisions.judge import JudgeScreen
        from dagmux_tui.screens.decisions.review import ReviewScreen

        task = run.tasks[decision.task or decision.id]
        if task.pick:
            return JudgeScreen(decision)
        if not task.result:
            return ReviewScreen(decision)
    from dagmux_tui.screens.decisions import reading, trouble

    return {
        "start": reading.BudgetScreen,
        "plan": reading.DocumentScreen,
        "review": reading.DocumentScreen,
        "question": trouble.QuestionScreen,
        "attention": trouble.AttentionScreen,
        "failure": trouble.FailureScreen,
    }[decision.kind](decision)
