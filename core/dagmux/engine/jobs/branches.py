"""Deleting the branches that a run has finished with. No unmerged work ever loses its last ref."""

from collections.abc import Collection

from dagmux.base.text import slug
from dagmux.engine.job import RunJob
from dagmux.git import refs, worktrees
from dagmux.plan.model import FINISHED_STATES
from dagmux.run.query import judges
from dagmux.run.state import Run


def delete_finished(
    job: RunJob, staying: Collection[str], *, force: bool, base_holds_all: bool = False
) -> list[str]:
    """Delete the branches that the `staying` workers do not need, and say what became of them."""
    run, lines, deleted = job.run, [], 0
    held = set(_branches(job, merged_into=run.setup.base).items())
    held |= {row for row in _branches(job, merged_into=run.integration).items() if row[0] != run.integration}
    if base_holds_all or _tip_is_held(job):
        # After a linear merge or a squash, a task's own commits are in no other branch, but its change is.
        held |= {
            (progress.branch, progress.commit)
            for id, progress in run.progress.items()
            if progress.branch and progress.commit and _has_merged(run, id)
        }
    finished = _finished(job, staying)
    if base_holds_all and (tip := job.git.resolve(f"refs/heads/{run.integration}")):
        finished[run.integration] = tip
        held.add((run.integration, tip))
    for branch, commit in finished.items():
        is_integration, is_held = branch == run.integration, (branch, commit) in held
        was_squashed = (
            is_integration and run.state == "landed" and commit == run.head.tip and not run.head.pull_requests
        )
        if folder := worktrees.checkout_of(job.repo.common, branch):
            lines.append(f"Kept the branch {branch}, which is checked out in {folder}.")
        elif not (is_held or was_squashed or force):
            lines.append(
                f"Kept the branch {branch}, which holds unmerged commits, such as an earlier attempt. "
                "`clean --force` saves them under a rescue ref, and deletes it."
            )
        else:
            if not is_held:
                ref = refs.rescue(job.git, run.name, branch.rpartition("/")[2], commit)
                lines.append(f"The commits of {branch} are saved under {ref}.")
            job.git.out("update-ref", "-d", f"refs/heads/{branch}", commit)
            deleted += 1
    if deleted:
        lines.append("Deleted 1 branch." if deleted == 1 else f"Deleted {deleted} branches.")
    return lines


def _tip_is_held(job: RunJob) -> bool:
    """Whether a branch still has all that was merged. Somebody may have reset or deleted it."""
    run = job.run
    holders = (f"refs/heads/{name}" for name in (run.integration, run.setup.base))
    return any(job.git.contains(holder, run.head.tip) for holder in holders) if run.head.tip else False


def _has_merged(run: Run, id: str) -> bool:
    progress = run.progress[id]
    return bool(progress.merge) or (progress.state == "merged" and judges.merges(run.tasks[id]))


def _finished(job: RunJob, staying: Collection[str]) -> dict[str, str]:
    """The branches with their commits. The integration branch comes last, since it holds the others."""
    run, commits = job.run, _branches(job)
    needed = {
        p.branch for p in run.progress.values() if p.worker in staying and p.state not in FINISHED_STATES
    }
    # A worker's first branch bears its id, and one for a later task adds `--` and that task's.
    stems = tuple(f"dagmux/{slug(run.name)}/task/{worker}--" for worker in (*run.workers, *run.former))
    names = [branch for branch in commits if f"{branch}--".startswith(stems) and branch not in needed]
    if run.state in ("landed", "aborted") and run.integration in commits:
        names.append(run.integration)
    return {branch: commits[branch] for branch in names}


def _branches(job: RunJob, merged_into: str | None = None) -> dict[str, str]:
    """The run's branches with their commits: all, or those that another branch holds at this moment."""
    query = ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)"]
    if merged_into:
        if not (holder := job.git.resolve(f"refs/heads/{merged_into}")):
            return {}
        query.append(f"--merged={holder}")
    rows = job.git.out(*query, f"refs/heads/dagmux/{slug(job.run.name)}")
    return dict(row.split(" ") for row in rows.splitlines())
