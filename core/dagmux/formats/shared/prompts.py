"""Putting a task's prompt together."""

from pathlib import Path

from dagmux.formats.shared.fields import Text


def hands_off(path: Path) -> str:
    """The sentence that keeps a worker from marking its own task."""
    return f"This task comes from `{path.name}`. Do not mark it done there: that happens when it merges."


def section(title: str, body: Text) -> str:
    """A part of a prompt, or nothing where `body` is empty."""
    text = "\n".join(f"- {line}" for line in body) if isinstance(body, list) else (body or "").strip()
    return f"## {title}\n\n{text}" if text else ""


def prompt(*parts: str | None) -> str:
    """The parts that say something, as paragraphs."""
    return "\n\n".join(text for part in parts if part and (text := part.strip()))
