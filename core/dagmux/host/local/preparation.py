"""Giving a worker a worktree that works."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from dagmux.base import folders
from dagmux.git import checkout, settings, worktrees
from dagmux.git.command import CONFIG_LOCKED
from dagmux.host.local import (
    copying,
    exchange,
    git_hooks,
    hook_guard,
    ports,
    records,
    session_trees,
    setup_changes,
    setup_runs,
    snapshots,
    spares,
    submodules,
    windows,
)
from dagmux.host.local.commands import run_command
from dagmux.host.local.records import Record
from dagmux.host.local.worktree import WorkerTree, Worktree
from dagmux.host.model import Prepared, SetupFailed

SETUP_TRIES = 3


def prepare(tree: WorkerTree) -> Prepared:
    """Bring the worktree to the task's branch. A record of each stage makes this safe to repeat."""
    tree.private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ThreadPoolExecutor(1) as beside_git:
        mailbox = beside_git.submit(exchange.make_mailbox, tree)
        record = session_trees.check_out(tree) if tree.spec.is_session else _check_out(tree)
    mailbox.result()
    if "brought" not in record:
        ports.assign(tree)
        if setup_runs.holds(tree):
            record["brought"] = set_up(tree, run_commands=False)
        else:
            record["brought"] = _run_set_up(tree, record["base"])
        record["supplied"] = []
        if tree.config.worktree.setup:
            record["supplied"] = [*worktrees.state(tree.git, ignored=True).ignored]
            records.note_generated(tree, work=snapshots.last_paths(tree))
            # A session's agent may be told to commit such a file, and a person reads all that it lands.
            record["made"] = [] if tree.spec.is_session else records.generated(tree)
        if tree.spec.is_early:
            record["sources"] = {path: _source_stamp(tree, path) for path in record["brought"]}
        records.save(tree, record)
        if tree.spec.is_session:
            session_trees.take_back_closing_commit(tree)
            session_trees.bring_back_ignored_files(tree)
    return Prepared(
        record["base"], not tree.spec.is_session and spares.is_large(tree.path), " ".join(tree.notices)
    )


def set_up_again(tree: WorkerTree, *, after_merge: bool) -> str:
    """Run set-up again if its inputs have changed, and return how it failed. The work must be committed."""
    record = records.read(tree)
    if tree.is_users or not (record and _is_out_of_date(tree, record, after_merge=after_merge)):
        return ""
    before = worktrees.state(tree.git, ignored=True)
    if setup_runs.has_input(tree, before.unmerged):
        return ""  # An input holds conflict markers, so set-up waits for the next check.
    try:
        _run_set_up(tree, tree.spec.base or record["base"])
    except SetupFailed as error:
        return error.message
    finally:
        added = set(worktrees.state(tree.git, ignored=True).ignored) - set(before.ignored)
        record["supplied"] = [*record.get("supplied", ()), *sorted(added)]
        records.save(tree, record)
        if tree.spec.is_session:
            records.note_generated_again(tree)
        else:
            records.note_generated(tree)
    return ""


def tear_down(tree: Worktree, seconds: float | None = None) -> list[str]:
    """Run `[worktree] teardown`, and return what went wrong. The worktree goes all the same.

    Commands that together outlast `seconds` raise `OutOfTime`.
    """
    if not tree.config.worktree.teardown:
        return []
    until = time.monotonic() + (seconds or math.inf)
    with hook_guard.guard(tree):
        results = [run_command(tree, command, until) for command in tree.config.worktree.teardown]
    return [f"The teardown command `{r.name}` failed: {r.output}" for r in results if not r.passed]


def _is_out_of_date(tree: WorkerTree, record: Record, *, after_merge: bool) -> bool:
    if setup_runs.is_tracked(tree):
        return not (setup_runs.holds(tree) if after_merge else setup_runs.has_same_inputs(tree))
    if not (after_merge and tree.config.worktree.setup and tree.spec.base):
        return False
    taken_in = tree.git.run("diff-tree", "-r", "-z", "--name-only", record["base"], tree.spec.base)
    return setup_runs.has_input(tree, filter(None, taken_in.text.split("\0")))


def _run_set_up(tree: WorkerTree, base: str) -> list[str]:
    with setup_runs.recorded(tree), setup_changes.noted(tree, base):
        return set_up(tree)


def _take_early(tree: WorkerTree, record: Record, start: str) -> bool:
    """Bring a worktree that was prepared early to `start`, if that can keep all that set-up has made."""
    if (
        "sources" not in record
        or not tree.spec.branch
        or tree.git.resolve("HEAD") not in (record["base"], start)
    ):
        return False
    for path, stamp in record["sources"].items():
        if _source_stamp(tree, path) != stamp:  # The operator has changed the original since.
            folders.remove(tree.path / path)
            setup_runs.forget(tree)
    return worktrees.switch_keeping_changes(tree.git, start, tree.spec.branch)


def _source_stamp(tree: WorkerTree, path: str) -> list[int]:
    """A link needs no renewal, so it has an empty stamp, as has a path that is gone."""
    source = tree.site.checkout / path
    if (tree.path / path).is_symlink() or not source.exists():
        return []
    return [source.stat().st_mtime_ns, source.stat().st_size]


def _check_out(tree: WorkerTree) -> Record:
    spec, record = tree.spec, records.read(tree)
    start = spec.commit if spec.checker and spec.commit else spec.tip
    if spec.moved_from and not record:
        snapshots.adopt(tree, spec.moved_from)
        start = spec.base or start
        snapshots.restore(tree, Record(branch=spec.branch, base=start))
    elif record and record["branch"] == spec.branch:
        if records.is_checked_out(tree, record):
            return record
        records.note_remaking(tree, record)
        setup_runs.forget(tree)
        snapshots.restore(tree, record)
        start = record["base"]
    elif record and tree.path.exists() and _take_early(tree, record, start):
        return records.save(tree, Record(branch=spec.branch, base=start))
    elif record and tree.path.exists():
        snapshots.rescue(tree, snapshots.unmerged_work(tree, worktrees.state(tree.git)))
        worktrees.switch(tree.git, start, spec.branch, record.get("brought", ()))
    else:
        setup_runs.forget(tree)
        if tree.path.exists() or not spares.take(tree, start):
            worktrees.add(tree.repo_git, tree.path, start, spec.branch, lambda: windows.open_ahead(tree))
    setup_changes.forget(tree)
    return records.save(tree, Record(branch=spec.branch, base=start))


def set_up(tree: Worktree, *, run_commands: bool = True) -> list[str]:
    """Fill a fresh checkout with what git does not hold, and return the paths that were copied or linked."""
    config = tree.config.worktree
    submodules.populate(tree.repo_git, tree.site.checkout, tree.path)
    has_own_settings = worktrees.own_settings(tree.path, tree.caller_env)
    hooks = checkout.hooks_folder(tree.git) if has_own_settings else settings.hooks_folder(tree.repo_git)
    wanted = replace(config, copy=(*config.copy, *git_hooks.to_copy(tree, hooks)))
    brought = copying.bring(tree.site.checkout, tree.path, wanted, tree.git.env)
    commands = config.setup if run_commands else ()
    with git_hooks.around_setup(tree, hooks, has_commands=bool(commands)):
        for command in commands:
            with hook_guard.installers_turn(tree, command):
                _run_set_up_command(tree, command)
    return brought


def _run_set_up_command(tree: Worktree, command: str) -> None:
    """Set-ups run side by side, and git refuses one that writes a setting just as another does.

    husky then installs no hooks and still exits with 0, so git's words alone ask for another try.
    """
    result, tries = run_command(tree, command), 1
    while CONFIG_LOCKED in result.output and tries < SETUP_TRIES:
        time.sleep(random.uniform(0, 0.3))  # Two that were both refused must not meet again.
        result, tries = run_command(tree, command), tries + 1
    if not result.passed:
        times = f" {tries} times" if tries > 1 else ""
        raise SetupFailed(f"The set-up command `{command}` failed{times}:\n{result.output}")
    if CONFIG_LOCKED in result.output:
        tree.notices.append(
            f"`{command}` could not write git's settings in {tries} tries, and went on without."
        )
    elif tries > 1:
        tree.notices.append(
            f"git's settings were locked, so it took {tries} tries to set up with `{command}`."
        )
