"""dev-loop's question, "what may start now?", answered from its graph file and its status folder.

As in its `ready-set.sh`, only `id` and `deps` count, and scarce slots go to the earliest tasks of the file.
"""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from dagmux.base.files import read_json
from dagmux.errors import Invalid
from dagmux.plan.graph import MAX_TASKS, validate
from dagmux.plan.model import Task, TaskState
from dagmux.schedule.ready import Board, Scheduler

_STATES: dict[str, TaskState] = {
    "pending": "pending",
    "approved": "merged",
    "merged": "merged",
    "done": "merged",
    "failed": "failed",
}
"""Any other phase is in flight."""


class Answer(NamedTuple):
    verdict: Literal["start", "wait", "deadlock", "complete"]
    start: list[str]
    notes: list[str]


def ask(graph: Path, status: Path, cap: int, max_rework: int) -> Answer:
    """What may start with at most `cap` tasks in flight. A task reworked `max_rework` times has failed."""
    tasks = _tasks(graph)
    if not status.is_dir():
        raise Invalid(f"{status}: no such folder", "Give the status folder; it may be empty.")
    states: dict[str, TaskState] = {}
    notes = []
    for task in tasks:
        states[task.id], attempt = _status(Path(f"{status}/{task.id}.json"))
        if states[task.id] in ("pending", "running") and attempt >= max_rework:
            states[task.id] = "failed"
            notes.append(f"{task.id} has exhausted its rework budget (attempt {attempt} of {max_rework}).")
    if all(state == "merged" for state in states.values()):
        return Answer("complete", [], ["Every task is finished."])

    scheduler, board = Scheduler(tasks), Board(states, free=len(tasks))
    able, busy = set(scheduler.ready(board)), list(states.values()).count("running")
    if start := [task.id for task in tasks if task.id in able][: max(0, cap - busy)]:
        return Answer("start", start, notes)
    if busy:
        return Answer("wait", [], [*notes, f"Nothing can start yet: {busy} in flight."])
    return Answer("deadlock", [], [*notes, f"DEADLOCK: {scheduler.deadlock(board)}."])


def _tasks(graph: Path) -> list[Task]:
    data = read_json(graph)
    entries = data.get("tasks") if isinstance(data, dict) else None
    if not isinstance(entries, list):
        raise Invalid(f"{graph}: has no `tasks` array", 'Write {"tasks": [{"id": "a", "deps": []}]}.')
    if len(entries) > MAX_TASKS:
        raise Invalid(f"{graph}: more than {MAX_TASKS:,} tasks", "Split the graph into several.")
    tasks = [_task(entry, f"{graph}: task {number}") for number, entry in enumerate(entries, 1)]
    for finding in validate(tasks):
        # To dev-loop a cycle is a deadlock, and `start` and `land` are ids like any other.
        if finding.kind not in ("cycle", "reserved_id"):
            raise Invalid(f"{graph}: {finding.message}")
    return tasks


def _task(entry: Any, place: str) -> Task:
    if not isinstance(entry, dict) or type(entry.get("id")) not in (str, int):
        raise Invalid(f"{place} has no `id`", 'Write each task as {"id": "a", "deps": []}.')
    deps = entry.get("deps") or []
    if not isinstance(deps, list) or any(type(dep) not in (str, int) for dep in deps):
        raise Invalid(f"{place}: `deps` is not a list of ids", 'Write it as ["a", "b"].')
    return Task(str(entry["id"]), deps=tuple(map(str, deps)))


def _status(path: Path) -> tuple[TaskState, int]:
    """A task's state and attempt. By dev-loop's rule, a file that is missing or unreadable means pending."""
    try:
        record = read_json(path)
    except Invalid:
        record = None
    if not isinstance(record, dict):
        return "pending", 0
    attempt = str(record.get("attempt"))
    state = _STATES.get(str(record.get("phase") or "pending"), "running")
    return state, int(attempt[:15]) if attempt.isdecimal() else 0
