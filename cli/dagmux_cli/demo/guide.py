"""What the demo tells its user at each point. A tip fits two rows of 80 columns."""

from collections.abc import Sequence

from dagmux.client.connection import Client
from dagmux.run.query import sessions
from dagmux.run.state import Decision, Run
from dagmux_tui.tips import Tip

SESSION_PROMPT = "Write a README"
_PLAN, _AHEAD, _LANDING, _SESSION = "A plan", "Working ahead", "Landing", "A session"

START = Tip(_PLAN, "Five tasks build a program. Nothing runs before you agree.", "Press y.")
NEW_SESSION = Tip(_SESSION, "One more job needs no plan.", f"Press n, type `{SESSION_PROMPT}`, and Enter.")
_OVER = Tip("Done", "It is all on main.", "Press q to see the history, and the program.")


def tip(client: Client, runs: Sequence[Run], shown: Decision | None) -> Tip:
    """The tip for a page that shows the decision `shown`, or none."""
    plan = next((run for run in runs if not run.is_session), None)
    if plan and plan.state not in ("landed", "aborted"):
        return about_plan(plan, shown)
    if has_landed_a_session(client):
        return _OVER
    session = next((run for run in runs if run.is_session), None)
    return about_session(session, shown) if session else NEW_SESSION


def has_landed_a_session(client: Client) -> bool:
    return any(head.session and head.session.landings for head in client.heads().values())


def about_plan(run: Run, shown: Decision | None) -> Tip:
    if shown:
        return _about_decision(run, shown)
    keys = "Space opens the next decision." if run.decisions else "j and k choose a task to watch."
    if run.state == "proposed":
        return START._replace(keys="Press Space, then y.")
    if "land" in run.decisions:
        return Tip(_LANDING, "Every task has merged, and main is still untouched.", "Press Space.")
    if waiting := [id for id in run.decisions if built_on(run, id)]:
        return Tip(_AHEAD, f"Tasks build on `{waiting[0]}` while it waits for your review.", keys)
    if not any(progress.state in ("review", "approved", "merged") for progress in run.progress.values()):
        return Tip(_PLAN, "Each task gets its own worker, worktree and tmux window.", keys)
    return Tip(_AHEAD, "A task starts once its dependencies pass their checks, reviewed or not.", keys)


def about_session(run: Run, shown: Decision | None) -> Tip:
    if shown and shown.kind == "review":
        return Tip(_SESSION, "The gates passed. This becomes one commit, and the agent stays.", "Press y.")
    if run.decisions:
        return Tip(_SESSION, "It needs you.", "Press Space.")
    if sessions.turn(run) == "stopped":
        return Tip(_SESSION, "Its agent has stopped.", "Select it, and press r.")
    if sessions.turn(run) == "your turn":
        return Tip(_SESSION, "The agent has finished its turn.", "Press L to land its work, then Enter.")
    return Tip(_SESSION, "One agent works on its own branch, which starts from what you have landed.")


def built_on(run: Run, task: str) -> list[str]:
    """The tasks that have started on the unmerged work of `task`."""
    return [id for id, progress in run.progress.items() if task in progress.built_on]


def _about_decision(run: Run, decision: Decision) -> Tip:
    id = decision.id
    match decision.kind:
        case "start" if run.state == "proposed":
            return START
        case "review" if built_on(run, id):
            fact = f"Other tasks already build on `{id}`. None of them merges before it does."
            return Tip(_AHEAD, fact, "y approves it.")
        case "review":
            return Tip(
                "A review", f"`{id}` passed its checks. It merges once you agree.", "y approves; n rejects."
            )
        case "split":
            return Tip("A split", "A worker proposes that a piece becomes a task.", "y accepts; n refuses.")
        case "question":
            return Tip(
                "A question", "A worker asks, while the others go on.", "Press a, type `ocean`, and Enter."
            )
        case "land":
            return Tip(_LANDING, "Each task lands on main as one commit, with its own message.", "Press y.")
    return Tip("A decision", "This one is not in the script.", "The keys are in the bottom row.")
