"""Keeping work safe: snapshots while a worker lives, and a rescue ref before anything is removed."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from dagmux.agents.gemini import has_own_settings
from dagmux.base import atomic
from dagmux.base.text import listing, slug
from dagmux.engine.context import Context
from dagmux.git import trees, worktrees
from dagmux.plan.territory import covers

SUBJECT = "Uncommitted work of"
REBUILDABLE = frozenset({
    "node_modules", "__pycache__", ".venv", "venv", "target", "dist", "build", ".next", ".nuxt", ".angular",
    ".turbo", ".cache", "coverage", ".coverage", ".tox", ".gradle", ".hypothesis", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", ".DS_Store",
})  # fmt: skip
"""Ignored files of these names are made by tools, and go with their worktree."""


def record(context: Context) -> dict[str, Any]:
    """What `workspace.prepare` noted about the worktree; empty only where it cannot hold work yet."""
    known = _read(context, "worktree.json")
    if not known and context.worker.pane:
        # The note is lost, but a program has run there.
        return {"branch": None if context.worker.checker else context.progress.branch, "base": _base(context)}
    return known


def note_litter(context: Context, paths: Iterable[str]) -> None:
    """Remember untracked files that set-up or checks made. They are not work, until they change."""
    stamps = {path: _stamp(context.worktree / path) for path in (*litter(context), *paths)}
    if stamps:
        atomic.write(str(context.private / "litter.json"), json.dumps(stamps).encode())


def litter(context: Context) -> list[str]:
    """What is left of those. A file that the worker has changed, staged or committed is its work."""
    stamps = _read(context, "litter.json")
    paths = [path for path, stamp in stamps.items() if stamp and _stamp(context.worktree / path) == stamp]
    if not paths:
        return []
    tracked = set(context.local.fields("ls-files", "-z"))
    return [path for path in paths if path not in tracked]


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
    parents = filter(None, [head])
    return trees.commit_tree(context.git, tree, f"{SUBJECT} {context.lane}", *parents, sign=False)


def note_snapshot(context: Context, commit: str) -> None:
    """The reflog keeps the earlier ones, for work that the worker itself has thrown away."""
    _mark_snapshotted(context)
    context.git.out("update-ref", "--create-reflog", "-m", "snapshot", snapshot_ref(context), commit)


def take_snapshot(context: Context) -> None:
    if commit := unmerged(context, worktrees.state(context.local)):
        note_snapshot(context, commit)


def drop_snapshots(context: Context) -> None:
    if (context.private / "snapshotted").exists():
        context.git.out("update-ref", "-d", snapshot_ref(context))


def unmerged(context: Context, state: worktrees.State) -> str | None:
    """A commit that holds whatever in the worktree is not in the integration branch, if anything is."""
    commit = snapshot(context, state)
    if commit is None or state.head is None:
        return commit
    if commit != state.head:
        changed = {change.path for change in trees.differences(context.git, state.head, commit)}
        if not changed.issubset(litter(context)):
            return commit
    return None if _is_merged(context, state.head) else commit


def save(context: Context, state: worktrees.State) -> str:
    """Put the worktree's unmerged work under a rescue ref, and say where; empty if it has none."""
    return save_commit(context, unmerged(context, state))


def save_last_snapshot(context: Context) -> str:
    """The same for a worktree that is gone, of which only a snapshot is left."""
    last = _last_snapshot(context)
    return save_commit(context, last) if last and not _is_merged(context, last) else ""


def save_commit(context: Context, commit: str | None) -> str:
    return f"Unmerged work is saved under {keep(context, context.lane, commit)}." if commit else ""


def keep(context: Context, name: str, commit: str) -> str:
    """Give the commit a rescue ref, and return that. None is overwritten: its name ends in the commit's."""
    ref = f"refs/dagmux/rescue/{slug(context.run.name)}/{name}-{commit[:8]}"
    context.git.out("update-ref", ref, commit)
    return ref


def keep_ignored(context: Context, state: worktrees.State) -> str:
    """Move out the ignored files that the worker made, which no commit holds, and say where."""
    given = [*record(context).get("brought", ()), *record(context).get("supplied", ())]
    if ".gemini/settings.json" in state.ignored and not has_own_settings(context.worktree / ".gemini"):
        given += [".gemini/.gitignore", ".gemini/settings.json"]  # They hold dagmux's hooks.
    present = (path.rstrip("/") for path in state.ignored if os.path.lexists(context.worktree / path))
    paths = [path for path in present if REBUILDABLE.isdisjoint(path.split("/")) and not covers(given, path)]
    folder = context.paths.folder / "ignored" / context.lane
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(context.worktree / path, folder / path)
    return f"Its ignored files ({listing(paths)}) are kept in {folder}." if paths else ""


def restore(context: Context) -> None:
    """Make a deleted worktree again, from its branch and its last snapshot."""
    git, progress, known = context.git, context.progress, record(context)
    last = _last_snapshot(context)
    uncommitted = last and git.out("log", "-1", "--format=%s", last).startswith(SUBJECT)
    head = git.resolve(f"{last}^") if uncommitted else last
    # For the case that the branch is gone too: a checked commit may be newer than the last snapshot.
    checked = progress.commit
    start = checked if checked and not (head and git.contains(head, checked)) else head
    worktrees.add(git, context.worktree, start or known["base"], known["branch"])
    if last and uncommitted and context.local.resolve("HEAD") == head:
        context.local.out("restore", "--source", last, "--worktree", "--", ".")
    elif last and context.local.resolve("HEAD^{tree}") != git.resolve(f"{last}^{{tree}}"):
        keep(context, context.lane, last)


def _last_snapshot(context: Context) -> str | None:
    if last := context.git.resolve(snapshot_ref(context)):
        _mark_snapshotted(context)  # The mark may have gone the way of the worktree.
    return last


def _mark_snapshotted(context: Context) -> None:
    """Most tasks end before their first snapshot, and the mark's absence spares them a call to git."""
    context.private.mkdir(mode=0o700, parents=True, exist_ok=True)
    (context.private / "snapshotted").touch()


def _base(context: Context) -> str:
    return context.progress.base or context.run.head.tip or ""


def _is_merged(context: Context, commit: str) -> bool:
    progress = context.run.progress.values()
    served = (p.commit for p in progress if p.worker == context.lane and p.state == "merged")
    return commit in (_base(context), *served) or context.git.contains(context.run.head.tip or "", commit)


def _read(context: Context, name: str) -> dict[str, Any]:
    """One of the notes on a worker. A power cut can leave it empty."""
    with suppress(ValueError):
        return atomic.read(str(context.private / name)) or {}
    return {}


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        status = os.lstat(path)
        return [status.st_mtime_ns, status.st_size]
    return []
