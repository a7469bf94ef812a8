"""Any plan as a TOML plan file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from dagmux.plan.model import Plan, Task


def dump_plan(
    plan: Plan, folder: Path | None = None, previous_deps: Mapping[str, Sequence[str]] | None = None
) -> str:
    """The text of a plan file that reads back as `plan`, with implied dependencies written as `deps`.

    Given the `folder` that the file will be in, each task's origin is written relative to it.
    `previous_deps` is the order that Gate 1 compares the plan's own with.
    """
    head: dict[str, Any] = {"name": plan.name, "goal": plan.goal, "base": plan.base, "slots": plan.slots}
    head = {key: value for key, value in head.items() if value} | plan.config
    if plan.protected:
        head["protected"] = list(plan.protected)
    if previous_deps:
        head["previous_deps"] = previous_deps
    tables = [tomli_w.dumps(head, multiline_strings=True)]
    tables += [_task_text(_task_table(task, folder)) for task in plan.tasks]
    return "\n".join(tables)


def _task_table(task: Task, folder: Path | None) -> dict[str, Any]:
    table: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(task, deps=task.needs, implied=()))
    table.pop("split_of", None)
    if not task.until:
        table.pop("max_rounds", None)
    if lines := table.pop("lines", None):
        table["for_each"] = {"lines_of": lines.pop("task"), **lines}
    if folder and task.origin and os.path.isabs(task.origin.path):
        table["origin"]["path"] = os.path.relpath(task.origin.path, folder.resolve())
    return table


def _task_text(table: dict[str, Any]) -> str:
    """One `[[task]]` table. Left to itself, tomli-w would squeeze a list of short tasks into one array."""
    nested = {key: table.pop(key) for key in list(table) if isinstance(table[key], dict)}
    # A multi-line string would turn a `\r\n` into `\n`.
    body = [
        tomli_w.dumps({key: value}, multiline_strings="\r" not in str(value)) for key, value in table.items()
    ]
    body += [tomli_w.dumps({"task": {key: value}}) for key, value in nested.items()]
    return "".join(["[[task]]\n", *body])
