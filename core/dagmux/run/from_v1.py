"""Typed values for what release 0.1 stored or sent as sentences. No other module reads those sentences.

The sentences here are 0.1's own, and stay as they are when today's wording changes.
"""

import re
from typing import TypeVar, cast

from msgspec.structs import replace

from dagmux.agents.activity import Activity, AtQuotaDialog, Interrupted, Retrying, Substate, Unattended
from dagmux.run import causes
from dagmux.run.state import Decision, Progress, Worker

Row = TypeVar("Row")


def upgraded(row: Row) -> Row:
    """A stored row with its typed fields filled in. Any other row is returned as it is."""
    match row:
        case Worker(substate=None):
            return cast(Row, replace(row, substate=substate(row.activity, row.detail)))
        case Decision(why=None):
            return cast(Row, replace(row, why=_cause(row)))
        case Progress(state="skipped", lost_to=None) if lost := re.match("not picked by (.+)", row.reason):
            return cast(Row, replace(row, lost_to=lost[1]))
    return row


def substate(activity: Activity | None, detail: str) -> Substate | None:
    """The sub-state in a worker's `detail`, which the hooks of a worker that 0.1 started still send."""
    opening, _, words = detail.partition(": ")
    match activity, opening:
        case "idle", "interrupted" if not words:
            return Interrupted()
        case "working", "a locked command outlasts its turn":
            return Unattended()
        case "limited", "retrying by itself":
            return Retrying(words)
        case "limited", "at its quota dialog":
            return AtQuotaDialog(words)
    return None


def _cause(decision: Decision) -> causes.Cause | None:
    detail = decision.detail
    digits = re.search(r"\d+(\.\d+)?(e[+-]\d+)?", decision.summary)
    number = float(digits[0]) if digits else 0
    match decision.cause:
        case "permission":
            return causes.Permission(detail)
        case "dialog":
            return causes.Dialog(detail)
        case "idle":
            return causes.Idle(detail)
        case "silent":
            return causes.Silent(number)
        case "limited":
            return causes.Limited(int(number), detail)
        case "undelivered":
            return causes.Undelivered(detail)
        case "timeout":
            return causes.Timeout(number, checker="its checker" in decision.summary)
        case "parked":
            return causes.Parked(detail)
        case "budget":
            return causes.Budget(detail.removeprefix("Dispatch is paused: ").partition(". Approve")[0])
    return None
