"""Giving a worker, or the gates, a worktree that works."""

import json
from pathlib import Path
from typing import Any

from dagmux.base import atomic
from dagmux.engine import processes, provision, rescue, spares
from dagmux.engine.context import Context
from dagmux.engine.shell import run_command
from dagmux.errors import DagmuxError
from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.run import jobs
from dagmux.worker import mail


class SetupFailed(DagmuxError):
    """A `[worktree] setup` command failed."""


def prepare(context: Context, _: jobs.Work) -> jobs.Prepared:
    """Bring the worktree to the task's branch. A record of each stage makes this safe to repeat."""
    worker, progress = context.worker, context.progress
    for folder in (context.private, *(context.mailbox / name for name in (*mail.FOLDERS, "result"))):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(context.mailbox / "task"), worker.task.encode())
    branch = None if worker.checker else progress.branch
    start = (progress.commit if worker.checker else None) or context.run.head.tip or ""
    record = rescue.record(context)

    if record and record["branch"] == branch and not context.worktree.exists():
        rescue.restore(context)
        record = _save(context, branch=branch, base=record["base"])
    elif not record or not context.worktree.exists():
        if context.worktree.exists() or not spares.take(context, start, branch):
            worktrees.add(context.git, context.worktree, start, branch)
        record = _save(context, branch=branch, base=start)
    elif record["branch"] != branch:
        rescue.save(context, worktrees.state(context.local))
        worktrees.switch(context.local, start, branch, record.get("brought", ()))
        record = _save(context, branch=branch, base=start)

    if "brought" not in record:
        brought = furnish(context, context.worktree)
        supplied: list[str] = []
        if context.run.config.worktree.setup:
            supplied = [*worktrees.state(context.local, ignored=True).ignored]
            made = context.local.fields("ls-files", "-z", "--others", "--exclude-standard")
            rescue.note_litter(context, made)
        record = _save(context, **record, brought=brought, supplied=supplied)
    return jobs.Prepared(base=record["base"], is_large=spares.is_large(context.worktree))


def furnish(context: Context, worktree: Path, *, set_up: bool = True) -> list[str]:
    """Fill a fresh checkout with what git does not hold, and return the paths that were brought."""
    config = context.run.config.worktree
    provision.populate(context.git, context.root, worktree)
    brought = provision.bring(context.root, worktree, config)
    for command in config.setup if set_up else ():
        if not (result := run_command(context, command, worktree)).passed:
            raise SetupFailed(f"The set-up command `{command}` failed:\n{result.output}")
    return brought


def stage(context: Context, commit: str, *, set_up: bool = True) -> Path:
    """The gates' worktree, holding `commit`. It never holds work, so a broken one is made anew."""
    folder = context.paths.gates
    if context.run.config.worktree.setup:
        processes.end("DAGMUX_GATES", str(folder))  # What the last set-up started would hold the ports.
    try:
        worktrees.switch(context.git.at(folder), commit)
    except GitError:
        worktrees.add(context.git, folder, commit)
    furnish(context, folder, set_up=set_up)
    return folder


def tear_down(context: Context, worktree: Path) -> list[str]:
    """Run `[worktree] teardown`, and return what went wrong. The worktree goes all the same."""
    results = (run_command(context, command, worktree) for command in context.run.config.worktree.teardown)
    return [f"The teardown command `{r.name}` failed: {r.output}" for r in results if not r.passed]


def _save(context: Context, **record: Any) -> dict[str, Any]:
    atomic.write(str(context.private / "worktree.json"), json.dumps(record).encode())
    return record
