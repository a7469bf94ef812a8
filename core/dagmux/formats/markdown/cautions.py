"""What a document says that its tasks do not follow. These only tell the operator, and change no task."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from dagmux.base.text import listing, one_line
from dagmux.formats.markdown.outline import Outline
from dagmux.formats.markdown.stated_order import Statement
from dagmux.formats.shared.notes import note
from dagmux.formats.shared.status import status_of
from dagmux.formats.shared.tasks import will_run
from dagmux.plan.graph import topological
from dagmux.plan.model import Finding, Task

_STATUS = re.compile(r"(?i)(?:[-*+>#]++ |[*_])*+status[*_]*+(?: ?:|$)(.*)")
_PART = re.compile(r"\s*+(?:[#|]|[-*+] )")
_WHOLLY = re.compile(r"(?i)^\W*+(?:100%|fully|all \w+) ")
_FOR_A_PERSON = re.compile(
    r"(?i)\W*+(?:(?:ask|(?:confirm|check|agree) with|wait for) (?:the |an? )?"
    r"(?:user|human|owner|maintainer|stakeholder|team)s?\b(?![-'’])"
    r"|(?:get|obtain|request|await|wait for|ask for) (?:[\w'’]+ ){0,3}(?:approvals?|sign-?off)"
    r"(?= (?:for|from|on|of|to|before)\b|\W*$| ?\()"
    r"|(?:user|human|owner|stakeholder) (?:approves|signs off)\b)"
)


def closed_plan(document: Outline, start: int, tasks: Sequence[Task], path: Path) -> list[Finding]:
    """Warns where the plan's own status says that nothing is left to do. Its tasks begin at line `start`."""
    stated = _plan_status(document, start) if any(map(will_run, tasks)) else None
    if not stated or status_of(_WHOLLY.sub("", stated[1])) in ("open", "started"):
        return []
    message = (
        f'{path}:{stated[0] + 1}: The plan\'s status is "{_quoted(stated[1], 60)}", but its unmarked tasks '
        "will run. Mark those that are done, or correct the status."
    )
    return [Finding("warning", "disputed_status", (), message)]


def for_a_person(tasks: Sequence[Task], boxes: Mapping[str, Iterable[str]] = {}) -> list[Finding]:
    """Warns of the tasks whose title, or one of whose open `boxes`, asks somebody or waits for approval."""
    asks: dict[str, str] = {}
    for task in filter(will_run, tasks):
        if text := next(filter(_FOR_A_PERSON.match, (task.title, *boxes.get(task.id, ()))), None):
            asks[task.id] = f'"{_quoted(text, 60)}"'
    message = (
        f"An agent gets {{}}, but this may be for a person: {listing(list(asks.values()), 3)}. "
        "If so, see to it before the run, or leave the task out with `dagmux skip`."
    )
    return note("needs_person", list(asks), message, warn=True)


def unfollowed_order(statements: Sequence[Statement], tasks: Sequence[Task], path: Path) -> list[Finding]:
    """Quotes the first sentence whose order the tasks break, and the first whose leave they do not use."""
    found: dict[bool, Finding] = {}
    for statement in _unfollowed(statements, tasks) if statements else ():
        says = f'{path}:{statement.line + 1}: The plan says "{_quoted(statement.text, 120)}", but'
        if statement.is_parallel:
            message = f"{says} those tasks run in turn. `dagmux plan --from` can find what may run at once."
            found.setdefault(True, Finding("info", "unused_parallelism", (), message))
        else:
            message = f"{says} the tasks do not keep that order. Move them, or add `Depends on:` lines."
            found.setdefault(False, Finding("warning", "doubtful_order", (), message))
    return list(found.values())


def _unfollowed(statements: Sequence[Statement], tasks: Sequence[Task]) -> Iterator[Statement]:
    places = {task.id: place for place, task in enumerate(tasks) if will_run(task)}
    by_id = {task.id: task for task in tasks}
    # Each task has a bit at its place, and `above` holds the bits of all that a task waits for.
    above = dict.fromkeys(by_id, 0)
    for id in topological(tasks):
        for other in by_id[id].needs:
            above[id] |= above[other] | (1 << places[other] if other in places else 0)

    def waits(later: Sequence[str], earlier: Sequence[str]) -> bool:
        wanted = sum(1 << places[id] for id in earlier)
        return all(above[id] & wanted == wanted for id in later)

    for statement in statements:
        groups = [ids for group in statement.groups if (ids := [id for id in group if id in places])]
        if statement.is_parallel:
            ids = sorted({id for group in groups for id in group}, key=places.__getitem__)
            if len(groups) > 1 and all(waits([second], [first]) for first, second in pairwise(ids)):
                yield statement
        elif any(set(one).isdisjoint(after) and not waits(after, one) for one, after in pairwise(groups)):
            yield statement


def _plan_status(document: Outline, start: int) -> tuple[int, str] | None:
    """The line and the value of a status above the first chapter, or under a heading "Status"."""
    chapters = (one for place, one in enumerate(document.headings) if place > 1 or one.level > 1)
    head = next((one.line for one in chapters), start)
    lines = [(number, line[:300].rstrip()) for number, line in document.prose(0, start) if line.strip()]
    for place, (number, line) in enumerate(lines):
        if (number < head or line.startswith("## ")) and (match := _STATUS.match(line)):
            if match[1].strip("*_ "):
                return number, match[1]
            # A heading, a table or a list below it tells of the plan's parts.
            return next((one for one in lines[place + 1 : place + 2] if not _PART.match(one[1])), None)
    return None


def _quoted(text: str, limit: int) -> str:
    return one_line(re.sub(r"[*`]", "", text), limit).strip("-> '\"")
