"""The words with which trackers say how far a task is."""

import re
from typing import Literal

Status = Literal["open", "started", "done", "cancelled", "deferred"]

_WORDS: dict[Status, re.Pattern[str]] = {
    "started": re.compile(
        r"in ?progress|started|doing|wip|active|partial\w*|(?:in |ready for |code )?review"
    ),
    "done": re.compile(r"done|completed?|finished|closed|implemented|merged|shipped|passed|resolved"),
    "cancelled": re.compile(
        r"cancell?ed|won ?t ?(?:do|fix)|skip(?:ped)?|dropped|abandoned|obsolete|superseded|rejected|removed"
        r"|duplicate|archived|descoped|declined|invalid|not (?:planned|needed)"
    ),
    "deferred": re.compile(r"deferred|postponed|on hold|paused|icebox"),
    "open": re.compile(r"pending|to ?do|not started|open|planned|backlog|ready|new"),
}


def status_of(written: object) -> Status:
    """What a status such as `In Progress`, `✅ Done (May 3)` or `wont-do` means. An unknown one is open."""
    return known_status(written) or "open"


def known_status(written: object) -> Status | None:
    words = " ".join(re.findall(r"[a-z]+", str(written)[:100].lower()))
    for status, pattern in _WORDS.items():
        if (match := pattern.match(words)) and words[match.end() : match.end() + 1] in ("", " "):
            return status
    return None


def reason_to_skip(status: Status) -> str:
    """`Task.skip` for a task with this status."""
    return status if status in ("cancelled", "deferred") else ""
