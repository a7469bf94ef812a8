"""Giving a worker a worktree that works."""

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.git import checkout, worktrees
from dagmux.host.local import (
    copying,
    git_hooks,
    hook_guard,
    records,
    setup_changes,
    snapshots,
    spares,
    submodules,
)
from dagmux.host.local.commands import run_command
from dagmux.host.local.records import Record
from dagmux.host.local.worktree import WorkerTree, Worktree
from dagmux.host.model import Prepared, SetupFailed
from dagmux.worker import mail


def prepare(tree: WorkerTree) -> Prepared:
    """Bring the worktree to the task's branch. A record of each stage makes this safe to repeat."""
    for folder in (tree.private, *(tree.mailbox / name for name in (*mail.FOLDERS, "result"))):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(tree.mailbox / "task"), tree.spec.task.encode())
    record = _check_out(tree)
    if "brought" not in record:
        with setup_changes.noted(tree, record["base"]):
            record["brought"], record["supplied"] = set_up(tree), []
        if tree.config.worktree.setup:
            record["supplied"] = [*worktrees.state(tree.git, ignored=True).ignored]
            records.note_generated(tree)
        records.save(tree, record)
    return Prepared(record["base"], spares.is_large(tree.path), " ".join(tree.notices))


def tear_down(tree: Worktree) -> list[str]:
    """Run `[worktree] teardown`, and return what went wrong. The worktree goes all the same."""
    if not tree.config.worktree.teardown:
        return []
    with hook_guard.guard(tree):
        results = [run_command(tree, command) for command in tree.config.worktree.teardown]
    return [f"The teardown command `{r.name}` failed: {r.output}" for r in results if not r.passed]


def _check_out(tree: WorkerTree) -> Record:
    spec, record = tree.spec, records.read(tree)
    start = spec.commit if spec.checker and spec.commit else spec.tip
    if record and record["branch"] == spec.branch:
        if tree.path.exists():
            return record
        snapshots.restore(tree, record)
        start = record["base"]
    elif record and tree.path.exists():
        snapshots.rescue(tree, snapshots.unmerged_work(tree, worktrees.state(tree.git)))
        worktrees.switch(tree.git, start, spec.branch, record.get("brought", ()))
    elif tree.path.exists() or not spares.take(tree, start):
        worktrees.add(tree.repo_git, tree.path, start, spec.branch)
    setup_changes.forget(tree)
    return records.save(tree, Record(branch=spec.branch, base=start))


def set_up(tree: Worktree, *, run_commands: bool = True) -> list[str]:
    """Fill a fresh checkout with what git does not hold, and return the paths that were copied or linked."""
    config = tree.config.worktree
    submodules.populate(tree.repo_git, tree.site.checkout, tree.path)
    hooks = checkout.hooks_folder(tree.git)
    wanted = replace(config, copy=(*config.copy, *git_hooks.to_copy(tree, hooks)))
    brought = copying.bring(tree.site.checkout, tree.path, wanted)
    commands = config.setup if run_commands else ()
    with git_hooks.around_setup(tree, hooks, has_commands=bool(commands)):
        for command in commands:
            if not (result := run_command(tree, command)).passed:
                raise SetupFailed(f"The set-up command `{command}` failed:\n{result.output}")
    return brought
