"""One conversation with the agent: its turns, its requests for permission, and the state that follows.

Several agents cancel a turn when they get a second prompt, so messages and typed lines wait for its end.
"""

import re
import time
from collections import deque
from contextlib import suppress

from dagmux.worker import mail
from dagmux.worker.acp.connection import Connection, Json
from dagmux.worker.acp.display import Display
from dagmux.worker.acp.permissions import CANCELLED, PermissionRequest
from dagmux.worker.acp.reporter import Reporter
from dagmux.worker.acp.settings import Settings
from dagmux.worker.acp.tools import ToolCall, block_text
from dagmux.worker.acp.turn import Turn
from dagmux.worker.acp.usage import Usage
from dagmux.worker.hooks import relay

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)
"""Reading a message of the wrong shape raises one of these."""
UNKNOWN_METHOD, INVALID_PARAMS = -32601, -32602


class Conversation:
    def __init__(self, settings: Settings, mailbox: str, agent: Connection, display: Display) -> None:
        self.settings, self.mailbox, self.agent, self.display = settings, mailbox, agent, display
        self.reporter = Reporter(mailbox)
        self.session = ""
        self.usage = Usage(mailbox, "")
        self.turn: Turn | None = None
        self.resting: Json = {"activity": "idle"}
        """The state between turns, which the last turn's end decides."""
        self.calls: dict[str, ToolCall] = {}
        self.requests: deque[PermissionRequest] = deque()
        self.first_prompt = settings.prompt
        """It goes with each prompt until the agent has shown that it has it."""
        self.typed: list[str] = []
        self.tried: set[str] = set()
        """The messages of a turn that failed. They go again only with something new, so nothing loops."""
        self.replies: dict[object, Json] = {}
        """The replies to the requests that open the session."""
        self.heard_at = time.monotonic()

    def begin(self, session: str) -> None:
        self.session, self.usage = session, Usage(self.mailbox, session)
        if self.first_prompt:
            self._prompt(relay.waiting(self.mailbox))

    def enter(self, line: str) -> None:
        """Take a line that the operator has typed: an answer to the open request, or else a prompt."""
        if self.requests and self.requests[0].is_shown and (outcome := self.requests[0].typed(line)):
            self._answer(outcome)
        else:
            self.typed.append(line)

    def cancel(self) -> None:
        if self.turn:
            self.turn.is_cancelled = True
            self.agent.send({"method": "session/cancel", "params": {"sessionId": self.session}})
        while self.requests:
            self._answer(CANCELLED)

    def read_inbox(self) -> None:
        """Pass on a ruling at any time, and all else that waits between two turns."""
        if self.turn and not self.requests:
            return
        for message in mail.messages(self.mailbox):
            is_ruling = message["kind"] == "permission" and mail.take(self.mailbox, message["id"])
            if is_ruling and self.requests and message["reply_to"] == self.requests[0].report_id:
                self._answer(self.requests[0].ruling(allow=message["ok"]))
                if message["text"] and not message["ok"]:
                    self.typed.append(f"The operator refused that: {message['text']}")
        if self.session and not self.turn and not self.requests:
            waiting = relay.waiting(self.mailbox)
            if self.typed or any(message["id"] not in self.tried for message in waiting):
                self._prompt(waiting)

    def receive(self, message: Json) -> None:
        self.heard_at = time.monotonic()
        method, totals = message.get("method"), self.usage.totals
        try:
            if method == "session/update":
                self._update(message["params"])
            elif method == "session/request_permission":
                self._ask(message["id"], message["params"])
            elif method:
                self._refuse(message, UNKNOWN_METHOD, "Method not found")
            elif self.turn and message["id"] == self.turn.rpc_id:
                self._end_turn(self.turn, message)
            elif not self.session:
                self.replies[message["id"]] = message
        except MALFORMED as error:
            self.display.notice(f"The agent sent a message that does not follow the protocol: {error!r}")
            self._refuse(message, INVALID_PARAMS, "Invalid params")
        if self.usage.totals != totals:
            self.reporter.set_conversation(self.session)  # The engine counts for each conversation.
            self.reporter.tell({"usage": self.usage.totals})
            with suppress(OSError):
                self.usage.save()

    def report(self) -> None:
        """Tell the engine the state if it is new. Requests for permission go before it one at a time."""
        self.reporter.flush()
        if not self.requests:
            self.reporter.set_state(self._state())
        elif not (request := self.requests[0]).is_shown:
            request.is_shown = True
            self.display.ask(request)
            state = {"activity": "permission", "detail": request.detail, "command": request.command}
            if request.is_menu:
                state = {"activity": "dialog", "detail": f"{request.detail}\n{request.choices}"}
            self.reporter.set_state({**state, "relay": not request.is_menu}, request.report_id)

    def show_remarks(self) -> None:
        if self.agent.remarks:
            self.display.notice("\n".join(self.agent.remarks))
            self.agent.remarks.clear()

    def _state(self) -> Json:
        if self.session and not self.turn:
            was_busy = self.reporter.state["activity"] != "idle" and self.resting["activity"] == "idle"
            if was_busy and "substate" not in self.resting and relay.runs_locked_command(self.mailbox):
                return {"activity": "working", "substate": {"type": "unattended"}}
            return self.resting
        if time.monotonic() - self.heard_at > self.settings.silence_minutes * 60:
            if not relay.runs_locked_command(self.mailbox):
                return {"activity": "silent"}
            self.heard_at = time.monotonic()
        return {"activity": "working" if self.session else "starting"}

    def _prompt(self, messages: list[Json]) -> None:
        parts = [self.first_prompt, *self.typed, *(relay.wording(self.mailbox, one) for one in messages)]
        text = "\n\n".join(filter(None, parts))
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        self.turn = Turn(self.agent.request("session/prompt", params), messages)
        self.typed, self.tried = [], {message["id"] for message in messages}
        self.heard_at = time.monotonic()
        self.agent.remarks.clear()
        self.display.prompt(text)
        self.report()

    def _answer(self, outcome: Json) -> None:
        request = self.requests.popleft()
        self.agent.send({"id": request.rpc_id, "result": {"outcome": outcome}})
        self.display.excerpt(request.name_of(outcome))
        self.heard_at = time.monotonic()

    def _refuse(self, message: Json, code: int, text: str) -> None:
        if "method" in message and "id" in message:
            self.agent.send({"id": message["id"], "error": {"code": code, "message": text}})

    def _update(self, params: Json) -> None:
        """Before there is a session, the updates replay an earlier conversation, and are only shown."""
        update, turn = params["update"], self.turn
        kind = update["sessionUpdate"]
        if self.session:
            self.usage.count_update(update)
        if kind in ("tool_call", "tool_call_update"):
            call = self._tool_call(update["toolCallId"], is_new=kind == "tool_call")
            call.update(update, has_input_as_content=self.settings.has_input_as_content)
            if call.has_ended:
                del self.calls[update["toolCallId"]]
            self.display.call(call)
        elif not (kind == "user_message_chunk" and turn):
            self.display.update(update)
        if not turn or params["sessionId"] != self.session:
            return
        if kind == "agent_message_chunk" and (text := block_text(update["content"])):
            if self.settings.error_pattern and re.match(self.settings.error_pattern, text):
                turn.error = text
            else:
                turn.hear(text)
                self._confirm(turn)
        elif kind in ("tool_call", "agent_thought_chunk", "plan"):
            if kind == "tool_call":
                turn.words = turn.error = ""
            self._confirm(turn)

    def _tool_call(self, id: str, *, is_new: bool = False) -> ToolCall:
        if is_new or id not in self.calls:
            self.calls[id] = ToolCall()
        return self.calls[id]

    def _ask(self, rpc_id: object, params: Json) -> None:
        call = self._tool_call(params["toolCall"]["toolCallId"])
        call.update(params["toolCall"])
        request = PermissionRequest(rpc_id, call, params["options"])
        if self.turn:
            self._confirm(self.turn)
        if self.turn and self.turn.is_cancelled:
            self.agent.send({"id": rpc_id, "result": {"outcome": CANCELLED}})
        elif not request.is_menu and call.is_approved(self.settings.approved, self.mailbox):
            self.agent.send({"id": rpc_id, "result": {"outcome": request.ruling(allow=True)}})
            self.display.call(call)
        else:
            self.requests.append(request)

    def _confirm(self, turn: Turn) -> None:
        """The model has answered, so it has the prompt, and there is a conversation to resume."""
        self.first_prompt = ""
        self.reporter.set_conversation(self.session)
        self._take(turn.messages)
        turn.messages = []

    def _take(self, messages: list[Json]) -> None:
        for message in messages:
            with suppress(OSError):
                mail.take(self.mailbox, message["id"])

    def _end_turn(self, turn: Turn, reply: Json) -> None:
        self.turn, self.resting = None, {"activity": "idle"}
        while self.requests:
            self._answer(CANCELLED)
        self.resting, final = turn.ending(reply)
        self.display.end_stream()
        if turn.is_cancelled:
            self.display.notice("Interrupted.")
        elif detail := self.resting.get("detail"):
            self.display.notice(detail)
            self.show_remarks()
        # An unread reminder would keep the failure out of the operator's queue.
        self._take([message for message in turn.messages if message["kind"] == "notice"])
        if final:
            self.reporter.tell({"final": final})
        self.usage.count_turn(reply.get("result") or {}, is_total=self.settings.has_token_totals)
