"""Checking a task that is said to be done: commit what it left, then look for evidence."""

import glob
import re

from dagmux.base.text import listing, one_line, tail
from dagmux.engine import evidence, launch, provision, rescue, results
from dagmux.engine.context import Context
from dagmux.engine.ladder import combine
from dagmux.engine.shell import capped, run_command
from dagmux.errors import DagmuxError
from dagmux.git import trees, worktrees
from dagmux.git.command import GitError
from dagmux.locks.survey import busy
from dagmux.run import jobs
from dagmux.run.evidence import CheckResult
from dagmux.run.query import judges

CONFLICT_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
LOCK_POLL_SECONDS = 0.2


def check(context: Context, _: jobs.Work) -> jobs.Checked:
    task = context.task
    launch.keep_locks(context)
    _await_locked_commands(context)
    if not context.worktree.exists():
        raise DagmuxError(
            f"Its worktree {context.worktree} is gone.", "`retry` makes it again from its branch."
        )
    if task.result:
        handed_in, winners = results.hand_in(context)
        commands = (
            _commands(context) if handed_in.passed and not judges.is_settled(context.run, task.id) else []
        )
        return jobs.Checked(checks=(handed_in, *commands), winners=winners)
    try:
        commit, tree, *parents = commit_work(context)
    except GitError as error:
        return jobs.Checked(checks=(CheckResult("commit", False, tail(str(error))),))

    base = context.progress.base
    if base not in (commit, *parents[:1]) or context.progress.commit:
        base = context.git.out("merge-base", context.run.head.tip or "", commit)
    assert base
    found = evidence.examine(context, base, commit)
    checks = list(found.checks)
    if all(result.passed for result in checks) and (task.verify or task.until):
        checks += _commands(context)
        rescue.note_litter(context, context.local.fields("ls-files", "-z", "--others", "--exclude-standard"))
        tree = fingerprint(context)
    if task.candidate:
        results.keep_candidate(context, base, commit)
    return jobs.Checked("", tuple(checks), base, commit, tree, found.changes, found.flags, found.needs_person)


def fingerprint(context: Context) -> str:
    """The worktree's content, as `Progress.checked` holds it."""
    return trees.snapshot(context.local, rescue.not_work(context))


def commit_work(context: Context) -> list[str]:
    """Commit what is uncommitted, and return the branch's commit, its tree and its parents."""
    git, branch = context.local, context.progress.branch
    state = worktrees.state(git, refresh=True)
    if state.branch != branch:
        where = f"on the branch {state.branch}" if state.branch else "on no branch"
        raise GitError(
            f"The worktree is {where}. Finish any rebase, and bring your work to the branch {branch}."
        )
    if state.head is None:
        # The branch was deleted under the worktree, whose files and index are still whole.
        git.out("update-ref", "HEAD", context.progress.commit or context.progress.base or "")
    if marked := [
        path for path in {*state.unmerged, *context.progress.conflicted} if _has_markers(context, path)
    ]:
        raise GitError(f"Conflict markers are left in {listing(sorted(marked), 20)}. Resolve them.")
    # The summary stays out of this message, where a checker would read it.
    message = one_line(
        f"{context.task.id}: {context.task.title}" if context.task.title else context.task.id, 100
    )
    for submodule in state.dirty_submodules:
        worktrees.commit_all(git.at(context.worktree / submodule), message)
    not_work = rescue.not_work(context)  # The agent may have committed some of it.
    if state.changed or not_work or worktrees.is_merging(context.worktree):
        with capped(context, "A git hook"):
            worktrees.commit_all(git, message, not_work)
    provision.keep_submodule_commits(context.git, context.root, context.worktree)
    return git.out("rev-parse", "HEAD", "HEAD^{tree}", "HEAD^@").split()


def catch_up(context: Context, _: jobs.CatchUp) -> jobs.CaughtUp:
    """Start the merge that the worker has to finish. The next check commits it."""
    git, tip = context.local, context.run.head.tip or ""
    if not worktrees.is_merging(context.worktree):
        driver = combine(context, commit_work(context)[0], tip, regenerate=False).driver
        for path in rescue.litter(context):
            (context.worktree / path).unlink()
        options = ("--no-edit", "--no-ff", "--no-autostash", "-m", "Merge the integration branch")
        done = git.run(*worktrees.QUIET, *driver, "merge", *options, tip)
        if done.code and not worktrees.is_merging(context.worktree):
            raise GitError(f"The integration branch could not be merged into its worktree: {done.stderr}")
        provision.populate(context.git, context.root, context.worktree)
    conflicted = worktrees.state(git).unmerged
    return jobs.CaughtUp(base=tip, conflicted=conflicted, tree=fingerprint(context) if conflicted else None)


def _commands(context: Context) -> list[CheckResult]:
    """`until` comes first: while it fails, the task is not finished enough to verify."""
    task = context.task
    if task.until and not (result := run_command(context, task.until, context.worktree)).passed:
        return [CheckResult("until", False, result.output)]
    passed = [CheckResult("until", True)] if task.until else []
    return passed + [run_command(context, command, context.worktree) for command in task.verify]


def _await_locked_commands(context: Context) -> None:
    """An agent may report done while its install still waits for a lock, or runs."""
    minutes = context.run.config.command_minutes
    for _ in range(round(minutes * 60 / LOCK_POLL_SECONDS) + 1):
        if not (doing := busy(context.repo.locks, context.mailbox)):
            return
        context.cancelled.wait(LOCK_POLL_SECONDS)
        context.go_on()
    raise DagmuxError(f"After {minutes:g} min (command_minutes), one of its commands still {doing}.")


def _has_markers(context: Context, path: str) -> bool:
    # A stored path has `?` for each byte that is not UTF-8.
    files = context.worktree.glob(glob.escape(path).replace("[?]", "?"))
    return any(file.is_file() and CONFLICT_MARKER.search(file.read_bytes()) for file in files)
