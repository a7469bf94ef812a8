"""The closed sets of words that a run's records and its log share."""

from typing import Literal

DecisionKind = Literal[
    "start", "plan", "review", "question", "split", "attention", "failure", "orphaned", "land"
]
RunState = Literal[
    "proposed", "running", "paused", "waiting", "deadlocked", "complete", "landed", "aborted",
    "stopped", "closed",
]  # fmt: skip
"""Only a session is ever stopped or closed."""
SplitMode = Literal["parallel", "sequential"]
MessageKind = Literal["rework", "assignment", "message", "answer", "plan", "split", "permission", "notice"]
AllowedBy = Literal["config", "operator", "checks"]
LockPhase = Literal["waiting", "holding", "released", "killed", "deadlock"]
ReworkCause = Literal["check", "checker", "review", "conflict", "gate", "plan", "round"]
