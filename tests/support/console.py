"""The operator's terminal, for black-box tests: one pane of a second private tmux server."""

import shlex
import subprocess

from tests.support.rig import until


class Console:
    """A shell in the rig's repository. Programs in it cannot tell that it is a tmux pane."""

    def __init__(self, rig, size=(100, 30), **env):
        self.rig, self.pressed = rig, 0
        self.socket = rig.socket.parent.parent / "terminal"
        shell = [
            "env",
            "-u",
            "TMUX",
            "-u",
            "TMUX_PANE",
            "PS1=shell> ",
            *(f"{k}={v}" for k, v in env.items()),
            "sh",
        ]
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), *shell)
        self.sees("shell>")

    def tmux(self, *args):
        command = ["tmux", "-u", "-S", self.socket, *args]
        return subprocess.run(
            command, env=self.rig.env, cwd=self.rig.repo, capture_output=True, text=True
        ).stdout

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def run(self, *words):
        self.tmux("send-keys", "-l", shlex.join(map(str, words)) + "\r")

    def press(self, *keys):
        """Press keys, by tmux's names for them, and count them."""
        self.pressed += len(keys)
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.pressed += len(text)
        self.tmux("send-keys", "-l", "--", text)

    def sees(self, *texts, without="\0"):
        """Wait until the screen holds each of `texts`, and return it."""

        def shown():
            screen = self.text
            return all(text in screen for text in texts) and without not in screen and screen

        return until(shown, lambda: f"{texts} on:\n{self.text}{self.rig.faults()}")
