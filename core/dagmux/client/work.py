"""Looking at what workers have done: diffs, logs, briefs and results."""

from pathlib import Path

from dagmux.errors import Refused
from dagmux.git.command import Git
from dagmux.git.trees import diff_text, snapshot
from dagmux.repo import Repo
from dagmux.run.state import Run, Worker


def started_worker(run: Run, task: str) -> Worker:
    if worker := run.worker_of(run.known(task)):
        return worker
    raise Refused(f"`{task}` has not started.", "`dagmux status` says what it waits for.")


def task_diff(repo: Repo, run: Run, task: str, *, since_review: bool = False, whole: bool = False) -> str:
    """A task's change: the checked commit once there is one, else its worktree as it stands.

    After a conflict the resolution alone is shown, unless `whole` is asked for.
    """
    worker, progress, git = started_worker(run, task), run.progress[task], Git(repo.common)
    start, end = progress.base, progress.commit
    at_work = progress.state not in ("review", "approved", "merged") and worker.task == task
    if at_work and not worker.removed and Path(worker.worktree, ".git").exists():
        end = snapshot(git.at(Path(worker.worktree)))
    if since_review and progress.reviewed:
        start = progress.reviewed
    elif progress.unresolved and progress.state == "review" and not whole:
        start = progress.unresolved
    end = end or progress.branch
    return diff_text(git, start, end) if start and end else ""


def landing_diff(repo: Repo, run: Run) -> str:
    """All that landing `run.head.tip` would add to the base."""
    git, tip, landed = Git(repo.common), run.head.tip, run.head.landed
    if tip is None:
        return ""
    start = git.out("merge-base", git.base_commit(run.setup.base), tip)
    return "" if tip == landed else diff_text(git, start, tip)


def base_has_moved(repo: Repo, run: Run) -> bool:
    """Whether the base holds commits that the integration branch lacks."""
    return bool(run.head.tip) and not Git(repo.common).contains(
        str(run.head.tip), f"refs/heads/{run.setup.base}"
    )


def log_path(repo: Repo, run: Run, task: str) -> Path:
    """The raw output of the task's pane, escapes and all. It may not exist yet."""
    return repo.run(run.name).log(started_worker(run, task).id)


def brief_path(repo: Repo, run: Run, task: str) -> Path:
    """The brief that the task's worker has now. It may not exist yet."""
    return repo.run(run.name).mailbox(started_worker(run, task).id) / "brief.md"
