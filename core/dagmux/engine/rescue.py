"""Keeping work safe: snapshots while a worker lives, and a rescue ref before anything is removed."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from dagmux.engine.context import Context
from dagmux.git import trees, worktrees
from dagmux.plan.territory import covers
from dagmux.text import listing, slug
from dagmux.worker import mail

SUBJECT = "Uncommitted work of"
REBUILDABLE = frozenset(
    [
        "node_modules",
        "__pycache__",
        ".venv",
        "venv",
        "target",
        "dist",
        "build",
        ".next",
        ".nuxt",
        ".angular",
        ".turbo",
        ".cache",
        "coverage",
        ".coverage",
        ".tox",
        ".gradle",
        ".hypothesis",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".DS_Store",
    ]
)
"""Ignored files of these names are made by tools, and go with their worktree."""


def record(context: Context) -> dict[str, Any]:
    """What `workspace.prepare` noted about the worktree; empty before it was made."""
    return mail.read(str(context.private / "worktree.json")) or {}


def note_litter(context: Context, paths: Iterable[str]) -> None:
    """Remember untracked files that set-up or checks made. Unless the worker changes them, they are not its work."""
    stamps = {path: _stamp(context.worktree / path) for path in (*litter(context), *paths)}
    if stamps:
        mail.write(str(context.private / "litter.json"), json.dumps(stamps).encode())


def litter(context: Context) -> list[str]:
    stamps = mail.read(str(context.private / "litter.json")) or {}
    return [path for path, stamp in stamps.items() if stamp and _stamp(context.worktree / path) == stamp]


def not_work(context: Context) -> list[str]:
    """The paths in the worktree that are to stay out of commits."""
    return [*record(context).get("brought", ()), *litter(context)]


def snapshot_ref(context: Context) -> str:
    return f"refs/dagmux/snapshots/{slug(context.run.name)}/{context.lane}"


def snapshot(context: Context, state: worktrees.State) -> str | None:
    """A commit of the worktree as it stands: its head, where nothing is uncommitted."""
    if not state.changed:
        return state.head
    git = context.local
    tree = trees.snapshot(git, record(context).get("brought", ()))
    if state.head and tree == git.resolve(f"{state.head}^{{tree}}"):
        return state.head
    return commit_snapshot(context, tree, state.head)


def commit_snapshot(context: Context, tree: str, head: str | None) -> str:
    return trees.commit_tree(context.git, tree, f"{SUBJECT} {context.lane}", *filter(None, [head]))


def note_snapshot(context: Context, commit: str) -> None:
    (context.private / "snapshotted").touch()
    context.git.out("update-ref", snapshot_ref(context), commit)


def unmerged(context: Context, state: worktrees.State) -> str | None:
    """A commit that holds whatever in the worktree is not in the integration branch, if anything is."""
    commit, run = snapshot(context, state), context.run
    served = [p for p in run.progress.values() if p.worker == context.lane and p.state == "merged"]
    if commit is None or commit in (p.commit for p in served) or commit == context.progress.base:
        return None
    if commit != state.head and state.head:
        spare = litter(context)
        if any(change.path not in spare for change in trees.differences(context.git, state.head, commit)):
            return commit
    safe = state.head in (p.commit for p in served) or context.git.contains(
        run.head.tip or "", state.head or ""
    )
    return None if safe else commit


def save(context: Context, state: worktrees.State) -> str:
    """Put the worktree's unmerged work under a rescue ref, and say where; empty if it has none."""
    commit = unmerged(context, state)
    return keep(context, context.lane, commit) if commit else ""


def keep(context: Context, name: str, commit: str) -> str:
    """A ref is never overwritten: its name ends in the commit's own."""
    ref = f"refs/dagmux/rescue/{slug(context.run.name)}/{name}-{commit[:8]}"
    context.git.out("update-ref", ref, commit)
    return f"Unmerged work is saved under {ref}."


def keep_ignored(context: Context, state: worktrees.State) -> str:
    """Move out the ignored files that the worker made, which no commit holds, and say where."""
    given = [*record(context).get("brought", ()), *record(context).get("supplied", ())]
    paths = [
        path.rstrip("/")
        for path in state.ignored
        if REBUILDABLE.isdisjoint(path.split("/")) and not covers(given, path.rstrip("/"))
    ]
    folder = context.paths.folder / "ignored" / context.lane
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(context.worktree / path, folder / path)
    return f"Its ignored files ({listing(paths)}) are kept in {folder}." if paths else ""


def restore(context: Context) -> None:
    """Make a deleted worktree again, from its branch and its last snapshot."""
    git, progress, known = context.git, context.progress, record(context)
    last = git.resolve(snapshot_ref(context))
    uncommitted = last and git.out("log", "-1", "--format=%s", last).startswith(SUBJECT)
    head = git.resolve(f"{last}^") if uncommitted else last
    worktrees.add(git, context.worktree, head or progress.commit or known["base"], known["branch"])
    if last and uncommitted:
        if context.local.resolve("HEAD") == head:
            context.local.out("restore", "--source", last, "--worktree", "--", ".")
        else:
            keep(context, context.lane, last)


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        status = os.lstat(path)
        return [status.st_mtime_ns, status.st_size]
    return []
