"""A task's life as one table: each move, the states that it may start from, and where it leads."""

from typing import Literal

from dagmux.errors import Refused
from dagmux.plan.model import STUCK, UNDER_WAY, TaskState

Move = Literal[
    "start",
    "plan",
    "check",
    "check again",
    "review",
    "approve",
    "merge",
    "send back",
    "queue again",
    "reopen",
    "fail",
    "stop",
    "block",
    "give up on",
    "retry",
    "restart",
    "skip",
    "take out",
    "bring back",
]

MOVES: dict[Move, tuple[frozenset[TaskState], TaskState]] = {
    "start": (frozenset({"pending"}), "running"),
    "plan": (frozenset({"running"}), "plan_ready"),
    "check": (frozenset({"running", "review"}), "checking"),
    "check again": (frozenset({"checking", "review", "approved"}), "checking"),
    "review": (frozenset({"checking"}), "review"),
    "approve": (frozenset({"checking", "review"}), "approved"),
    "merge": (frozenset({"approved"}), "merged"),
    "send back": (UNDER_WAY - {"running"}, "running"),
    "queue again": (frozenset({"checking", "review", "approved"}), "pending"),
    "reopen": (frozenset({"approved"}), "review"),
    "fail": (UNDER_WAY | STUCK | {"pending"}, "failed"),
    "stop": (UNDER_WAY | STUCK, "failed"),
    "block": (UNDER_WAY - {"approved"} | {"pending"}, "blocked"),
    "give up on": (frozenset({"checking"}), "partial"),
    "retry": (STUCK | {"skipped"}, "pending"),
    "restart": (UNDER_WAY | STUCK | {"skipped"}, "pending"),
    "skip": (UNDER_WAY | STUCK | {"pending"}, "skipped"),
    "take out": (frozenset({"merged"}), "skipped"),
    "bring back": (frozenset({"skipped"}), "merged"),
}

HINTS: dict[Move, str] = {
    "retry": "Stop it first, or pass --fresh to start it again from a clean base.",
    "skip": "`dagmux revert` takes a merged task out again.",
}


def after(task: str, state: TaskState, move: Move) -> TaskState:
    """The state that `move` leads to, or a refusal."""
    sources, target = MOVES[move]
    if state not in sources:
        hint = HINTS.get(move, "") if (state == "merged") == (move == "skip") and state != "pending" else ""
        raise Refused(f"Cannot {move} `{task}` while its state is {state}.", hint)
    return target
