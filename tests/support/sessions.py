"""Sessions whose agent is a script: it notes its arguments, and then stays up as a real one does."""

from pathlib import Path

from dagmux.client.connection import Client
from tests.support.rig import until

AGENT = """
    printf '%s\\n' "$#:$*" >> "$OUT/$DAGMUX_TASK.starts"
    while dagmux worker next >> "$OUT/$DAGMUX_TASK.messages"; do :; done
"""


def approve(console):
    """Say yes to a review that has opened by itself, and so takes no key in its first moment."""
    console.sees("Review", without="for 0s")
    console.press("y")
    while "press the key again" in until(lambda: _answer_to_key(console.text)):
        console.sees("Review", without="press the key again")
        console.press("y")


def _answer_to_key(screen):
    return screen if "Review" not in screen or "press the key again" in screen else ""


class Sessions:
    def __init__(self, rig):
        self.rig = rig
        rig.agent(AGENT, interactive=True, args=["{prompt}"])

    def new(self, name, *args, prompt="Do it", **keys):
        """Start a session, wait for its agent, and return its worktree."""
        self.rig.dagmux("new", prompt, "--name", name, *args, **keys)
        self.starts(name)
        until(lambda: self.task(name)["pane"])
        return Path(self.task(name)["worktree"])

    def starts(self, name, count=1):
        """The agent's arguments at each of its starts, once there have been `count`."""
        path = self.rig.out / f"{name}.starts"
        until(lambda: path.exists() and path.read_text().count("\n") >= count, self.rig.faults)
        return path.read_text().splitlines()

    def heard(self, name, text):
        path = self.rig.out / f"{name}.messages"
        until(lambda: path.exists() and text in path.read_text(), f"{name} to hear {text}")

    def status(self, name):
        handle = Client.open(self.rig.repo).run(name)
        return handle.status().as_json(handle.engine_pid())

    def task(self, name):
        return self.status(name)["tasks"][0]

    def land(self, name, *args, code=0):
        return self.rig.dagmux("land", "--run", name, "--yes", *args, code=code)

    def subjects(self, branch="main"):
        return self.rig.git("log", "--format=%s", branch).splitlines()

    def events(self, name):
        return Client.open(self.rig.repo).events(name)
