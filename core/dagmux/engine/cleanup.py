"""Removing what dagmux made. Every worktree goes through `_remove`, which first asks git what would be lost."""

import shutil

from dagmux.engine import processes, provision, rescue, workspace
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError, Refused
from dagmux.git import worktrees
from dagmux.locks import keeper
from dagmux.plan.model import SATISFIED
from dagmux.run import jobs
from dagmux.run.state import FINISHED
from dagmux.text import listing, slug
from dagmux.worker import mail

READING_SECONDS = 3
"""How long a worker that is still there has to read its last message."""


def retire(context: Context, work: jobs.Retire) -> jobs.Outcome:
    worker, mailbox = context.worker, str(context.mailbox)
    if context.progress.state == "merged" and mail.is_held(str(context.private / "alive")):
        mail.poll(lambda: None if mail.names(f"{mailbox}/inbox") else {}, READING_SECONDS)
    processes.end("DAGMUX_MAILBOX", mailbox, also="DAGMUX_LAUNCH")
    keeper.release(context.mailbox)
    if work.remove or not context.run.config.worktree.keep:
        _close_window(context)
    if work.remove:
        return jobs.Outcome(_remove(context, force=True))
    if context.worktree.exists() and not worker.checker:
        if commit := rescue.unmerged(context, worktrees.state(context.local)):
            rescue.note_snapshot(context, commit)
    return jobs.Outcome()


def clean(context: Context, work: jobs.Clean) -> jobs.Cleaned:
    run, lines, removed = context.run, [], []
    for worker in run.workers.values():
        own = Context(context.repo, run, worker.id)
        try:
            if not worker.retired:
                raise Refused(f"its task is {own.progress.state}")
            note = _remove(own, force=work.force)
            _close_window(own)
        except DagmuxError as error:
            lines.append(f"Kept the worktree of {worker.task}: {error.message}")
        else:
            removed.append(worker.id)
            lines.append(f"Removed the worktree of {worker.task}. {note}".strip())
    lines += _delete_branches(context, {id for id in run.workers if id not in removed}, work.force)
    if run.state in FINISHED:
        tidy(context, work)
        context.paths.env.unlink(missing_ok=True)
    return jobs.Cleaned("\n".join(lines) or "There is nothing to clean.", tuple(removed))


def tidy(context: Context, _: jobs.Work) -> jobs.Outcome:
    run, gates = context.run, context.paths.gates
    problems = []
    if gates.exists():
        problems = workspace.tear_down(context, gates)
        worktrees.remove(context.git, gates)
    context.tmux.close_session(run.session)
    if run.head.aborted or run.head.landed == run.head.tip:
        context.paths.env.unlink(missing_ok=True)
    return jobs.Outcome(" ".join(problems))


def _close_window(context: Context) -> None:
    if context.worker.pane:
        context.tmux.close_pane(context.worker.pane, context.lane)
    elif pane := context.tmux.panes(context.run.session).get(context.lane):
        context.tmux.close_pane(pane.id, context.lane)


def _remove(context: Context, *, force: bool) -> str:
    """Remove the worker's worktree, and say what was saved. Without `force`, unmerged work refuses that."""
    git, worktree, notes = context.git, context.worktree, []
    snapshot = rescue.snapshot_ref(context)
    was_snapshotted = (context.private / "snapshotted").exists()
    if not rescue.record(context):
        worktrees.discard(context.repo.common, worktree)
    elif not worktree.exists():
        if (
            was_snapshotted
            and (last := git.resolve(snapshot))
            and not git.contains(context.run.head.tip or "", last)
        ):
            notes.append(rescue.keep(context, context.lane, last))
        worktrees.remove(git, worktree)
    else:
        if not context.worker.checker:
            notes += _save(context, force=force)
        notes += workspace.tear_down(context, worktree)
        if context.run.config.worktree.setup or context.task.verify:
            processes.end("DAGMUX_MAILBOX", str(context.mailbox))
        worktrees.remove(git, worktree)
    if was_snapshotted:
        git.run("update-ref", "-d", snapshot)
    for name in (*mail.FOLDERS, "inputs"):
        shutil.rmtree(context.mailbox / name, ignore_errors=True)
    return " ".join(filter(None, notes))


def _save(context: Context, *, force: bool) -> list[str]:
    state = worktrees.state(context.local, ignored=True)
    nested = [path for path in state.changed if (context.worktree / path / ".git").exists()]
    if nested:
        raise Refused(
            f"no ref can hold the changes in {listing(nested)}, a repository inside {context.worktree}"
        )
    commit = rescue.unmerged(context, state)
    if commit and not force:
        raise Refused("it holds unmerged work (`clean --force` saves that under a ref and removes it)")
    provision.keep_submodule_commits(context.git, context.root, context.worktree)
    return [rescue.keep(context, context.lane, commit) if commit else "", rescue.keep_ignored(context, state)]


def _delete_branches(context: Context, staying: set[str], force: bool) -> list[str]:
    run, git, lines, deleted = context.run, context.git, [], 0
    tip = run.head.tip or ""
    prefix = f"dagmux/{slug(run.name)}/task/"
    in_use = {p.branch for p in run.progress.values() if p.worker in staying and p.state not in SATISFIED}
    listed = git.out(
        "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", f"refs/heads/dagmux/{slug(run.name)}"
    )
    merged = (
        git.out("for-each-ref", "--format=%(objectname)", f"--merged={tip}", f"refs/heads/{prefix}")
        if tip
        else ""
    )
    ours = (*run.workers, *run.former)
    for commit, branch in (line.split(" ", 1) for line in listed.splitlines()):
        name = branch.removeprefix(prefix)
        if branch == run.integration:
            if run.state not in ("landed", "aborted"):
                continue
            safe = git.contains(f"refs/heads/{run.setup.base}", commit)
        elif branch in in_use or not any(name == id or name.startswith(f"{id}--") for id in ours):
            continue
        else:
            safe = commit in merged
        if worktrees.checkout_of(context.repo.common, branch):
            continue
        if (
            not safe
            and not force
            and not (run.state == "landed" and branch == run.integration and not run.head.pull_requests)
        ):
            lines.append(f"Kept the branch {branch}, which holds unmerged commits.")
            continue
        if not safe:
            lines.append(f"{branch}: {rescue.keep(context, branch.rpartition('/')[2], commit)}")
        git.out("update-ref", "-d", f"refs/heads/{branch}", commit)
        deleted += 1
    return lines + [f"Deleted {deleted} branch{'es' * (deleted != 1)}."] * bool(deleted)
