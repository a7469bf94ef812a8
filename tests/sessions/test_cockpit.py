"""A session from the keyboard, in a real terminal."""

import pytest

from tests.support.console import Console
from tests.support.rig import until
from tests.support.sessions import approve

AGENT = """
    echo "asked: ${1:-nothing}"
    [ -z "$1" ] || { echo "$1" > "$DAGMUX_TASK.txt"; }
    echo '{"hook_event_name": "Stop", "session_id": "talk"}' | dagmux worker hook claude
    while read -r line; do :; done
"""


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_a_session_is_started_landed_closed_and_resumed_by_keys(rig, sessions, size):
    rig.agent(AGENT, interactive=True, args=["{prompt}"])
    rig.commit({"dagmux.toml": '[gates]\ntests = "true"\n'})
    console = Console(rig, size)
    console.run("dagmux")
    console.sees("No run yet")
    console.press("n")
    console.sees("New session in repo")
    console.type("Fix the login test\r")
    console.sees("Agree to these commands?", "gate tests: true")
    console.press("y")
    console.sees("your turn", "asked: Fix the login test", "branch fix-login-test", without="eeds you")

    console.press("n")
    console.type("Another\t")
    console.sees("worktree")
    console.type("fix-login-test\r")
    console.sees("The name `fix-login-test` is in use")
    console.press("Escape")
    console.sees("your turn", without="New session")

    console.press("L")
    console.sees("Land fix-login-test on main as")
    console.type(" again\r")
    console.sees("Review", "gates pass", "y land on main")
    approve(console)
    console.sees("landed 1 time", "your turn")
    assert sessions.subjects()[0] == "Fix the login test again"

    console.press("C-t", "C-u")
    console.type("Login\r")
    console.sees("Login  fix-login-test")
    console.press("|")
    console.sees("back to dagmux")
    console.type("echo in $DAGMUX_TASK at $(basename $PWD)\r")
    console.sees("in fix-login-test at fix-login-test")
    console.press("C-b", "d")
    console.sees("your turn", without="back to dagmux")

    console.press("x")
    console.sees("Close fix-login-test?")
    console.press("y")
    console.sees("closed", "r resume")
    until(lambda: sessions.status("fix-login-test")["state"] == "closed")
    assert not rig.tmux("list-panes", "-a")
    console.press("r")
    console.sees("asked: nothing")


def test_the_resume_key_gives_a_running_session_the_new_settings(rig, sessions):
    sessions.new("job")
    rig.commit({"dagmux.toml": '[gates]\ntests = "true"\n'})
    console = Console(rig, (80, 24))
    console.run("dagmux")
    console.sees("has other gates")
    console.press("r")
    console.sees("gate tests: true")
    console.press("y")
    console.sees("read anew", without="has other gates")
