"""What a task's real diff says: whether there is one, what it holds, and where it reaches."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from dagmux.base.text import listing
from dagmux.engine.job import WorkerJob
from dagmux.engine.jobs.hazards import hazards
from dagmux.formats.writeback import own_files
from dagmux.git.trees import Difference, differences
from dagmux.plan.model import FINISHED_STATES
from dagmux.plan.territory import covers
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query import ahead


class Evidence(NamedTuple):
    checks: tuple[CheckResult, ...]
    changes: tuple[Change, ...]
    flags: tuple[str, ...]
    needs_person: bool


def examine(job: WorkerJob, base: str, commit: str) -> Evidence:
    run, task = job.run, job.task
    found = differences(job.git, base, commit) if base != commit else []
    own = (*task.files, *own_files(task, job.root), *(task.resolves.paths if task.resolves else ()))
    free = (*own, *run.config.merge.shared)
    changes = tuple(
        Change(*one[:4], outside=bool(task.files) and not covers(free, one.path, run.config.ignore_case))
        for one in found
    )
    strayed = [change.path for change in changes if not covers(free, change.path, run.config.ignore_case)]

    problems = {"scope": [*_trespasses(job, changes, strayed), *_nested_repositories(job, commit, found)]}
    if task.must_contain:
        problems["must_contain"] = list(_missing(job, commit))
    if run.setup.contracts:
        problems["contracts"] = _broken_contracts(job, base, commit, changes)
    checks = tuple(CheckResult(name, not lines, "\n".join(lines)) for name, lines in problems.items())

    outside = [change.path for change in changes if change.outside]
    deleted = [change.path for change in changes if change.status == "D" and change.outside]
    is_empty = not changes and not (task.run or task.checkpoint or task.allow_empty or task.until)
    size = sum(change.added + change.removed for change in changes)
    # A session that changes nothing comes to a review only with earlier commits, which do change something.
    flags = ["changes nothing"] if is_empty and not run.is_session else []
    if deleted:
        flags.append(f"deletes outside its territory: {listing(deleted)}")
    if len(outside) > len(deleted):
        flags.append(f"outside its territory: {listing(outside)}")
    if task.max_lines and size > task.max_lines:
        flags.append(f"{size} changed lines, over its {task.max_lines}")
    flags += _too_short(job, commit)
    risks = hazards(job.git, run.config.escalate, base, commit, found)
    needs_person = bool(risks) or (not task.run and (is_empty or bool(deleted)))
    return Evidence(checks, changes, (*risks, *flags), needs_person)


def _trespasses(job: WorkerJob, changes: Sequence[Change], strayed: Sequence[str]) -> Iterator[str]:
    """Territory is a hint, so a change outside it is sent back only where it can do harm."""
    run, task = job.run, job.task
    protected = (*run.setup.protected, *run.config.protected)
    rivals = [
        run.tasks[worker.task]
        for worker in run.workers.values()
        if worker.task != task.id and run.progress[worker.task].holds_territory
        if not ahead.share_a_stack(run, task.id, worker.task)
        if task.files
        and run.config.overlap == "exclusive"
        and not (task.candidate or run.tasks[worker.task].candidate)
    ]
    for path in strayed:
        if covers(protected, path, run.config.ignore_case):
            yield f"{path}: this file is protected. Undo your change to it."
        elif owner := next(
            (rival.id for rival in rivals if covers(rival.files, path, run.config.ignore_case)), None
        ):
            yield f"{path}: this file belongs to `{owner}`, which is at work now. Undo your change to it."
        elif run.config.scope == "strict" and task.files:
            yield f"{path}: this is outside your territory ({listing(task.files)}). Undo your change to it."


def _nested_repositories(job: WorkerJob, commit: str, found: Sequence[Difference]) -> Iterator[str]:
    for one in found:
        if one.is_repository and os.fsencode(one.path) not in (job.git.read(commit, ".gitmodules") or b""):
            yield (
                f"{one.path}: this is a git repository of its own, so its files would not be merged. "
                f"Remove its .git folder, and run `git rm --cached` on it."
            )


def _missing(job: WorkerJob, commit: str) -> Iterator[str]:
    for path, texts in job.task.must_contain.items():
        content = job.git.read(commit, path)
        if content is None and (texts or not job.git.resolve(f"{commit}:{path}")):
            ignored = " (git ignores it)" if job.host.has_file(job.spec, path) else ""
            yield f"{path}: this file is missing from your change{ignored}."
        elif content is not None:
            yield from (
                f"{path}: it must contain `{text}`." for text in texts if text.encode() not in content
            )


def _too_short(job: WorkerJob, commit: str) -> Iterator[str]:
    for path, least in job.task.min_lines.items():
        content = job.git.read(commit, path)
        if content is not None and (lines := len(content.splitlines())) < least:
            yield f"{path} has {lines} of the {least} lines expected"


def _broken_contracts(job: WorkerJob, base: str, commit: str, changes: Sequence[Change]) -> list[str]:
    from dagmux.contracts.enforce import FileChange, violations

    run, git = job.run, job.git
    contents = [FileChange(c.path, git.read(base, c.path), git.read(commit, c.path)) for c in changes]
    tracked = git.fields("ls-tree", "-rz", "--name-only", commit)
    others = [
        t for t in run.tasks.values() if t is not job.task and run.progress[t.id].state not in FINISHED_STATES
    ]
    return violations(run.setup.contracts, job.task, contents, partial(git.read, commit), tracked, others)
