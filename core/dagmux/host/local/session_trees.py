"""A session's worktree, which comes and goes with `close` and `resume` while its branch stays."""

import os
import shutil

from dagmux.base import folders
from dagmux.errors import DagmuxError, Refused
from dagmux.git import refs, shared, worktrees
from dagmux.host.local import ports, records, setup_changes, setup_runs, snapshots, windows
from dagmux.host.local.records import Record
from dagmux.host.local.worktree import WorkerTree


def check_out(tree: WorkerTree) -> Record:
    spec, record = tree.spec, records.read(tree)
    fresh = Record(branch=spec.branch, base=spec.base or spec.tip)
    if tree.is_users:
        if not (tree.path / ".git").exists():
            raise DagmuxError(f"Your worktree {tree.path} is gone.", "Make it again, then `dagmux resume`.")
        ports.assign(tree)
        return records.save(tree, Record(**fresh, brought=[]))
    if record and records.is_checked_out(tree, record):
        return record
    if record:
        records.note_remaking(tree, record)
    setup_runs.forget(tree)
    setup_changes.forget(tree)
    if spec.moved_from:
        snapshots.adopt(tree, spec.moved_from)
    if spec.moved_from or (record and snapshots.has_any(tree)):
        snapshots.restore(tree, fresh)
    else:
        # A launch that finds the worktree deleted names no start, and the branch then holds the work.
        _add(tree, spec.start or tree.repo_git.resolve(f"refs/heads/{spec.branch}") or fresh["base"])
    return records.save(tree, fresh)


def take_back_closing_commit(tree: WorkerTree) -> None:
    """Undo the commit that `close` made. Until set-up has ended, it tells those files from set-up's own."""
    if tree.spec.base and _only_keeps_files(tree):
        tree.git.out("reset", "--quiet", "HEAD^")


def bring_back_ignored_files(tree: WorkerTree) -> None:
    """Undo what `close` did with them. One that set-up has made again stays aside."""
    kept = tree.paths.folder / "ignored" / tree.spec.id
    for path in [path for path in kept.rglob("*") if path.is_symlink() or path.is_file()]:
        if not os.path.lexists(home := tree.path / path.relative_to(kept)):
            home.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, home)
    if kept.exists() and all(path.is_dir() and not path.is_symlink() for path in kept.rglob("*")):
        folders.remove(kept)


def rename_branch(tree: WorkerTree, name: str) -> None:
    git, old = tree.git, tree.spec.branch or ""
    if git.run("symbolic-ref", "--quiet", "HEAD").text == f"refs/heads/{name}":
        return
    if git.resolve(f"refs/heads/{name}"):
        raise Refused(f"There is already a branch {name}.", "Give --branch another name.")
    git.out("branch", "--move", old, name)


def _add(tree: WorkerTree, start: str) -> None:
    git, spec = tree.repo_git, tree.spec
    # A branch may be behind the pull request that it continues, or be a host's copy from an earlier time.
    if (old := git.resolve(f"refs/heads/{spec.branch}")) and old != start:
        if not git.contains(start, old):
            tree.notices.append(snapshots.rescue(tree, old))
        git.out("update-ref", f"refs/heads/{spec.branch}", start)
    worktrees.add(git, tree.path, start, spec.branch, lambda: windows.open_ahead(tree))
    if not old and spec.start and not spec.base:
        _track_remote(tree, start)


def _track_remote(tree: WorkerTree, start: str) -> None:
    """A new branch that continues a remote's follows that, as it would after `git switch`."""
    git, branch = tree.repo_git, tree.spec.branch or ""
    query = ("for-each-ref", "--count=1", "--format=%(refname)", f"--points-at={start}")
    if remote := git.out(*query, f"refs/remotes/*/{branch}"):
        with shared.turn(git.cwd, "config"):
            git.run("branch", f"--set-upstream-to={remote}", "--", branch)


def _only_keeps_files(tree: WorkerTree) -> bool:
    """Whether the last commit is the one that `close` made, and nobody has pushed or built on it."""
    git = tree.git
    parents, _, subject = git.out("log", "-1", "--format=%P%n%s").partition("\n")
    if subject != refs.uncommitted_subject(tree.spec.id) or len(parents.split()) != 1:
        return False
    return len(git.out("for-each-ref", "--contains=HEAD", "refs/heads", "refs/remotes").splitlines()) == 1
