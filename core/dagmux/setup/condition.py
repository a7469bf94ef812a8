"""Something about the repository or the machine that the operator should know before a run."""

from typing import Literal, NamedTuple


class Condition(NamedTuple):
    """Gate 1 shows a condition as a finding, and `doctor` as a check."""

    kind: str
    message: str
    remedy: str
    level: Literal["error", "warning", "info"] = "warning"
