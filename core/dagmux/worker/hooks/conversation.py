"""What the hooks know of an agent's conversation: whether it still has its task, and who listens."""

import os

from dagmux.worker.hooks import relay

ORIENTATION = "orientation"
"""The note that names the task and its brief. The host writes it with each brief, so a session has none."""
GEMINI_COMPACTED = b"Got it. Thanks for the additional context!"
"""Gemini CLI puts this reply after the summary. Its PreCompress hook also fires when it compacts nothing."""
GEMINI_SUBAGENT_TOOL = "invoke_agent"
CHUNK_BYTES = 1_000_000


def orientation(mailbox: str, title: str) -> str:
    brief = os.path.join(mailbox, "brief.md")
    return (
        f'From dagmux: your task is "{title}". Its brief is in {brief}. '
        "Read that again unless you have all of it before you."
    )


def is_replaced(mailbox: str, launch: int | None, session: str) -> bool:
    """Whether another conversation has begun since this launch's last call, as after `/clear`."""
    known_launch, _, known = relay.noted(mailbox, "session").partition(" ")
    relay.note(mailbox, "session", f"{launch} {session}")
    return known_launch == str(launch) and known != session


def has_gemini_compacted(mailbox: str, transcript: str) -> bool:
    """Whether the transcript has recorded a compaction since the last call."""
    offset, _, known = relay.noted(mailbox, "transcript-read").partition(" ")
    found, text = False, b""
    try:
        with open(transcript, "rb") as file:
            if known == transcript and int(offset) <= os.path.getsize(transcript):
                file.seek(int(offset))
            while chunk := file.read(CHUNK_BYTES):
                text = text[-len(GEMINI_COMPACTED) :] + chunk
                found = found or GEMINI_COMPACTED in text
            relay.note(mailbox, "transcript-read", f"{file.tell()} {transcript}")
    except OSError:
        return False
    return found


class GeminiCalls:
    """Tells the main conversation's tool calls from a subagent's, whose events look the same.

    The file has a `+` for each subagent that began in this turn, and a `-` for each that ended. One that
    was refused never ends, and then messages wait for the next turn.
    """

    def __init__(self, mailbox: str) -> None:
        self.path = os.path.join(mailbox, "subagents")

    def begin_turn(self) -> None:
        if os.path.exists(self.path):
            os.unlink(self.path)

    def begin_call(self, tool: str) -> None:
        self._append(b"+" if tool == GEMINI_SUBAGENT_TOOL else b"")

    def end_call(self, tool: str) -> bool:
        """Whether the call is known to be the main conversation's."""
        if not os.path.exists(self.path):  # An extension that release 0.1 linked has no BeforeTool hook.
            return False
        if tool == GEMINI_SUBAGENT_TOOL:  # A subagent cannot call another.
            self._append(b"-")
            return True
        with open(self.path, "rb") as file:
            marks = file.read()
        return marks.count(b"+") <= marks.count(b"-")

    def _append(self, mark: bytes) -> None:
        with open(self.path, "ab") as file:
            file.write(mark)
