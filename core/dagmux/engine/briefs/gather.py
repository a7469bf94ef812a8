"""Gathering what a brief needs from outside the run: memory, other tasks' results, the messages so far."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from dagmux.base.text import one_line
from dagmux.engine.briefs import text
from dagmux.engine.integrate.messages import recent_subjects
from dagmux.engine.job import WorkerJob
from dagmux.engine.results import files
from dagmux.errors import DagmuxError
from dagmux.host.model import RESULT, Brief
from dagmux.plan.model import Task
from dagmux.plan.territory import covers

TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|spec)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")


def brief(job: WorkerJob) -> Brief:
    """The worker's brief. The inputs that it names are put on the host first."""
    run, task = job.run, job.task
    if run.is_session:
        return Brief(task.prompt)
    inputs = files.hand_over(job)
    title = one_line(task.title or task.id, 100)
    if job.worker.checker:
        return Brief(text.for_checker(run, task.id, inputs), title=f"Give a verdict on: {title}")
    messages = [
        message.text
        for message in job.host.messages(job.spec)
        if message.task == task.id and message.kind in ("message", "split")
    ]
    extras = text.Extras(inputs, RESULT if task.result else "", messages, *_remembered(job), _subjects(job))
    entries = tuple(PurePosixPath(path).name for path in inputs[task.id]) if task.pick else None
    return Brief(text.for_maker(run, task.id, job.worker.interactive, extras), entries, title)


def _subjects(job: WorkerJob) -> list[str]:
    """A few recent subjects, for an agent whose summary becomes a commit message."""
    task, is_linear = job.task, job.run.config.merge.history == "linear"
    return recent_subjects(job) if is_linear and not (task.run or task.result or task.resolves) else []


def _remembered(job: WorkerJob) -> tuple[list[str], dict[str, list[str]]]:
    # A judge, or a worker that is to think from one source alone, must not be swayed by what others wrote.
    if job.repo.memory.exists() and not (job.task.run or job.task.pick or job.task.isolated):
        from dagmux.memory import Memory

        with suppress(DagmuxError), Memory(job.repo.memory) as memory:
            recalled = memory.recall(job.task, job.run.config.memory.brief_bytes, job.run.name)
            signatures = memory.signatures(job.run.name, job.task.needs)
            return recalled, {
                id: [s for s in found if _bears_on(job.task, s)] for id, found in signatures.items()
            }
    return [], {}


def _bears_on(task: Task, signature: str) -> bool:
    """A task can call its dependencies' code, but has no use for their tests unless it may change them."""
    path = signature.partition(": ")[0]
    return not TEST_FILE.search(path) or covers(task.files, path)
