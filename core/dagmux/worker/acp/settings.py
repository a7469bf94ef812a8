"""What the adapter tells the client about one launch."""

from typing import NamedTuple


class Settings(NamedTuple):
    name: str
    argv: list[str]
    prompt: str = ""
    """The first prompt. Without one the agent waits for the operator."""
    conversation: str | None = None
    """The session to resume."""
    model: str | None = None
    mode: str | None = None
    folders: tuple[str, ...] = ()
    """The folders beside the current one that the agent may use."""
    approved: tuple[str, ...] = ()
    """The first words of each command that may run unasked."""
    silence_minutes: float = 15
    error_pattern: str = ""
    """Where an agent reports a failed turn as ordinary text, this matches the start of that piece of text."""
    has_token_totals: bool = False
    """Whether the tokens in the reply to a prompt are those of all turns so far, and not of that turn."""
    has_input_as_content: bool = False
    """Whether a tool call that has not started gives its arguments only as JSON in its content."""
