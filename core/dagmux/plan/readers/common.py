"""What the readers share: limits, typed records, prompts and findings."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.errors import Invalid
from dagmux.plan.graph import MAX_TASKS, dependents
from dagmux.plan.model import Finding, Task

T = TypeVar("T")
Id = str | int | float
"""An id as JSON files spell it: `"3"`, `3` or `3.1`."""
Text = str | list[str] | None
"""A field that one file gives as a text, another as a list, and a third as `null`."""


def within_limit(count: int, source: Path | str) -> None:
    """Refuses a source with more tasks than a run takes."""
    if count > MAX_TASKS:
        raise Invalid(f"{source}: more than the limit of {MAX_TASKS:,} tasks", "Split it into several plans.")


def typed(data: Any, shape: type[T], place: Path | str) -> T:
    """`data` as `shape`, or an error that says which value does not fit."""
    try:
        return msgspec.convert(data, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid(f"{place}: {error}", "Correct that value.") from None


def items(value: Text | Id | list[Id]) -> list[str]:
    """The distinct, non-empty entries of a field that holds one value or several."""
    values = value if isinstance(value, list) else [] if value is None else [value]
    return list(dict.fromkeys(text for one in values if (text := as_text(one))))


def as_text(id: Id) -> str:
    """`id` in one spelling, whether its file says `"3"`, `3` or `3.0`."""
    return id.strip() if isinstance(id, str) else str(id).removesuffix(".0")


def inside(path: Path | str, root: Path | None) -> str | None:
    """The absolute `path` relative to the repository, or `None` where it lies outside."""
    if root is None or not os.path.isabs(path):
        return None
    real, home = Path(os.path.realpath(path)), root.resolve()
    return real.relative_to(home).as_posix() if real.is_relative_to(home) else None


def ledger(path: Path, root: Path | None) -> tuple[str, ...]:
    """`Plan.protected` for a source in which dagmux marks tasks done, where workers' marks would collide."""
    return (own,) if (own := inside(path.resolve(), root)) else ()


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


def as_group(task: Task) -> Task:
    """`task` as a mere container: it needs no agent and no review, and merges once its members have."""
    return replace(task, prompt="", run="true", files=(), review="auto", allow_empty=True)


def distinct(ids: Iterable[str]) -> Iterator[str]:
    """`ids`, with `-2`, `-3` and so on after each repeat."""
    ids = list(ids)
    taken, seen = set(ids), Counter[str]()
    for id in ids:
        seen[id] += 1
        name = id
        if seen[id] > 1:
            while (name := f"{id}-{seen[id]}") in taken:
                seen[id] += 1
            taken.add(name)
        yield name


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


def postpone(tasks: Sequence[Task], ids: Iterable[str]) -> list[Task]:
    """`tasks`, with those set aside that cannot start because they wait for one of `ids`."""
    waiting = dependents(task for task in tasks if not task.done)
    reasons = {id: f"waits for `{id}`, which is set aside" for id in ids if id in waiting}
    queue = list(reasons)
    for id in queue:
        later = [other for other in waiting[id] if other not in reasons]
        reasons |= dict.fromkeys(later, reasons[id])
        queue += later
    return [replace(t, skip=reasons[t.id]) if t.id in reasons and not t.skip else t for t in tasks]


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


def started_notes(ids: Sequence[str]) -> list[Finding]:
    """Says which tasks somebody has begun outside dagmux."""
    message = "Begun elsewhere: {}. A worker starts from the base branch, without that work."
    return note("already_started", ids, message, warn=True)
