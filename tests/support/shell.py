"""A real terminal in which to type dagmux's commands: a shell in a pane of a tmux server of the rig's."""

import re
import subprocess

from tests.support.rig import until


class Shell:
    """`server` names the tmux server; the rig's runs use `default`. With `bare`, the shell sees no tmux."""

    def __init__(self, rig, server="shell", bare=True, size=(120, 60), program=("sh",)):
        self.rig, self.socket, self._commands = rig, rig.socket.with_name(server), 0
        self.socket.parent.mkdir(mode=0o700, exist_ok=True)
        hidden = ("-u", "TMUX", "-u", "TMUX_PANE") if bare else ()
        command = ("env", *hidden, "PAGER=cat", f"PATH={rig.env['PATH']}", *program)
        self.tmux("new-session", "-d", "-s", "shell", "-x", size[0], "-y", size[1], "-c", rig.repo, *command)

    def tmux(self, *args):
        command = ["tmux", "-u", "-S", self.socket, *map(str, args)]
        return subprocess.run(command, env=self.rig.env, capture_output=True, text=True, check=True).stdout

    def press(self, *keys):
        self.tmux("send-keys", "-t", "=shell:", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def start(self, command):
        """Type a command whose exit code `ends` returns."""
        self._commands += 1
        self.type(f'{command}; echo "exit {self._commands}: $?"')

    def ends(self):
        return int(until(lambda: re.search(rf"exit {self._commands}: (\d+)", self.text()), self.text)[1])

    def text(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-1000", "-t", "=shell:")

    def shows(self, words, times=1):
        until(lambda: self.text().count(words) >= times, lambda: f"{words!r} in\n{self.text()}")
