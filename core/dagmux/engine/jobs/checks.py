"""Checking a task that is said to be done: commit what it left, then look for evidence."""

import shlex
from contextlib import suppress

from msgspec.structs import replace

from dagmux.base.text import gist, listing, one_line, tail
from dagmux.engine.integrate import conflicts, messages, pushed_commit, task_base
from dagmux.engine.job import WorkerJob
from dagmux.engine.jobs import diff_checks
from dagmux.engine.results import files
from dagmux.errors import DagmuxError, Invalid, Refused
from dagmux.git.command import GitError
from dagmux.git.hooks import CommitRefused
from dagmux.git.trees import commit_tree
from dagmux.host.model import Committed
from dagmux.run import jobs, places
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query import commit_messages, judges, sessions


def check(job: WorkerJob, _: jobs.Check) -> jobs.Checked:
    if job.run.is_session and not job.host.has_file(job.spec, ".git"):
        name = job.run.name
        hint = f"`dagmux stop {name}` and then `dagmux resume --run {name}` bring it back."
        raise DagmuxError(f"The worktree of `{name}` is gone.", hint)
    job.host.await_commands(job.spec)
    return _check_result(job) if job.task.result else _check_change(job)


def catch_up(job: WorkerJob, work: jobs.CatchUp) -> jobs.CaughtUp:
    """Start the merge that the worker has to finish. The next check commits it."""
    git, base, onto = job.git, job.progress.base, job.spec.tip
    # Since its last check, the worker may have aborted a merge or reset its branch, and so lack that base.
    if base and (snapshot := job.host.snapshot(job.spec, None)) and (work.is_pr or snapshot.commit != base):
        base = task_base.find(job, snapshot.commit)
        if work.is_pr:
            base, onto = pushed_commit.to_merge(job, onto, snapshot.commit, base)
        elif (shared := git.run("merge-base", snapshot.commit, onto).text) and not git.contains(base, shared):
            # A squash onto newer commits has put them into the worker's history, and not into its files.
            onto = commit_tree(git, f"{onto}^{{tree}}", "The integration branch", base, sign=False)
    return start_merge(job, base, onto)


def start_merge(job: WorkerJob, base: str | None, onto: str | None = None) -> jobs.CaughtUp:
    """Merge `onto`, or else the tip, into the worktree of a task that starts from `base`."""
    spec = replace(job.spec, base=base, tip=onto or job.spec.tip)
    if job.progress.started_ahead:  # Its history never lands, so git must merge from its base.
        spec = replace(spec, config=replace(spec.config, merge=replace(spec.config.merge, history="linear")))
    begun = job.host.catch_up(spec, _own_message(job), job.progress.conflicted)
    if job.worker.place != places.LOCAL:
        # Should the host be lost, the task moves with its last snapshot, which must hold its new base.
        with suppress(DagmuxError):
            job.host.snapshot(spec, None)
    failure = job.host.set_up_again(replace(job.spec, base=begun.base), after_merge=True)
    then = ", and runs again before the checks" if job.run.config.worktree.setup_inputs else ""
    note = failure and f"Set-up failed after the merge{then}: {gist(failure)}"
    return jobs.CaughtUp(note, begun.base, begun.conflicted, begun.tree, begun.unmarked)


def _check_result(job: WorkerJob) -> jobs.Checked:
    handed_in, winners = files.hand_in(job)
    commands = _commands(job) if handed_in.passed and not judges.is_settled(job.run, job.task.id) else []
    return jobs.Checked(checks=(handed_in, *commands), winners=winners)


def _check_change(job: WorkerJob) -> jobs.Checked:
    task = job.task
    try:
        base, committed = _commit(job)
    except GitError as error:
        if job.run.is_session:
            return jobs.Checked(checks=(CheckResult("commit", False, tail(str(error), 7000)),))
        remedy = (
            f"The commit was refused. {_new_message_hint(job)}\n" if isinstance(error, CommitRefused) else ""
        )
        return jobs.Checked(checks=(CheckResult("commit", False, remedy + tail(str(error), 7000)),))
    commit, tree = committed.commit, committed.tree
    found = diff_checks.examine(job, base, commit)
    checks = list(found.checks)
    if committed.mended:
        checks.append(CheckResult("commit", True, f"A hook mended {listing(committed.mended, 20)}."))
    if all(result.passed for result in checks) and (task.verify or task.until):
        failure = job.host.set_up_again(replace(job.spec, base=base), after_merge=False)
        checks += [CheckResult("set-up", False, failure)] if failure else _commands(job)
        job.host.note_generated_files(job.spec)
        tree = job.host.content(replace(job.spec, base=base))
    if task.candidate:
        files.keep_candidate(job, base, commit)
    flags = found.flags
    if committed.left_out:
        flags += (f"left out, since set-up made it: {listing(committed.left_out)}",)
    checked = jobs.Checked("", tuple(checks), base, commit, tree, found.changes, flags, found.needs_person)
    if job.progress.approval:
        checked = replace(checked, is_as_approved=_is_as_approved(job, base, committed, found.changes))
    return (
        replace(checked, commit_message=committed.message) if _is_linear(job) and found.changes else checked
    )


def _is_as_approved(job: WorkerJob, base: str, committed: Committed, changes: tuple[Change, ...]) -> bool:
    """Whether the commit is exactly the approved change on its new base, with no line more or less."""
    approval = job.progress.approval
    if approval is None or changes != approval.changes or not job.git.resolve(f"{approval.commit}^{{tree}}"):
        return False
    moved = conflicts.without_commands(job, base, approval.commit, approval.base)
    return not moved.conflicts and moved.tree == committed.tree


def _commit(job: WorkerJob) -> tuple[str, Committed]:
    """Commit what the worker left, and return the task's base with that commit.

    With linear history the hooks judge the commit that will land: the whole change, under its own message.
    """
    run, task, progress = job.run, job.task, job.progress
    landing = run.head.session and run.head.session.landing
    if landing:
        _require_good_message(job)
    if landing and landing.pr:  # The branch is pushed as it is, so its commits are the ones to judge.
        message = commit_messages.wanted(run, task.id)
        committed = job.host.commit(job.spec, message, progress.conflicted, "always")
        return task_base.find(job, committed.commit), replace(committed, message="")
    if not _is_linear(job):
        committed = job.host.commit(job.spec, _own_message(job), progress.conflicted, "always")
        return _base(job, committed), committed
    message = messages.completed(job, task.id, commit_messages.wanted(run, task.id))
    if task.candidate or run.review_of(task.id) == "agent":
        committed = job.host.commit(job.spec, _own_message(job), progress.conflicted, "never")
    else:
        committed = job.host.commit(job.spec, message, progress.conflicted, "if whole")
    base = _base(job, committed)
    if not committed.is_accepted:
        as_one = job.host.commit_as_one(replace(job.spec, base=base), message)
        committed = replace(as_one, left_out=committed.left_out)
    return base, committed


def _require_good_message(job: WorkerJob) -> None:
    """A session's message is the operator's, so a refusal goes to them and not to the agent."""
    try:
        job.host.accepted_message(job.spec, commit_messages.wanted(job.run, job.task.id))
    except Refused as refusal:
        raise Invalid(refusal.message, "Land again with another message (--message TEXT).") from None


def _base(job: WorkerJob, committed: Committed) -> str:
    known = job.progress.base
    return known if known and committed.is_accepted else task_base.find(job, committed.commit)


def _is_linear(job: WorkerJob) -> bool:
    return job.run.config.merge.history == "linear"


def _own_message(job: WorkerJob) -> str:
    """The message for a commit on the worker's branch. The summary stays out, since a checker reads this."""
    task = job.task
    if job.run.is_session:  # A pull request shows this commit as it is.
        return sessions.title(job.run)
    given = "" if _is_linear(job) else job.progress.given_message or task.commit_message
    return given or one_line(f"{task.id}: {task.title}" if task.title else task.id, 100)


def _new_message_hint(job: WorkerJob) -> str:
    command = f"approve {shlex.quote(job.task.id)}" if job.task.run else "worker done"
    return f"If the message is at fault, give a new one with `dagmux {command} --commit-message TEXT`."


def _commands(job: WorkerJob) -> list[CheckResult]:
    """`until` comes first: while it fails, the task is not finished enough to verify."""
    task = job.task
    if task.until and not (result := job.host.run_command(job.spec, task.until)).passed:
        return [CheckResult("until", False, result.output, result.cannot_run)]
    passed = [CheckResult("until", True)] if task.until else []
    return passed + [job.host.run_command(job.spec, command) for command in task.verify]
