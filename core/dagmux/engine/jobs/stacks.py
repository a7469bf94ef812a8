"""The jobs of working ahead: building a base from unmerged work, and moving a task onto a new one."""

from msgspec.structs import replace

from dagmux.base.text import listing, one_line, plain
from dagmux.engine.integrate import conflicts, task_base
from dagmux.engine.job import RunJob, WorkerJob
from dagmux.engine.jobs import checks
from dagmux.errors import DagmuxError
from dagmux.git import refs
from dagmux.git.trees import commit_tree, differences
from dagmux.merge.commits import regenerate_command
from dagmux.run import jobs


def build(job: RunJob, work: jobs.BuildStack) -> jobs.StackBuilt:
    """Add each task's own change to the tip, as the merge queue will."""
    top = work.stack.tip
    for id, commit in work.stack.tasks.items():
        base = job.run.progress[id].base
        if base == top:
            top = commit
        elif base != commit:
            merged = conflicts.without_commands(job, top, commit, base)
            if merged.conflicts and task_base.newer_commits(job, id, work.stack.tip):
                raise DagmuxError(f"{id} has newer commits of {job.run.setup.base}, so run `dagmux sync`")
            if merged.conflicts:
                raise DagmuxError(f"the work of {id} conflicts with the rest in {listing(merged.conflicts)}")
            title = job.run.tasks[id].title
            message = one_line(f"{id}: {title}" if title else id, 100)
            top = commit_tree(job.git, merged.tree, message, top, sign=False)
    refs.keep(job.git, job.run.name, top)
    return jobs.StackBuilt(commit=top)


def restack(job: WorkerJob, work: jobs.Restack) -> jobs.Restacked:
    """Merge into the worktree a commit that turns the task's old base into the new one.

    The worker's own commits stay as they are, and none of this history lands.
    """
    old = job.progress.base or ""
    new = _as_child_of(job, old, work)
    merge = checks.start_merge(job, old, onto=new)
    if merge.base != new:
        hint = "Finish or abort that merge, then approve the task to carry on."
        raise DagmuxError("The work beneath it has changed, and its worktree is in another merge.", hint)
    if merge.conflicted and all(regenerate_command(job.run.config.merge, path) for path in merge.conflicted):
        merge = _regenerate(job, merge)
    changed = tuple(plain(one.path) for one in differences(job.git, old, new))
    return jobs.Restacked(merge.note, merge, changed, _moved_review(job, old, new), _grown(job, old, new))


def _as_child_of(job: WorkerJob, old: str, work: jobs.Restack) -> str:
    """A commit with the new base's content that descends from the old base, so git merges from there."""
    if job.git.contains(work.onto, old):
        return work.onto
    date = f"@{work.time} +0000"
    git = job.git.with_env({"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    return commit_tree(git, f"{work.onto}^{{tree}}", "The work beneath this task", work.onto, old, sign=False)


def _regenerate(job: WorkerJob, merge: jobs.CaughtUp) -> jobs.CaughtUp:
    """Start from the new base's lock files, and have their own tool bring them up to date."""
    spec, config = replace(job.spec, base=merge.base), job.run.config.merge
    job.host.restore_files(spec, merge.conflicted)
    for command in dict.fromkeys(regenerate_command(config, path) or "" for path in merge.conflicted):
        if not job.host.run_command(spec, command).passed:
            note = f"`{command}` could not regenerate {listing(merge.conflicted)}, so its worker is asked."
            return replace(merge, note=note, unmarked=merge.conflicted)
    job.host.commit(spec, "Regenerate", (), "never")
    return jobs.CaughtUp(merge.note, merge.base)


def _moved_review(job: WorkerJob, old: str, new: str) -> str | None:
    """The reviewed version on the new base, so that "changes since my last review" stay the task's own."""
    reviewed = job.progress.reviewed
    if not (reviewed and job.git.contains(reviewed, old)):
        return None
    merged = conflicts.without_commands(job, new, reviewed, old)
    if merged.conflicts:
        return None
    moved = commit_tree(job.git, merged.tree, "As reviewed", new, sign=False)
    refs.keep(job.git, job.run.name, moved)
    return moved


def _grown(job: WorkerJob, old: str, new: str) -> tuple[str, ...]:
    """A merge can keep lines of the old base without any conflict, as `merge=union` does."""
    commit = job.progress.commit
    if not (commit and job.git.resolve(f"{commit}^{{tree}}")):
        return ()
    moved = conflicts.without_commands(job, new, commit, old)
    before = {one.path: one.added for one in differences(job.git, old, commit)}
    after = (one for one in differences(job.git, new, moved.tree) if one.path not in moved.conflicts)
    return tuple(plain(one.path) for one in after if one.added > before.get(one.path, one.added))
