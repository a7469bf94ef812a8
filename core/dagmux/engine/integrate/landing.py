"""Landing the integration branch on the base, and taking a task out of it again."""

from dagmux.base.text import listing, one_line
from dagmux.engine.integrate import branch, fast_forward, pushing, run_commits, squash, sync
from dagmux.engine.integrate.conflicts import combine
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.errors import Refused
from dagmux.git import hooks
from dagmux.git.base_history import SyncPoint
from dagmux.git.trees import commit_tree
from dagmux.run import jobs
from dagmux.run.query import commit_messages, foreign_commits


def revert(job: RunJob, work: jobs.Revert) -> jobs.Built:
    git, tip, merge = job.git, branch.tip(job), job.run.progress[work.task].merge or ""
    combined = combine(job, tip, f"{merge}^1", base=merge)
    if combined.conflicts:
        raise Refused(
            f"Later work builds on `{work.task}` in {listing(combined.conflicts, 20)}. Nothing was changed.",
            "Revert the later tasks first, or add a task that takes it out.",
        )
    message = f"Revert {one_line(work.task)}\n\nThis reverts {merge}."
    if job.run.config.merge.history == "linear":
        message = _revert_message(job, work.task, merge)
    new, gates = commit_tree(git, combined.tree, message, tip), Gates(job)
    if failure := gates.failure(new):
        what = f"the revert of `{work.task}`"
        raise Refused(f"With {what}, the gates are red, so nothing was changed. {failure}")
    is_landed = git.contains(f"refs/heads/{job.run.setup.base}", merge)
    note = "" if is_landed else "Its commit lands too, beside the revert, unless you use `land --squash`."
    return jobs.Built(note, tip, new, gate_runs=tuple(gates.runs))


def _revert_message(job: RunJob, task: str, commit: str) -> str:
    """Return the first wording that the `commit-msg` hook accepts, as the hook leaves it."""
    subject, refusals = commit_messages.subject(commit_messages.of_task(job.run, task)), []
    for wording in (f'Revert "{subject}"', f"revert: {subject}", f"{subject} (revert)"):
        try:
            return hooks.accepted_message(job.git.at(job.root), f"{wording}\n\nThis reverts commit {commit}.")
        except Refused as refusal:
            refusals.append(refusal.message)
    raise Refused(refusals[0], f'Nothing was changed. Use `dagmux add "Take it out again" --amends {task}`.')


def land(job: RunJob, work: jobs.Land) -> jobs.Landed | jobs.Built | jobs.Unsynced:
    git, head, name = job.git, job.run.head, job.run.setup.base
    fast_forward.end_orphans(job)
    tip, base = branch.tip(job), job.git.base_commit(job.run.setup.base)
    # Whatever has been put on the published tip by hand lands too, once each commit has its yes.
    commit = tip if work.commit in ("", head.tip) else work.commit
    if git.contains(base, commit):
        return jobs.Landed(
            f"{name} holds all that is merged.", commit, tip if commit == tip else head.tip or ""
        )
    if work.withdrawn:
        raise Refused("The landing was called off.")
    if not git.contains(tip, commit):
        raise Refused("The run's commits were made anew since you saw the diff.", "Run `dagmux land` again.")
    foreign = [one for one in branch.foreign_commits(job, tip) if git.contains(commit, one.commit)]
    foreign_commits.require_accepted(foreign, work.accept_commits)
    _require_merge_pulled(job, work, commit, base)
    if job.run.config.merge.history == "merge":
        _refuse_dropped_commits(job, work, commit, base)
    if _needs_sync(job, work, commit, tip, base):
        if commit != tip or work.synced:
            moved = name if tip == head.tip else job.run.integration
            raise Refused(f"{moved} has moved since you saw the diff.", "Run `dagmux land` again.")
        return sync.sync(job, jobs.Sync(replay=work.force_push))
    _refuse_dropped_commits(job, work, commit, base)

    accepted = tuple(one.commit for one in foreign)
    if work.pr:
        from dagmux.engine.integrate import pull_requests

        note, tasks, pushed = pull_requests.propose(job, work, commit, base)
        return jobs.Landed(note, commit, tip, tuple(tasks), pushed, accepted, proposed=tasks)
    if work.squash:
        return squash.land(job, work.message, commit, tip, base)
    fast_forward.move_base(job, base, commit)
    job.base_history.note(SyncPoint(commit, commit, landed_on=base))
    return jobs.Landed(f"Landed on {name}, which is now at {commit[:8]}.", commit, tip, accepted=accepted)


def _require_merge_pulled(job: RunJob, work: jobs.Land, commit: str, base: str) -> None:
    """Refuse a base that lacks a merged pull request of the run, whose work would be landed a second time."""
    head, name = job.run.head, job.run.setup.base
    if not (head.pull_requests and (work.pr or any(one.has_merged for one in head.followed.values()))):
        return
    if (theirs := pushing.base_on_remote(job)) and not job.git.contains(base, theirs):
        there = {one.id for one in run_commits.unlanded(job, commit, theirs)}
        if any(one.id not in there for one in run_commits.unlanded(job, commit, base)):
            message = f"A pull request of this run has merged, and your {name} is behind its remote."
            raise Refused(message, f"Nothing has landed. Pull {name} and land again.")


def _needs_sync(job: RunJob, work: jobs.Land, commit: str, tip: str, base: str) -> bool:
    """Whether `commit` is not yet one that the gates have passed on the base as it is now."""
    if tip != job.run.head.tip or not job.git.contains(commit, base):
        return True
    if job.base_history.rewritten_from(commit, base):
        return True
    return work.force_push and any(len(one.parents) > 1 for one in run_commits.between(job, commit, base))


def _refuse_dropped_commits(job: RunJob, work: jobs.Land, commit: str, base: str) -> None:
    if not work.squash and (dropped := job.base_history.dropped(commit, base)):
        remedy = "--pr --squash` proposes" if work.pr else "--squash` lands"
        raise Refused(
            f"{job.run.setup.base} was rewritten, and landing would bring back what it dropped: "
            f"{listing(dropped)}.",
            f"`dagmux land {remedy} the run's own work without that.",
        )
