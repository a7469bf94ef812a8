"""The client's process: one loop over the agent's output, the operator's keys and the worker's inbox.

It needs no engine, so the agent works on while that restarts.
"""

import json
import os
import select
import signal
import time
from contextlib import suppress

from dagmux.base.text import plain
from dagmux.worker.acp import handshake
from dagmux.worker.acp.connection import Connection, Failure, Json
from dagmux.worker.acp.conversation import MALFORMED, Conversation
from dagmux.worker.acp.display import Display
from dagmux.worker.acp.editor import Editor, Interrupt
from dagmux.worker.acp.settings import Settings
from dagmux.worker.acp.view import raw_terminal

KEYBOARD = 0
LIVELY_SECONDS = 3
SHORT_PAUSE, LONG_PAUSE = 0.05, 0.5
"""The time between two looks at the inbox: for `LIVELY_SECONDS` after any news, and from then on."""
DRAIN_SECONDS = 1
"""How long the output of an agent that has ended is still read. Its children can keep the pipes open."""


class AgentEnded(Exception):
    pass


def main(arguments: list[str]) -> int:
    with open(arguments[0], "rb") as file:
        settings = Settings(**json.load(file))
    try:
        with raw_terminal():
            code = Client(settings, os.environ["DAGMUX_MAILBOX"]).run()
    except Failure as failure:
        print(f"dagmux: {plain(str(failure))}")
        return 1
    if code < 0:  # The pane's wrapper is to see the signal that ended the agent.
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    return code


class Client:
    def __init__(self, settings: Settings, mailbox: str) -> None:
        self.settings = settings
        self.agent, self.display, self.editor = Connection(settings.argv), Display(), Editor()
        self.conversation = Conversation(settings, mailbox, self.agent, self.display)
        self.active_at = self.alive_at = time.monotonic()

    def run(self) -> int:
        """Serve the agent until it ends, and return its exit code."""
        try:
            self.conversation.begin(self._open_session())
            while True:
                self._step()
        except AgentEnded:
            self.conversation.show_remarks()
            if not (self.conversation.session or self.agent.process.returncode):
                raise Failure(
                    "the agent ended before it had opened a session. Check that"
                    f" [agents.{self.settings.name}] acp starts it for the Agent Client Protocol."
                ) from None
            return self.agent.process.returncode
        finally:
            self.display.close()
            self.agent.close()

    def _open_session(self) -> str:
        try:
            return handshake.open_session(self._call, self.settings, self.display.notice)
        except MALFORMED as error:
            raise Failure(f"the agent's reply does not follow the Agent Client Protocol: {error!r}") from None

    def _call(self, method: str, params: Json) -> Json:
        id = self.agent.request(method, params)
        while id not in self.conversation.replies:
            self._step()
            self.conversation.show_remarks()  # An agent may print a link to sign in with.
        return self.conversation.replies.pop(id)

    def _step(self) -> None:
        conversation, editor = self.conversation, self.editor
        with suppress(OSError):  # The disk may be full, and the next step looks again.
            conversation.read_inbox()
        conversation.report()
        activity = conversation.reporter.state["activity"]
        self.display.state(self.settings.name, activity, len(conversation.typed), editor.before, editor.after)

        ready = self._wait()
        self._read_keys(is_ready=KEYBOARD in ready)
        for stream in ready - {KEYBOARD}:
            for message in self.agent.read(stream):
                conversation.receive(message)

    def _wait(self) -> set[int]:
        """The streams that can be read, after a pause at most."""
        now, has_ended = time.monotonic(), self.agent.process.poll() is not None
        pause = SHORT_PAUSE if now - self.active_at < LIVELY_SECONDS else LONG_PAUSE
        unsent = [self.agent.input] if self.agent.unsent else []
        readable, writable, _ = select.select([KEYBOARD, *self.agent.partial], unsent, [], pause)
        if not has_ended:
            self.alive_at = time.monotonic()
        elif not readable or now - self.alive_at > DRAIN_SECONDS:
            raise AgentEnded
        if readable:
            self.active_at = time.monotonic()
        if writable:
            self.agent.flush()
        return set(readable)

    def _read_keys(self, *, is_ready: bool) -> None:
        data = os.read(KEYBOARD, 1 << 16) if is_ready else b""
        if is_ready and not data:
            raise Failure("the pane was closed.")
        for entered in self.editor.feed(data):
            if isinstance(entered, Interrupt):
                self.conversation.cancel()
            else:
                self.conversation.enter(entered)
