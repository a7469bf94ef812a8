"""Checking a task that is said to be done: commit what it left, then look for evidence."""

from dagmux.base.text import one_line, tail
from dagmux.engine.job import WorkerJob
from dagmux.engine.jobs import diff_checks
from dagmux.engine.results import files
from dagmux.git.command import GitError
from dagmux.plan.model import Task
from dagmux.run import jobs
from dagmux.run.evidence import CheckResult
from dagmux.run.query import judges


def check(job: WorkerJob, _: jobs.Check) -> jobs.Checked:
    job.host.await_commands(job.spec)
    return _check_result(job) if job.task.result else _check_change(job)


def catch_up(job: WorkerJob, _: jobs.CatchUp) -> jobs.CaughtUp:
    """Start the merge that the worker has to finish. The next check commits it."""
    caught_up = job.host.catch_up(job.spec, _message(job.task), job.progress.conflicted)
    return jobs.CaughtUp(base=job.spec.tip, conflicted=caught_up.conflicted, tree=caught_up.tree)


def _check_result(job: WorkerJob) -> jobs.Checked:
    handed_in, winners = files.hand_in(job)
    commands = _commands(job) if handed_in.passed and not judges.is_settled(job.run, job.task.id) else []
    return jobs.Checked(checks=(handed_in, *commands), winners=winners)


def _check_change(job: WorkerJob) -> jobs.Checked:
    task, progress = job.task, job.progress
    try:
        committed = job.host.commit(job.spec, _message(task), progress.conflicted)
    except GitError as error:
        return jobs.Checked(checks=(CheckResult("commit", False, tail(str(error))),))
    base, commit, tree = progress.base, committed.commit, committed.tree
    if base not in (commit, *committed.parents[:1]) or progress.commit:
        base = job.git.out("merge-base", job.spec.tip, commit)
    assert base
    found = diff_checks.examine(job, base, commit)
    checks = list(found.checks)
    if all(result.passed for result in checks) and (task.verify or task.until):
        checks += _commands(job)
        job.host.note_generated_files(job.spec)
        tree = job.host.content(job.spec)
    if task.candidate:
        files.keep_candidate(job, base, commit)
    return jobs.Checked("", tuple(checks), base, commit, tree, found.changes, found.flags, found.needs_person)


def _message(task: Task) -> str:
    """The message for what the worker left uncommitted. The summary stays out, since a checker reads this."""
    return one_line(f"{task.id}: {task.title}" if task.title else task.id, 100)


def _commands(job: WorkerJob) -> list[CheckResult]:
    """`until` comes first: while it fails, the task is not finished enough to verify."""
    task = job.task
    if task.until and not (result := job.host.run_command(job.spec, task.until)).passed:
        return [CheckResult("until", False, result.output, result.cannot_run)]
    passed = [CheckResult("until", True)] if task.until else []
    return passed + [job.host.run_command(job.spec, command) for command in task.verify]
