"""The client's reports to the engine. They are files, so none is lost while the engine is down."""

import os
import re
from collections import deque

from dagmux.worker import mail
from dagmux.worker.acp.connection import Json
from dagmux.worker.hooks.events import clipped

CONVERSATION = re.compile(r"\w[\w.:-]{0,199}")
"""The engine stores only a session id of this form."""


class Reporter:
    def __init__(self, mailbox: str) -> None:
        self.state: Json = {"activity": "starting"}
        self._mailbox = mailbox
        self._known: Json = {"type": "observed", "launch": int(os.environ["DAGMUX_LAUNCH"])}
        self._unsent: deque[tuple[Json, str]] = deque()

    def set_state(self, state: Json, report_id: str = "") -> None:
        """Report the state if it has changed. A ruling on a permission replies to `report_id`."""
        if state != self.state or report_id:
            self.state = state
            self.tell(state, report_id)

    def set_conversation(self, session: str) -> None:
        if self._known.get("conversation") != session and CONVERSATION.fullmatch(session):
            self._known["conversation"] = session
            self.tell({})

    def tell(self, fields: Json, report_id: str = "") -> None:
        texts = {key: clipped(value) for key, value in fields.items() if isinstance(value, str)}
        if texts.get("command") != fields.get("command"):
            texts["command"] = ""  # A part of a command must never be taken for the whole.
        self._unsent.append((self._known | fields | texts, report_id))
        self.flush()

    def flush(self) -> None:
        """On a full disk the reports wait here, and the agent keeps its conversation."""
        try:
            while self._unsent:
                mail.post(self._mailbox, *self._unsent[0])
                self._unsent.popleft()
        except OSError:
            pass
