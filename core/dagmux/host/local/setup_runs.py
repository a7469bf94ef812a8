"""Whether the last set-up of a worker's worktree still holds, by `worktree.setup_inputs`."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import TypedDict, cast

from dagmux.base import atomic
from dagmux.config.manifests import MANIFESTS
from dagmux.git import worktrees
from dagmux.host.local import processes
from dagmux.host.local.worktree import WorkerTree, Worktree
from dagmux.plan.territory import covers

RECORD = "setup-run.json"


class SetupRun(TypedDict):
    job: str
    """The mark of the job that ran set-up, which the servers that it left running still carry."""
    inputs: str
    """The digest of the inputs. It is empty while set-up runs, and after it has failed."""
    outputs: list[str]
    """The paths that set-up wrote and git does not ignore. A merge or a checkout may undo those."""


def inputs(tree: Worktree) -> str:
    """A digest of the set-up's settings, and of the files in `worktree.setup_inputs` as they are staged."""
    config = tree.config.worktree
    entries = tree.git.fields("ls-files", "-z", "--stage") if config.setup_inputs else []
    files = [entry for entry in entries if covers(config.setup_inputs, entry.partition("\t")[2])]
    return hashlib.sha256(json.dumps([config.setup, config.copy, config.link, files]).encode()).hexdigest()


def has_input(tree: Worktree, paths: Iterable[str]) -> bool:
    """Whether one of the paths is an input of set-up.

    Without `setup_inputs`, those are the manifests and the files whose names stand in a set-up command.
    """
    config = tree.config.worktree
    named = set() if config.setup_inputs else set(re.findall(r"[\w.@+-]+", " ".join(config.setup)))
    globs = config.setup_inputs or [f"**/{glob}" for glob in MANIFESTS]
    return any(PurePosixPath(path).name in named or covers(globs, path) for path in paths)


def is_tracked(tree: Worktree) -> bool:
    """Without `setup_inputs`, nothing tells whether a set-up still holds."""
    return bool(tree.config.worktree.setup and tree.config.worktree.setup_inputs)


def has_same_inputs(tree: WorkerTree) -> bool:
    last = _read(tree)
    return last is not None and last["inputs"] == inputs(tree)


def holds(tree: WorkerTree) -> bool:
    """Whether the inputs are unchanged, and all that set-up wrote is still in place."""
    last = _read(tree)
    if last is None or not is_tracked(tree) or last["inputs"] != inputs(tree):
        return False
    return not last["outputs"] or set(last["outputs"]) <= set(worktrees.state(tree.git).changed)


def forget(tree: WorkerTree) -> None:
    """Make the next set-up run, whatever its inputs are."""
    if last := _read(tree):
        _save(tree, SetupRun(job=last["job"], inputs="", outputs=[]))


@contextmanager
def recorded(tree: WorkerTree) -> Iterator[None]:
    """Record the set-up that runs in this block, once the servers of the last one have freed their ports."""
    if not is_tracked(tree):
        yield
        return
    if last := _read(tree):
        processes.end(tree.paths, "DAGMUX_JOB", last["job"])
    digest, before = inputs(tree), set(worktrees.state(tree.git).changed)
    _save(tree, SetupRun(job=tree.job_mark, inputs="", outputs=[]))
    yield
    before.difference_update(last["outputs"] if last else ())
    outputs = [path for path in worktrees.state(tree.git).changed if path not in before]
    _save(tree, SetupRun(job=tree.job_mark, inputs=digest, outputs=outputs))


def _read(tree: WorkerTree) -> SetupRun | None:
    return cast(SetupRun | None, atomic.read(str(tree.private / RECORD)))


def _save(tree: WorkerTree, run: SetupRun) -> None:
    atomic.write(str(tree.private / RECORD), json.dumps(run).encode())
