"""What the operator said to a worker, and what it answered, read from the task's log."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dagmux.base.text import one_line
from dagmux.plan.model import Task
from dagmux.run import log
from dagmux.run.state import Entry
from dagmux_tui.text.spans import Para, line, markdown, paragraphs

Speaker = Literal["You", "Agent", "dagmux"]
_STYLES: dict[Speaker, str] = {"You": "bold accent", "Agent": "bold running", "dagmux": "bold muted"}
_KINDS = {"message", "said", "decision", "sent_back"}
"""Only entries of these kinds are decoded."""


class Turn(NamedTuple):
    speaker: Speaker
    time: float
    text: str


def whole(task: Task, entries: Sequence[Entry]) -> list[Para]:
    """The prompt, and then each turn under its speaker's name."""
    paras = [Para(line(("You", _STYLES["You"]))), *markdown(task.prompt or task.run or task.title)]
    for speaker, moment, text in _turns(entries):
        clock = time.strftime("  %H:%M", time.localtime(moment))
        said = paragraphs(text, "muted") if speaker == "dagmux" else markdown(text)
        paras += [Para(), Para(line((speaker, _STYLES[speaker]), (clock, "muted"))), *said]
    return paras


def last_message(entries: Sequence[Entry]) -> list[Para]:
    """One row with the operator's latest words, to stand above the pane that shows the answer."""
    texts = [turn.text for turn in _turns(entries) if turn.speaker == "You"]
    lead = line(("  You: ", _STYLES["You"]))
    return [Para(line(one_line(text)), lead, crop=True) for text in texts[-1:]]


def _turns(entries: Sequence[Entry]) -> Iterator[Turn]:
    was_rejected = False
    for entry in (entry for entry in entries if entry.kind in _KINDS):
        event = entry.event
        text = entry.text.removeprefix(event.describe(""))
        match event:
            case log.SentBack(cause):
                was_rejected = cause == "review"
            case log.MessageSent(kind="message" | "answer" | "plan" | "permission"):
                yield Turn("You", entry.time, text)
            case log.MessageSent(kind=kind):
                yield Turn("You" if kind == "rework" and was_rejected else "dagmux", entry.time, text)
                was_rejected = False
            case log.Said() | log.DecisionOpened(kind="question" | "plan"):
                yield Turn("Agent", entry.time, text)
