"""A session's red check and its merge, from the keyboard in a real terminal."""

from tests.support.console import Console
from tests.support.sessions import Sessions


def test_one_key_sends_the_feedback_and_one_closes_the_merged_session(rig, pulls):
    rig.configure(pull_requests={"poll_seconds": 1})
    sessions = Sessions(rig)
    (sessions.new("login") / "a.txt").write_text("a")
    sessions.land("login", "--pr")
    pulls.set_check(pulls[0], "tests", "FAILURE", "FAILED test_login")
    pulls.comment(pulls[0], "Rename [bold]it[/bold].")
    console = Console(rig, (80, 24))
    console.run("dagmux")
    console.sees("failing: CI / tests, 1 unresolved comment", "B sends", "PR failing")
    console.press("P")
    console.sees("ada on a.txt:1", "Rename [bold]it[/bold].", "send comments")
    console.press("c")
    sessions.heard("login", "> Rename")
    console.sees("Sent 1 comment")
    console.press("B")
    sessions.heard("login", "> FAILED test_login")
    pulls.squash(pulls[0])
    console.sees("100: merged", "x closes the session")
    console.press("x")
    console.sees("Close login?")
