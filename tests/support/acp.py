"""The ACP client in a tmux pane, with the scripted agent and a mailbox but no engine."""

import json
import sys
from pathlib import Path

from dagmux.agents.permissions import APPROVED
from dagmux.base import atomic
from dagmux.worker import entry, mail
from dagmux.worker.acp.settings import Settings
from tests.support.rig import until

AGENT = [sys.executable, "-I", "-S", str(Path(__file__).with_name("acp_agent.py"))]


def heard(rig, method=None):
    """The messages that the scripted agent has got."""
    log = rig.out / "acp.jsonl"
    messages = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else ())
    return [message for message in messages if method in (None, message.get("method"))]


def prompts(rig):
    return [message["params"]["prompt"][0]["text"] for message in heard(rig, "session/prompt")]


class ClientPane:
    def __init__(self, rig, prompt="", replies=None, size=(80, 24), **settings):
        self.rig, self.mailbox = rig, rig.folder / "mailbox"
        for folder in mail.FOLDERS:
            (self.mailbox / folder).mkdir(parents=True)
        settings = {"argv": [*AGENT, json.dumps(replies or {})], "approved": APPROVED, **settings}
        file = rig.folder / "acp.json"
        file.write_text(json.dumps(Settings("toy", prompt=prompt, **settings)._asdict()))
        variables = (f"DAGMUX_MAILBOX={self.mailbox}", "DAGMUX_LAUNCH=1")
        shell = ("sh", "-c", '"$@"; echo "exit code $?"; exec cat', "sh")
        window = ("-x", str(size[0]), "-y", str(size[1]), "-c", rig.repo)
        rig.tmux("new-session", "-d", *window, "env", *variables, *shell, *entry.command("acp"), file)

    def screen(self):
        return self.rig.tmux("capture-pane", "-p", "-S", "-500")

    def shows(self, text):
        until(lambda: text in self.screen().replace("\n", ""), self.screen)

    def press(self, *keys):
        self.rig.tmux("send-keys", *keys)

    def reports(self):
        folder = self.mailbox / "requests"
        return [{"id": name, **atomic.read(str(folder / name))} for name in atomic.names(str(folder))]

    def states(self):
        return [report for report in self.reports() if report.get("activity")]

    def reaches(self, *activities):
        """Wait until the states so far end with these, and return the last report."""
        until(
            lambda: tuple(state["activity"] for state in self.states())[-len(activities) :] == activities,
            lambda: f"{self.states()}\n{self.screen()}",
        )
        return self.states()[-1]

    def send(self, text, kind="message", reply_to="", ok=True):
        id = mail.new_id()
        message = {"id": id, "task": "a", "kind": kind, "text": text, "reply_to": reply_to, "ok": ok}
        atomic.write(str(self.mailbox / "inbox" / id), json.dumps(message).encode())
        return id

    def unread(self):
        return atomic.names(str(self.mailbox / "inbox"))
