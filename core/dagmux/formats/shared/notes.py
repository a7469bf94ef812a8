"""The findings that several readers report."""

from collections.abc import Sequence

from dagmux.base.text import listing, one_line
from dagmux.formats.shared.status import known_status
from dagmux.plan.model import Finding, Task


def note(kind: str, ids: Sequence[str], message: str, *, warn: bool = False) -> list[Finding]:
    """One finding about all of `ids`, which `{}` in `message` stands for; none where there are none."""
    text = message.replace("{}", listing([f"`{one_line(id, 100)}`" for id in ids]), 1)
    return [Finding("warning" if warn else "info", kind, tuple(ids), text)] if ids else []


def outside_notes(tasks: Sequence[Task]) -> list[Finding]:
    """Says which unfinished tasks refer to work that the plan does not hold."""
    return [
        Finding(
            "warning",
            "external_dep",
            (task.id,),
            f"`{task.id}` depends on {listing([f'`{one_line(ref, 60)}`' for ref in task.external])}, "
            "which is not in this plan and counts as met. Make sure that it is finished.",
        )
        for task in tasks
        if task.external and not task.done
    ]


def aside_notes(tasks: Sequence[Task]) -> list[Finding]:
    """Says which tasks will not run, and why."""
    by_reason: dict[str, list[str]] = {}
    for task in tasks:
        if task.skip:
            by_reason.setdefault(task.skip, []).append(task.id)
    return [
        finding
        for reason, ids in by_reason.items()
        for finding in note("set_aside", ids, f"Not run: {{}} ({reason}). `dagmux retry` runs one anyway.")
    ]


def left_out(what: str, remark: str = "") -> list[Finding]:
    """Says which part of the source became no task; nothing where `what` is empty."""
    return [Finding("info", "left_out", (), f"Left out: {what}. {remark}".strip())] if what else []


def started_notes(ids: Sequence[str]) -> list[Finding]:
    """Says which tasks somebody has begun outside dagmux."""
    message = (
        "Begun elsewhere: {}. A worker starts from the base branch, and sees only what is committed there."
    )
    return note("already_started", ids, message, warn=True)


def unknown_status_notes(written: dict[str, str]) -> list[Finding]:
    """Says which tasks have a status of the project's own, which may mean that they are not to be done."""
    unknown = {id: status for id, status in written.items() if status and not known_status(status)}
    words = listing([f'"{one_line(status, 40)}"' for status in dict.fromkeys(unknown.values())])
    message = f"Taken for open work: {{}}, with the status {words}. `dagmux skip` leaves a task out."
    return note("unknown_status", list(unknown), message, warn=True)
