"""The diffs of a task and of a landing. `RunHandle` describes each of them."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from threading import Event

from dagmux.errors import Refused
from dagmux.git import foreign, large_files, refs, worktrees
from dagmux.git.base_history import BaseHistory
from dagmux.git.command import LARGE_BYTES, Git, Limit
from dagmux.git.trees import diff_text, snapshot
from dagmux.repo import Repo
from dagmux.run.evidence import ForeignCommit
from dagmux.run.jobs import Publish
from dagmux.run.places import LOCAL
from dagmux.run.state import Run, Worker

THROWAWAY_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "dagmux"), ("EMAIL", "dagmux@localhost"), ("DATE", "@4000000000 +0000"))
}
"""With one fixed date, each look at a worktree makes the same helper commits and stores nothing new."""


def task_diff(repo: Repo, run: Run, task: str, worker: Worker, *, since_review: bool, whole: bool) -> str:
    progress, git = run.progress[task], Git(repo.common, limit=Limit(run.config.command_minutes, Event()))
    start, end = progress.base, progress.commit
    unread = ""
    at_work = progress.state not in ("review", "approved", "merged") and worker.task == task
    if at_work and not worker.removed and worker.place != LOCAL:
        end = git.resolve(refs.snapshot(run.name, worker.id)) or end or start
    elif at_work and not worker.removed and Path(worker.worktree, ".git").exists():
        start, end, unread = _as_it_stands(repo, run, worker, git)
    elif at_work and run.is_session and git.resolve(f"refs/heads/{progress.branch}"):
        end = f"refs/heads/{progress.branch}"
        start = _base_now(run, task, git, git.resolve(end), is_merging=False)
    elif at_work and start and not (progress.branch and git.resolve(f"refs/heads/{progress.branch}")):
        end = refs.last_rescue(git, run.name, worker.id, start) or end or start
    if end and not git.resolve(f"{end}^{{tree}}"):
        raise Refused(f"The work of `{task}` was cleaned away, and git no longer has it.")
    if since_review and progress.reviewed:
        start = progress.reviewed
    elif progress.unresolved and progress.state == "review" and not whole:
        # A resolution that takes the other side as it is leaves nothing to show but the whole change.
        resolution = diff_text(git, progress.unresolved, end or "")
        return resolution or diff_text(git, start or "", end or "")
    end = end or progress.branch
    return diff_text(git, start, end) + unread if start and end else ""


def _as_it_stands(repo: Repo, run: Run, worker: Worker, git: Git) -> tuple[str | None, str, str]:
    """Return the base and the tree that the checks would find now, and the diff of the files left unread."""
    from dagmux.host.local import records, setup_changes

    git = git.with_env(THROWAWAY_IDENTITY)
    in_worktree = git.at(Path(worker.worktree))
    is_merging = worktrees.is_merging(in_worktree.cwd)
    base = _base_now(run, worker.task, git, in_worktree.resolve("HEAD"), is_merging=is_merging)
    private = repo.run(run.name).private(worker.id)
    not_work = records.not_work_in(in_worktree, private)
    # The cockpit asks again and again, and each look would store another copy of a large file.
    large = large_files.untracked(in_worktree, LARGE_BYTES)
    content = setup_changes.taken_out(git, private, base, snapshot(in_worktree, not_work, large))
    unread = (large_files.as_new_file(in_worktree, path) for path in large if path not in not_work)
    return base, content, "".join(unread)


def _base_now(run: Run, task: str, git: Git, head: str | None, *, is_merging: bool) -> str | None:
    """Return the base that the checks would find, after the worker's own merges and the operator's resets."""
    from dagmux.merge import task_base, undone_landings

    progress, resolves = run.progress[task], run.tasks[task].resolves
    base, landed = progress.base, run.head.session.landed if run.head.session else ()
    if not (base and head) or (progress.earlier_base and is_merging) or (head == base and not landed):
        return base
    git, tip = git.with_env(THROWAWAY_IDENTITY), resolves.onto if resolves else run.head.tip or base
    with tempfile.TemporaryDirectory(prefix="dagmux-") as scratch:
        search = task_base.Search(git, run.config.merge, Path(scratch), run.setup.base, tip)
        undone, base = undone_landings.find(search, landed, base)
        if undone:
            search = search._replace(tip=git.base_commit(run.setup.base))
        known = run.known_base(task)._replace(base=base)
        return base if head == base else task_base.find(search, head, known)


def landing_diff(repo: Repo, run: Run) -> str:
    git, tip, landed = Git(repo.common), run.head.tip, run.head.landed
    if tip is None:
        return ""
    start = git.out("merge-base", git.base_commit(run.setup.base), tip)
    return "" if tip == landed else diff_text(git, start, tip)


def base_has_moved(repo: Repo, run: Run) -> bool:
    if not run.head.tip:
        return False
    git, tip = Git(repo.common), run.head.tip
    base = git.resolve(f"refs/heads/{run.setup.base}")
    if not (base and git.contains(tip, base)):
        return True
    # A base that was reset to an earlier commit has moved too, and a replay leaves out what it dropped.
    history = BaseHistory(git, repo.run(run.name).folder)
    return run.config.merge.history == "linear" and bool(history.rewritten_from(tip, base))


def foreign_commits(repo: Repo, run: Run, load: Callable[[], Run]) -> tuple[ForeignCommit, ...]:
    if not run.head.tip:
        return ()
    git = Git(repo.common)
    tip = git.resolve(f"refs/heads/{run.integration}") or run.head.tip
    # The engine stores what it will publish before it moves the branch, so the run is read after `tip`.
    latest = load()
    if latest.head.tip != run.head.tip:
        return latest.head.foreign  # The engine has just looked for them itself.
    for job in latest.jobs.values():
        if isinstance(job.work, Publish) and job.work.built.new == tip:
            tip = job.work.built.old
    foreign.require_held(git, run.integration, tip, run.head.tip)
    return foreign.find(git, tip, run.head.tip, run.setup.base, run.head.foreign)
