"""Building the commit that adds one task to a given tip."""

from collections.abc import Collection, Mapping
from functools import partial

from dagmux.base.text import listing, one_line, plain
from dagmux.engine.integrate import messages, task_base
from dagmux.engine.integrate.conflicts import combine
from dagmux.engine.job import RunJob
from dagmux.errors import Refused
from dagmux.formats.writeback import mark_done
from dagmux.git.trees import commit_tree, differences, tree_and_merge_bases, with_files
from dagmux.merge.commits import MergedCommits
from dagmux.merge.symbols import parses
from dagmux.run.jobs import MergeResult
from dagmux.run.query import commit_messages


def build(job: RunJob, onto: str, id: str, commits: Mapping[str, str]) -> MergeResult:
    """Make the commit that adds a task to `onto`, without moving a branch or running a gate.

    `commits` holds the checked commit of this task and of the others in its batch.
    """
    git, commit = job.git, commits[id]
    task, progress = job.run.tasks[id], job.run.progress[id]
    is_linear = job.run.config.merge.history == "linear"
    # The branch of a task that started ahead holds versions of other tasks that nobody approved.
    as_diff = is_linear or progress.started_ahead
    has_work = bool(progress.changes) if as_diff else bool(commit) and commit != progress.base
    if not has_work:
        combined = MergedCommits(f"{onto}^{{tree}}", "git")
    elif not as_diff:
        # After a squash, the commit's history lacks work that the task began with and may have removed.
        is_squashed = (base := progress.base) and not git.contains(commit, base) and git.contains(onto, base)
        combined = combine(job, onto, commit, base if is_squashed else None)
    elif onto == progress.base:
        combined = MergedCommits(f"{commit}^{{tree}}", "git")
    else:
        before, bases = tree_and_merge_bases(git, onto, commit)
        # Naming a base costs two throwaway commits, and git mostly finds the right one by itself.
        combined = combine(job, onto, commit, None if bases == [progress.base] else progress.base)
        if bases != [progress.base] and (paths := task_base.lacking(job, id, onto, combined)):
            if job.run.is_session:
                raise _base_is_behind(job, paths)
            combined = combined._replace(conflicts=paths)
        # Another task, or the base, may have made the very same change.
        has_work = combined.tree != before
    if combined.conflicts:
        return MergeResult(
            id, "conflict", detail=_conflict(job, id, combined, commits), paths=combined.conflicts
        )
    if has_work and onto != progress.base and (twice := _doubled(job, id, commit, onto, combined.tree)):
        return MergeResult(id, "red", detail="\n".join(twice))
    unmarked: list[str] = []
    marks = mark_done(task, job.root, progress.summary, partial(git.read, combined.tree), unmarked.append)
    if not (has_work or marks):
        return MergeResult(id, "merged", detail=" ".join(unmarked))
    tree = with_files(git, combined.tree, marks) if marks else combined.tree
    if as_diff and has_work and not is_linear:
        commit = commit_tree(git, combined.tree, commit_messages.of_task(job.run, id), onto)
    parents = (onto, commit) if has_work and not is_linear else (onto,)
    merged = commit_tree(git, tree, _message(job, id), *parents)
    return MergeResult(id, "merged", merged, combined.resolver, " ".join(unmarked), combined.contested)


def _base_is_behind(job: RunJob, paths: Collection[str]) -> Refused:
    base = job.run.setup.base
    return Refused(
        f"In {listing([*paths])}, the work builds on pulled commits that your {base} lacks.",
        f"Nothing has landed. Pull {base} and land again. `dagmux sync` would go on without those commits.",
    )


def _message(job: RunJob, id: str) -> str:
    task, progress = job.run.tasks[id], job.run.progress[id]
    if job.run.config.merge.history == "linear" or progress.commit_message:
        return messages.completed(job, id, commit_messages.of_task(job.run, id))
    subject = one_line(f"Merge {id}: {task.title}" if task.title else f"Merge {id}", 100)
    return "\n\n".join(filter(None, (subject, plain(progress.summary)[:8000], f"Dagmux-Task: {id}")))


def _doubled(job: RunJob, id: str, commit: str, onto: str, tree: str) -> list[str]:
    """Names that both sides added at different places, which git merges without a word."""
    git, progress = job.git, job.run.progress[id]
    paths = {change.path for change in progress.changes if change.status == "M" and parses(change.path)}
    theirs = differences(git, progress.base or onto, onto) if paths else []
    found = []
    for path in (one.path for one in theirs if one.path in paths):
        from dagmux.merge.doubles import doubled

        versions = [git.read(revision, path) or b"" for revision in (tree, onto, commit)]
        found += [
            f"{path} defines `{name}` twice once merged. Keep one." for name in doubled(path, *versions)
        ]
    return found


def _conflict(job: RunJob, id: str, combined: MergedCommits, batch: Collection[str]) -> str:
    """The conflict, with the intent of the tasks on its other side."""
    run, paths = job.run, set(combined.conflicts)
    since = run.progress[id].started or 0
    lines = [f"Your work conflicts with the integration branch in {listing(combined.conflicts, 30)}."]
    for other, progress in run.progress.items():
        rival = other != id and (other in batch or (progress.merge and progress.since >= since))
        if rival and not paths.isdisjoint(change.path for change in progress.changes):
            task = run.tasks[other]
            intent = one_line(f"{task.title} {task.prompt or task.run}", 1000)
            lines.append(f"`{other}` changed the same: {intent} {one_line(progress.summary, 1000)}".strip())
    remedy = (
        "The merge has been started in your worktree. Resolve the conflict so that both intents hold, "
        "and report done. dagmux makes the commit, with the message that the task has already."
    )
    if run.tasks[id].run:
        remedy = f"Retry it fresh, or run `git merge {run.integration}` in its worktree and carry on."
    return "\n".join(filter(None, [*lines[:6], combined.detail, remedy]))
