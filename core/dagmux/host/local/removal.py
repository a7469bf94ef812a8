"""Removing what dagmux made. Every worktree goes through `_remove`, which asks git what would be lost."""

import os
import shutil

from dagmux.agents.gemini import has_own_settings
from dagmux.base import atomic
from dagmux.base.text import listing
from dagmux.errors import Refused
from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.git.trees import git_dir
from dagmux.host.local import (
    hook_guard,
    preparation,
    processes,
    programs,
    records,
    shells,
    snapshots,
    spares,
    submodules,
)
from dagmux.host.local.commands import OutOfTime
from dagmux.host.local.worktree import WorkerTree, Worktree
from dagmux.locks import keeper
from dagmux.plan.territory import covers
from dagmux.worker import mail

READING_SECONDS = 3
"""How long a worker that is still there has to read its last message."""
REBUILDABLE = frozenset({
    "node_modules", "__pycache__", ".venv", "venv", "target", "dist", "build", ".next", ".nuxt", ".angular",
    ".turbo", ".cache", "coverage", ".coverage", ".tox", ".gradle", ".hypothesis", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", ".DS_Store",
})  # fmt: skip
"""Ignored files of these names are made by tools, and go with their worktree."""


def retire(tree: WorkerTree, *, remove: bool, has_merged: bool, aborted: bool) -> str:
    mailbox, keep = str(tree.mailbox), tree.config.worktree.keep
    if has_merged and atomic.is_held(str(tree.private / "alive")):
        atomic.poll(lambda: None if atomic.names(f"{mailbox}/inbox") else {}, READING_SECONDS)
    # What set-up started is left for the teardown, where one follows.
    teardown_follows = remove or (keep and not aborted)
    processes.end(tree.paths, "DAGMUX_MAILBOX", mailbox, also="DAGMUX_LAUNCH" if teardown_follows else None)
    keeper.release(tree.mailbox)
    # A launch that was cut short leaves the environment in these.
    for path in (*tree.private.glob("*orders-*"), *tree.private.glob("started-*")):
        path.unlink(missing_ok=True)
    if remove or not keep:
        shells.close_all(tree)
        programs.close_window(tree)
    if remove:
        return _remove(tree, force=True)
    if tree.path.exists() and not tree.spec.checker:
        snapshots.take_last(tree)
    return ""


def remove_retired(tree: WorkerTree, *, force: bool) -> str:
    note = _remove(tree, force=force)
    shells.close_all(tree)
    programs.close_window(tree)
    return note


def close_run(gates: Worktree, teardown_seconds: float | None) -> str:
    try:
        gates.site.tmux.close(lambda worker: not (gates.paths.mailbox(worker) / "inbox").exists())
        spares.discard(gates.site)
        hook_guard.undo_interrupted(gates)
        problems = []
        if gates.path.exists():
            try:
                problems = preparation.tear_down(gates, teardown_seconds)
            finally:
                processes.end(gates.paths, "DAGMUX_GATES", str(gates.path))
        problems.append(worktrees.remove(gates.repo_git, gates.path))
    except OutOfTime as error:
        return (
            f"The teardown command `{error.command}` was ended after {teardown_seconds:g} s. "
            "The gates' worktree stays, and `dagmux clean` runs its teardown again."
        )
    except GitError as error:
        return f"Kept the gates' worktree: {error}"
    return " ".join(filter(None, problems))


def _remove(tree: WorkerTree, *, force: bool) -> str:
    """Remove the worker's worktree and say what was saved. Without `force`, unmerged work refuses that."""
    notes = []
    if tree.is_users:
        processes.end(tree.paths, "DAGMUX_MAILBOX", str(tree.mailbox))
    elif not records.read(tree):
        worktrees.discard(tree.site.repo.common, tree.path)
    elif tree.path.exists():
        notes = _save_and_remove(tree, force=force)
    else:
        notes = [snapshots.rescue_last_snapshot(tree)]
        worktrees.remove(tree.repo_git, tree.path)
    snapshots.drop(tree)
    for name in (*mail.FOLDERS, "inputs", "scratch"):
        shutil.rmtree(tree.mailbox / name, ignore_errors=True)
    return " ".join(filter(None, notes))


def _save_and_remove(tree: WorkerTree, *, force: bool) -> list[str]:
    may_hold_work = not (tree.spec.checker or tree.spec.is_early)
    if (git_dir(tree.path) / "locked").exists():
        raise Refused(f"it is locked (`git worktree unlock {tree.path}` lifts that)")
    state = worktrees.state(tree.git, ignored=True)
    notes = [_save_work(tree, state, force=force)] if may_hold_work else []
    notes += preparation.tear_down(tree)
    if tree.config.worktree.setup or tree.spec.has_checks:
        processes.end(tree.paths, "DAGMUX_MAILBOX", str(tree.mailbox))
    if may_hold_work:
        notes.append(_save_ignored_files(tree, state))  # Only now, since a teardown may read them.
    return [*notes, worktrees.remove(tree.repo_git, tree.path)]


def _save_work(tree: WorkerTree, state: worktrees.State, *, force: bool) -> str:
    commit = snapshots.unmerged_work(tree, state)
    if inner := {*state.dirty_submodules, *(_nested_repositories(tree, commit) if commit else ())}:
        raise Refused(
            f"no ref can hold the work in {listing(sorted(inner))}, a repository inside {tree.path}. "
            "Move or delete that first."
        )
    if commit and not force:
        raise Refused("it holds unmerged work (`clean --force` saves that under a ref and removes it)")
    submodules.keep_submodule_commits(tree.repo_git, tree.site.checkout, tree.path)
    return snapshots.rescue(tree, commit)


def _save_ignored_files(tree: WorkerTree, state: worktrees.State) -> str:
    """Move out the ignored files that the worker made, which no commit holds, and say where."""
    if not state.ignored:
        return ""
    given = [*records.brought(tree), *records.supplied(tree)]
    gemini = tree.start_folder.relative_to(tree.path) / ".gemini"
    if f"{gemini}/settings.json" in state.ignored and not has_own_settings(tree.path / gemini):
        given += [f"{gemini}/.gitignore", f"{gemini}/settings.json"]  # They hold dagmux's hooks.
    present = (path.rstrip("/") for path in state.ignored if os.path.lexists(tree.path / path))
    paths = [path for path in present if REBUILDABLE.isdisjoint(path.split("/")) and not covers(given, path)]
    folder = tree.paths.folder / "ignored" / tree.spec.id
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(tree.path / path, folder / path)
    return f"Its ignored files ({listing(paths)}) are kept in {folder}." if paths else ""


def _nested_repositories(tree: WorkerTree, commit: str) -> list[str]:
    """The repositories that were made or cloned in the worktree. A submodule's `.git` is only a file."""
    rows = tree.repo_git.fields("ls-tree", "-rz", commit)
    links = (row.partition("\t")[2] for row in rows if row.startswith("160000"))
    return [path for path in links if (tree.path / path / ".git").is_dir()]
