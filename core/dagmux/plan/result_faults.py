"""Judges and lists that could never get the results that they need."""

from collections.abc import Iterator, Mapping, Sequence

from dagmux.plan.model import Finding, Lines, Pick, Task


def result_faults(tasks: Sequence[Task]) -> Iterator[Finding]:
    by_id = {task.id: task for task in tasks}
    for task in tasks:
        if task.pick and (fault := next(_of_pick(task.pick, by_id), None)):
            yield Finding("error", "bad_pick", (task.id,), f"The judge `{task.id}` {fault}")
        if task.lines and (fault := _of_lines(task.lines, by_id.get(task.lines.task))):
            message = f"Task `{task.id}` takes the lines of `{task.lines.task}`, {fault}"
            yield Finding("error", "bad_list", (task.id,), message)


def unjudged(tasks: Sequence[Task]) -> Iterator[Finding]:
    judged = {id for task in tasks if task.pick for id in task.pick.among}
    for task in tasks:
        if task.candidate and task.id not in judged:
            message = f"No judge picks from the candidate `{task.id}`, so it never merges. Add a `pick`."
            yield Finding("warning", "unjudged", (task.id,), message)


def _of_pick(pick: Pick, tasks: Mapping[str, Task]) -> Iterator[str]:
    if pick.merge and (pick.keep, pick.at_least) != (1, 1):
        yield "merges its winner, so it must pick exactly one. Remove `keep` and `at_least`, or `merge`."
    if pick.at_least > pick.keep:
        yield f"cannot pick at least {pick.at_least} and at most {pick.keep}. Raise `keep`."
    for entry in (tasks[id] for id in pick.among if id in tasks):
        if entry.pick and entry.pick.merge:
            yield f"picks from `{entry.id}`, whose winner has merged by then. Let only the last judge merge."
        elif pick.merge and not entry.pick and (entry.result or not entry.candidate):
            yield f"cannot merge `{entry.id}`. Give that `candidate = true` and no `result`."
        elif not (entry.pick or entry.result or entry.candidate):
            yield f"has nothing of `{entry.id}` to judge. Give that a `result`, or `candidate = true`."


def _of_lines(lines: Lines, source: Task | None) -> str:
    if source is None:
        return ""
    if source.lines:
        return "which is several tasks. Let one task gather their results, and take the lines of that."
    if not (lines.file or source.result):
        return "which hands in no file. Give it a `result`, or name a `file` that it merges."
    return ""
