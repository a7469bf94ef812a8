"""A check that cannot run at all. Running it without the task's change tells whose fault that is."""

import re
from collections.abc import Sequence

from dagmux.plan.territory import covers
from dagmux.run import jobs, lanes
from dagmux.run.draft import Draft
from dagmux.run.evidence import UNTIL_CHECK, CheckResult
from dagmux.run.state import Run

_NOT_FOUND = re.compile(r": ([\w.+-]+): (?:command )?not found")
"""How dash and bash name a program that is not on PATH."""


def investigate(draft: Draft, id: str, failures: Sequence[CheckResult]) -> bool:
    """Start that run if one of the failures calls for it, and return whether one did."""
    run, task, progress = draft.run, draft.run.tasks[id], draft.run.progress[id]
    failure = next((result for result in failures if result.cannot_run), None)
    if failure is None or task.run:  # A command's task goes to the operator whoever is at fault.
        return False
    command = task.until if failure.name == UNTIL_CHECK else failure.name
    if _names_own_file(run, id, command):
        return False
    base = progress.base or run.head.tip or ""
    draft.add_job(lanes.INTEGRATION, jobs.RunWithoutTask(id, base, command, failure))
    draft.set_head(untidy=True)
    return True


def is_caused_by_task(work: jobs.RunWithoutTask, on_base: CheckResult | None) -> bool:
    if on_base is None or on_base.cannot_run:
        return False
    # `grep -q new file && missing-tool` fails on the base before it gets as far as the tool.
    missing = set(_NOT_FOUND.findall(work.failure.output))
    return on_base.passed or missing.isdisjoint(re.split(r"[\s;&|()]+", work.command))


def reason(work: jobs.RunWithoutTask) -> str:
    return (
        f"The check `{work.command}` cannot run, and nothing points to this task's change. "
        f"Install what it needs and approve, or correct it with `dagmux edit {work.task} --verify COMMAND`.\n"
        f"{work.failure.output}"
    )


def _names_own_file(run: Run, id: str, command: str) -> bool:
    """Whether the command starts a file that the task has changed, or is meant to write."""
    program, script, *_ = [*command.replace('"', "").replace("'", "").split(), "", ""]
    if program not in ("sh", "bash"):
        script = program if "/" in program else ""
    changed = {change.path for change in run.progress[id].changes}
    return bool(script) and (script.removeprefix("./") in changed or covers(_named_files(run, id), script))


def _named_files(run: Run, id: str) -> list[str]:
    """A glob such as `**` also covers tools that no task writes, such as .venv/bin/pytest."""
    return [pattern for pattern in run.tasks[id].files if not pattern.startswith("*")]
