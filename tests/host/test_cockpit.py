"""The cockpit, in a real terminal, on a run whose worker is on another machine."""

from tests.support.console import Console

LISTENER = 'echo "listening here"; while read -r line; do echo "heard $line"; done'


def test_watching_typing_attaching_and_a_host_that_falls_silent(rig, box):
    box.define(slots=2, lost_minutes=0.01)
    rig.configure(agents={"script": {"command": ["sh", "-c", LISTENER], "interactive": True}})
    rig.start({"id": "ear", "prompt": "Listen."}, flags=("--host", "box", "--host", "local"))
    console = Console(rig, (80, 24))
    console.run("dagmux")
    console.sees("listening here", "box 1/2 load", "on box")
    console.press("i")
    console.sees("every other key goes to ear")
    console.press("h", "i", "Enter")
    console.sees("heard hi")
    console.press("C-]")
    console.sees("attach")
    console.press("Enter")
    console.sees("back to dagmux")
    console.press("y", "o", "Enter")
    console.sees("heard yo")
    console.press("C-b", "d")
    console.sees("box 1/2 load")

    box.cut()
    console.sees("box 1/2 unreachable", "you (Space)")
    console.press("Space")
    console.sees("Host unreachable", "keep waiting")
    console.press("y")
    console.sees("on local", "listening here")
