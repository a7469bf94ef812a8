"""Removing what dagmux made. Every worktree goes through `_remove`, which asks git what would be lost."""

import shutil

from dagmux.base import atomic
from dagmux.base.text import listing
from dagmux.engine import branches, intake, processes, provision, reentry, rescue, spares, workspace
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError, Refused
from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.git.trees import git_dir
from dagmux.locks import keeper
from dagmux.run import jobs
from dagmux.run.state import FINISHED
from dagmux.worker import mail

READING_SECONDS = 3
"""How long a worker that is still there has to read its last message."""


def retire(context: Context, work: jobs.Retire) -> jobs.Outcome:
    worker, mailbox, config = context.worker, str(context.mailbox), context.run.config.worktree
    if context.progress.state == "merged" and atomic.is_held(str(context.private / "alive")):
        atomic.poll(lambda: None if atomic.names(f"{mailbox}/inbox") else {}, READING_SECONDS)
    # What set-up started is left for the teardown, where one follows.
    for_teardown = work.remove or (config.keep and not context.run.head.aborted)
    processes.end("DAGMUX_MAILBOX", mailbox, also="DAGMUX_LAUNCH" if for_teardown else None)
    keeper.release(context.mailbox)
    # A launch that was cut short leaves the environment in these.
    for path in (*context.private.glob("*orders-*"), *context.private.glob("started-*")):
        path.unlink(missing_ok=True)
    if work.remove or not config.keep:
        _close_window(context)
    if work.remove:
        return jobs.Outcome(_remove(context, force=True))
    if context.worktree.exists() and not worker.checker:
        rescue.take_snapshot(context)
    return jobs.Outcome()


def clean(context: Context, work: jobs.Clean) -> jobs.Cleaned:
    run, lines, removed = context.run, [], []
    reentry.unlock(context.repo, run, ())
    for worker in run.workers.values():
        own = Context(context.repo, run, worker.id)
        try:
            if not worker.retired:
                raise Refused(f"its task is {own.progress.state}")
            note = _remove(own, force=work.force)
            _close_window(own)
        except (DagmuxError, OSError) as error:
            lines.append(f"Kept the worktree of {worker.task}: {error}")
        else:
            removed.append(worker.id)
            lines.append(f"Removed the worktree of {worker.task}. {note}".strip())
    lines += branches.delete_finished(context, run.workers.keys() - removed, force=work.force)
    if run.state in FINISHED:
        lines += filter(None, [tidy(context, work).note])
        _forget_environment(context)
    return jobs.Cleaned("\n".join(lines) or "There is nothing to clean.", tuple(removed))


def tidy(context: Context, _: jobs.Work) -> jobs.Outcome:
    run, gates = context.run, context.paths.gates
    try:
        context.tmux.close_session(run.session)
        spares.discard(context)
        problems = workspace.tear_down(context, gates) if gates.exists() else []
        if gates.exists():
            processes.end("DAGMUX_GATES", str(gates))
        worktrees.remove(context.git, gates)
    except GitError as error:
        problems = [f"Kept the gates' worktree: {error}"]
    finally:
        if run.head.aborted or run.head.landed == run.head.tip:
            _forget_environment(context)
    return jobs.Outcome(" ".join(problems))


def _forget_environment(context: Context) -> None:
    env = context.paths.env
    for path in (env, *env.parent.glob(f".{env.name}.*"), *intake.abandoned(context.repo.operator)):
        path.unlink(missing_ok=True)


def _close_window(context: Context) -> None:
    if context.worker.pane:
        context.tmux.close_pane(context.worker.pane, context.lane)
    elif pane := context.tmux.panes(context.run.session).get(context.lane):
        context.tmux.close_pane(pane.id, context.lane)


def _remove(context: Context, *, force: bool) -> str:
    """Remove the worker's worktree and say what was saved. Without `force`, unmerged work refuses that."""
    worktree, notes = context.worktree, []
    if not rescue.record(context):
        worktrees.discard(context.repo.common, worktree)
    elif worktree.exists():
        notes = _save_and_remove(context, force=force)
    else:
        notes = [rescue.save_last_snapshot(context)]
        worktrees.remove(context.git, worktree)
    rescue.drop_snapshots(context)
    for name in (*mail.FOLDERS, "inputs"):
        shutil.rmtree(context.mailbox / name, ignore_errors=True)
    return " ".join(filter(None, notes))


def _save_and_remove(context: Context, *, force: bool) -> list[str]:
    worktree, is_maker = context.worktree, not context.worker.checker
    if (git_dir(worktree) / "locked").exists():
        raise Refused(f"it is locked (`git worktree unlock {worktree}` lifts that)")
    state = worktrees.state(context.local, ignored=True)
    notes = [_save(context, state, force=force)] if is_maker else []
    notes += workspace.tear_down(context, worktree)
    if context.run.config.worktree.setup or context.task.verify:
        processes.end("DAGMUX_MAILBOX", str(context.mailbox))
    if is_maker:
        notes.append(rescue.keep_ignored(context, state))  # Only now, since a teardown may read them.
    worktrees.remove(context.git, worktree)
    return notes


def _save(context: Context, state: worktrees.State, *, force: bool) -> str:
    commit = rescue.unmerged(context, state)
    if inner := {*state.dirty_submodules, *(_own_repositories(context, commit) if commit else ())}:
        raise Refused(
            f"no ref can hold the work in {listing(sorted(inner))}, a repository inside {context.worktree}. "
            "Move or delete that first."
        )
    if commit and not force:
        raise Refused("it holds unmerged work (`clean --force` saves that under a ref and removes it)")
    provision.keep_submodule_commits(context.git, context.root, context.worktree)
    return rescue.save_commit(context, commit)


def _own_repositories(context: Context, commit: str) -> list[str]:
    """The repositories that were made or cloned in the worktree. A submodule's `.git` is only a file."""
    rows = context.git.fields("ls-tree", "-rz", commit)
    links = (row.partition("\t")[2] for row in rows if row.startswith("160000"))
    return [path for path in links if (context.worktree / path / ".git").is_dir()]
