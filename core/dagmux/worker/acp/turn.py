"""One prompt and what came of it. Only a turn that ends with the agent's own words has gone well."""

import re
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.worker.acp.connection import Json, error_text
from dagmux.worker.hooks.events import LONGEST

RATE_LIMIT = re.compile(
    r"(?i)(?<![a-z\d][:.])\b429\b(?![:.]\d)|(rate|usage).?limit|(?<!disk )quota|overloaded|too many requests"
)
"""A line number such as in `cli.js:429:17`, and a disk's quota, are none."""
STOPPED = {
    "max_tokens": "it reached the model's limit of tokens",
    "max_turn_requests": "it reached its limit of requests",
    "refusal": "the agent refused to go on",
}


class Ending(NamedTuple):
    state: Json
    """The fields of the report that tells the agent's state after the turn."""
    final: str = ""
    """The agent's last words, which are left out where the turn went wrong."""


class Turn:
    def __init__(self, rpc_id: int, messages: list[Json]) -> None:
        self.rpc_id = rpc_id
        self.messages = messages
        """The messages in the prompt that the agent has not yet shown that it has."""
        self.words = ""
        """What the agent has said since its last tool call."""
        self.error = ""
        self.is_cancelled = False

    def hear(self, text: str) -> None:
        self.words = (self.words + text)[-LONGEST:]
        self.error = ""

    def ending(self, reply: Json) -> Ending:
        reason, error = (reply.get("result") or {}).get("stopReason"), reply.get("error")
        if self.is_cancelled:
            return Ending({"activity": "idle", "substate": {"type": "interrupted"}})
        if failure := (error_text(error) if error else self.error):
            if RATE_LIMIT.search(failure) or (error and error.get("code") == 429):
                return Ending({"activity": "limited", "detail": one_line(failure, 1000)})
            return _failed(failure)
        if reason != "end_turn":
            return _failed(STOPPED.get(str(reason), f"the agent gave the reason `{reason}`"))
        if not self.words.strip():
            return Ending({"activity": "idle", "detail": "The turn ended with no reply."})
        return Ending({"activity": "idle"}, self.words)


def _failed(why: str) -> Ending:
    return Ending({"activity": "idle", "detail": f"The turn failed: {one_line(why, 1000)}"})
