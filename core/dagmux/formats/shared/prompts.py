"""Putting a task's prompt together."""

import re
from pathlib import Path

from dagmux.formats.shared.fields import Text

REST_OF_PLAN = "The rest of the plan"
DOCUMENTS = "Documents"
"""The titles of a prompt's background, which follows the task's own text and is about other tasks too."""


def own_text(text: str) -> str:
    """A prompt without its background."""
    for title in (REST_OF_PLAN, DOCUMENTS):
        text = text.partition(f"\n\n## {title}\n\n")[0]
    return text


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


def only_this(path: Path) -> str:
    """The closing sentences for one task of a plan whose other tasks the prompt shows or mentions."""
    return f"Do only this task: the plan's other tasks have their own workers. {hands_off(path)}"


def red_test_advice(title: str) -> str:
    """Advice for a task that only writes failing tests, which the gates would otherwise send back."""
    if not re.match(r"(?i)\W*(?:red\b|(?:write|add|create)\b.{0,20}\bfailing\b)", title):
        return ""
    return (
        "This task merges only if the project's checks pass. Mark each test that must fail until a later "
        "task as an expected failure, with a comment that tells that task to remove the mark."
    )
