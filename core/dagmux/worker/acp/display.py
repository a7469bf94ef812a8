"""How each of an agent's updates and states reads in the pane."""

from dagmux.worker.acp.connection import Json
from dagmux.worker.acp.permissions import PermissionRequest
from dagmux.worker.acp.tools import ToolCall, block_text
from dagmux.worker.acp.view import BOLD, CYAN, DIM, GREEN, NORMAL, RED, YELLOW, View
from dagmux.worker.hooks.events import clipped

STREAMS = {"agent_message_chunk": NORMAL, "agent_thought_chunk": DIM, "user_message_chunk": BOLD}
STEPS = {"completed": "[x]", "in_progress": "[>]"}
STATES = {
    "starting": ("starting", DIM),
    "working": ("working · Esc interrupts", CYAN),
    "silent": ("silent · Esc interrupts", YELLOW),
    "permission": ("asking permission · type y, n or a number, then Enter", YELLOW),
    "dialog": ("asking · type a number, then Enter", YELLOW),
    "limited": ("rate-limited", YELLOW),
    "idle": ("idle · type a message, then Enter", GREEN),
}


class Display(View):
    def __init__(self) -> None:
        super().__init__()
        self._latest: ToolCall | None = None

    def block(self, mark: str, text: str, style: str) -> None:
        self._latest = None
        super().block(mark, clipped(text), style)

    def notice(self, text: str) -> None:
        self.block("!", text, YELLOW)

    def prompt(self, text: str) -> None:
        self.block(">", text, BOLD)

    def update(self, update: Json) -> None:
        kind = update["sessionUpdate"]
        if kind in STREAMS and (text := block_text(update["content"])):
            self._latest = None
            self.stream(text, STREAMS[kind])
        elif kind == "plan":
            steps = [f"{STEPS.get(step['status'], '[ ]')} {step['content']}" for step in update["entries"]]
            self.block("•", "\n".join(["Plan", *steps]), CYAN)

    def call(self, call: ToolCall) -> None:
        """A call is shown once it says what it does, and again at its end if other text has come between."""
        if (call.is_described and not call.is_shown) or (call.has_ended and self._latest is not call):
            self.block("•", call.title, CYAN)
            call.is_shown, self._latest = True, call
        if call.fields.get("status") == "failed":
            self.excerpt(call.output or "It failed.", RED)
        elif call.has_ended and call.fields.get("kind") != "read":
            self.excerpt(call.output)

    def ask(self, request: PermissionRequest) -> None:
        self.block("?", f"{clipped(request.detail)}\n{request.choices}", YELLOW)

    def state(self, name: str, activity: str, queued: int, before: str, after: str) -> None:
        words, style = STATES[activity]
        waiting = f" · {queued} to send" if queued else ""
        self.draw(f"{name} · {words}{waiting}", style, before, after)
