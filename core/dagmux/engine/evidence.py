"""What a task's real diff says: whether there is one, what it holds, and where it reaches."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from dagmux.base.text import listing
from dagmux.engine.context import Context
from dagmux.formats.writeback import own_files
from dagmux.git.trees import Difference, differences
from dagmux.plan.model import IN_FLIGHT, SATISFIED
from dagmux.plan.territory import covers
from dagmux.run.evidence import Change, CheckResult


class Evidence(NamedTuple):
    checks: tuple[CheckResult, ...]
    changes: tuple[Change, ...]
    flags: tuple[str, ...]
    needs_person: bool


def examine(context: Context, base: str, commit: str) -> Evidence:
    run, task = context.run, context.task
    found = differences(context.git, base, commit) if base != commit else []
    own = (*task.files, *own_files(task, context.root))
    free = (*own, *run.config.merge.shared)
    changes = tuple(
        Change(*one[:4], outside=bool(task.files) and not covers(free, one.path)) for one in found
    )
    strayed = [change.path for change in changes if not covers(free, change.path)]

    problems = {"scope": [*_trespasses(context, changes, strayed), *_nested_repositories(context, found)]}
    if task.must_contain:
        problems["must_contain"] = list(_missing(context, commit))
    if run.setup.contracts:
        problems["contracts"] = _broken_contracts(context, base, commit, changes)
    checks = tuple(CheckResult(name, not lines, "\n".join(lines)) for name, lines in problems.items())

    outside = [change.path for change in changes if change.outside]
    deleted = [change.path for change in changes if change.status == "D" and change.outside]
    is_empty = not changes and not (task.run or task.checkpoint or task.allow_empty or task.until)
    size = sum(change.added + change.removed for change in changes)
    flags = [
        *["changes nothing"] * is_empty,
        *[f"deletes outside its territory: {listing(deleted)}"] * bool(deleted),
        *[f"outside its territory: {listing(outside)}"] * (len(outside) > len(deleted)),
        *[f"{size} changed lines, over its {task.max_lines}"]
        * bool(task.max_lines and size > task.max_lines),
        *_too_short(context, commit),
    ]
    return Evidence(checks, changes, tuple(flags), needs_person=not task.run and (is_empty or bool(deleted)))


def _trespasses(context: Context, changes: Sequence[Change], strayed: Sequence[str]) -> Iterator[str]:
    """Territory is a hint, so a change outside it is sent back only where it can do harm."""
    run, task = context.run, context.task
    protected = (*run.setup.protected, *run.config.protected)
    rivals = [
        run.tasks[worker.task]
        for worker in run.workers.values()
        if worker.task != task.id and run.progress[worker.task].state in IN_FLIGHT
        if task.files
        and run.config.overlap == "exclusive"
        and not (task.candidate or run.tasks[worker.task].candidate)
    ]
    for path in strayed:
        if covers(protected, path):
            yield f"{path}: this file is protected. Undo your change to it."
        elif owner := next((rival.id for rival in rivals if covers(rival.files, path)), None):
            yield f"{path}: this file belongs to `{owner}`, which is at work now. Undo your change to it."
        elif run.config.scope == "strict" and task.files:
            yield f"{path}: this is outside your territory ({listing(task.files)}). Undo your change to it."


def _nested_repositories(context: Context, found: Sequence[Difference]) -> Iterator[str]:
    modules = context.worktree / ".gitmodules"
    for one in found:
        if one.is_repository and not (modules.exists() and one.path in modules.read_text(errors="replace")):
            yield (
                f"{one.path}: this is a git repository of its own, so its files would not be merged. "
                f"Remove its .git folder, and run `git rm --cached` on it."
            )


def _missing(context: Context, commit: str) -> Iterator[str]:
    for path, texts in context.task.must_contain.items():
        content = context.git.read(commit, path)
        if content is None and (texts or not context.git.resolve(f"{commit}:{path}")):
            ignored = " (git ignores it)" if (context.worktree / path).exists() else ""
            yield f"{path}: this file is missing from your change{ignored}."
        elif content is not None:
            yield from (
                f"{path}: it must contain `{text}`." for text in texts if text.encode() not in content
            )


def _too_short(context: Context, commit: str) -> Iterator[str]:
    for path, least in context.task.min_lines.items():
        content = context.git.read(commit, path)
        if content is not None and (lines := len(content.splitlines())) < least:
            yield f"{path} has {lines} of the {least} lines expected"


def _broken_contracts(context: Context, base: str, commit: str, changes: Sequence[Change]) -> list[str]:
    from dagmux.contracts.enforce import FileChange, violations

    run, git = context.run, context.git
    contents = [FileChange(c.path, git.read(base, c.path), git.read(commit, c.path)) for c in changes]
    tracked = git.fields("ls-tree", "-rz", "--name-only", commit)
    others = [
        t for t in run.tasks.values() if t is not context.task and run.progress[t.id].state not in SATISFIED
    ]
    return violations(run.setup.contracts, context.task, contents, partial(git.read, commit), tracked, others)
