"""The gates' worktree. What passes there must pass in a fresh clone.

So before each run it is cleared of all but the commit's files, `worktree.caches` and what set-up
supplied. A record beside the worktree lists the supplied files one by one, since a gate may also
write into a folder that set-up made.
"""

import hashlib
import json
import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import TypedDict, cast

from dagmux.base import atomic
from dagmux.base.text import listing
from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.host.local import ports, preparation, processes, setup_runs
from dagmux.host.local.commands import run_command
from dagmux.host.local.untracked import FOLDER, Untracked, stamp, submodule_paths
from dagmux.host.local.worktree import Worktree
from dagmux.host.model import GateFailure, SetupFailed
from dagmux.plan.territory import covers

KEEP_ALL = "**"


class Record(TypedDict):
    """What the last set-up did. There is no record while one runs, or after one has failed."""

    commit: str
    inputs: str
    """The digest of the set-up's settings and of the files in `worktree.setup_inputs`."""
    is_reusable: bool
    """Whether set-up need not run again for the same inputs."""
    supplied: dict[str, list[int]]
    """The stamp of each untracked file and folder that was there afterwards, the caches aside."""


def run(tree: Worktree, commit: str, *, new_set_up: bool) -> GateFailure | None:
    """Run the gates in order on `commit`, up to the first that fails."""
    try:
        before = prepare(tree, commit, new_set_up=new_set_up)
    except SetupFailed as error:
        return GateFailure("set-up", error.message)
    for name, command in tree.config.gates.items():
        result, gate = run_command(tree, command), f"The gate `{name}` (`{command}`)"
        if not result.passed:
            verdict = "cannot run" if result.cannot_run else "failed"
            # The last line is the one that `run_command` adds.
            return GateFailure(name, f"{gate} {verdict}:\n{result.output}", "\n" in result.output)
        if changed := [path for path, digest in _changed(tree, commit).items() if digest != before.get(path)]:
            remedy = "Run it and commit what it changes, or make it check without writing."
            return GateFailure(name, f"{gate} changed tracked files. {remedy}\n{listing(changed, 30)}")
    return None


def prepare(tree: Worktree, commit: str, *, set_up: bool = True, new_set_up: bool = False) -> dict[str, str]:
    """Make the gates' worktree hold `commit`, and return the tracked files that differ from it even so."""
    record_file = tree.paths.folder / "gates.json"
    record = None if new_set_up else cast(Record | None, atomic.read(str(record_file)))
    if not (record and record["is_reusable"]):
        _end_processes(tree)
    if not _check_out(tree, commit):
        record = None
    inputs = setup_runs.inputs(tree)
    if record and not _holds(tree, record, commit, inputs):
        if record["is_reusable"]:
            _end_processes(tree)
        record = None
    _clear(tree, record["supplied"] if record else None)
    if record and record["is_reusable"]:
        preparation.set_up(tree, run_commands=False)
        return _changed(tree, commit)

    record_file.unlink(missing_ok=True)
    ports.assign(tree, renew=True)
    preparation.set_up(tree, run_commands=set_up)
    changed = _changed(tree, commit)
    # The next checkout undoes what set-up did to tracked files, so such a set-up has to run each time.
    is_reusable = set_up and bool(tree.config.worktree.setup_inputs) and not changed
    record = Record(commit=commit, inputs=inputs, is_reusable=is_reusable, supplied=_supplied(tree))
    atomic.write(str(record_file), json.dumps(record).encode())
    return changed


def _end_processes(tree: Worktree) -> None:
    """A server from an earlier run would hold the ports, and answer with that run's code."""
    if tree.config.worktree.setup or KEEP_ALL not in tree.config.worktree.caches:
        processes.end(tree.paths, "DAGMUX_GATES", str(tree.path))


def _check_out(tree: Worktree, commit: str) -> bool:
    """Return whether the old worktree could be used. It never holds work, so a broken one is made anew."""
    try:
        worktrees.switch(tree.git, commit, pristine=True)
        for path in submodule_paths(tree.git):
            tree.git.at(tree.path / path).out("reset", "--quiet", "--hard")
    except GitError:
        worktrees.add(tree.repo_git, tree.path, commit)
        return False
    return True


def _holds(tree: Worktree, record: Record, commit: str, inputs: str) -> bool:
    """Whether what the last set-up supplied can stay for `commit`."""
    supplied = record["supplied"]
    if record["inputs"] != inputs or any(
        stamp(tree.path, path) != tuple(supplied[path]) for path in supplied
    ):
        return False
    if record["is_reusable"] or not (supplied and tree.config.worktree.setup):
        return True
    try:
        fields = tree.git.fields("diff-tree", "-r", "-z", "--name-status", record["commit"], commit)
    except GitError:  # The earlier commit was never published, and git has collected it.
        return False
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    # An installer that is run again may keep a package that is no longer asked for.
    if setup_runs.has_input(tree, changes):
        return False
    # A set-up that builds, run again, would leave in place what it made of a source that has gone since.
    deleted = {_stem(path) for path, status in changes.items() if status == "D"}
    return deleted.isdisjoint(map(_stem, supplied))


def _stem(path: str) -> str:
    return PurePosixPath(path).name.lstrip(".").partition(".")[0]


def _clear(tree: Worktree, supplied: Collection[str] | None) -> None:
    """Remove each untracked path that is neither a cache nor supplied. With None, set-up starts anew."""
    untracked, caches = Untracked(tree.git), tree.config.worktree.caches
    for path in untracked.unignored.difference(supplied or ()):
        untracked.remove(path)
    if supplied is None:
        # A cache in node_modules goes with that folder, which set-up would otherwise take for installed.
        for path in untracked.tops:
            if not covers(caches, path):
                untracked.remove(path)
        return
    for path, found in untracked.walk(skip=lambda path: covers(caches, path)):
        holds_cache = found == FOLDER and path not in supplied and os.listdir(tree.path / path)
        if path not in supplied and not holds_cache:
            untracked.remove(path)


def _supplied(tree: Worktree) -> dict[str, list[int]]:
    untracked, caches = Untracked(tree.git), tree.config.worktree.caches
    stamps = dict(untracked.walk(skip=lambda path: covers(caches, path)))
    # Only an ignored path can be a cache.
    stamps |= {path: found for path in untracked.unignored if (found := stamp(tree.path, path))}
    return {path: list(found) for path, found in stamps.items()}


def _changed(tree: Worktree, commit: str) -> dict[str, str]:
    """The tracked files that differ from `commit`, each with a digest of what it is now."""
    options = ("-z", "--name-only", "--no-renames", "--diff-filter=a", "--ignore-submodules=untracked")
    paths = tree.git.fields("-c", "diff.autoRefreshIndex=true", "diff", *options, commit, "--")
    return {path: _digest(tree.path / path) for path in paths}


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
