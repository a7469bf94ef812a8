"""Between the integration branch and the base: sync, revert and land."""

from dagmux.engine import integration
from dagmux.engine.context import Context
from dagmux.engine.gates import Gates
from dagmux.engine.ladder import combine
from dagmux.errors import Refused
from dagmux.git import worktrees
from dagmux.git.trees import commit_tree
from dagmux.run import jobs
from dagmux.text import listing, one_line, tail


def sync(context: Context, _: jobs.Work) -> jobs.Built:
    run, tip, base = context.run, integration.tip(context), integration.base_commit(context)
    name = run.setup.base
    if context.git.contains(tip, base):
        return jobs.Built(f"The integration branch already holds all of {name}.", tip, tip)
    if context.git.contains(base, tip):
        return _gated(context, tip, base, f"Merged {name} into the integration branch.", name)
    combined = combine(context, tip, base)
    if combined.conflicts:
        raise Refused(
            f"{name} and the integration branch conflict in {listing(combined.conflicts, 20)}. Nothing was changed.",
            f"Resolve that yourself with `git merge {run.integration}` on {name}, then run this again.",
        )
    new = commit_tree(context.git, combined.tree, f"Merge {name} into {run.integration}", tip, base)
    return _gated(context, tip, new, f"Merged {name} into the integration branch.", name)


def revert(context: Context, work: jobs.Revert) -> jobs.Built:
    git, tip, merge = context.git, integration.tip(context), context.run.progress[work.task].merge or ""
    # A child of the merge that undoes it, merged with the tip, is a three-way revert.
    combined = combine(context, tip, commit_tree(git, f"{merge}^1^{{tree}}", "Undo", merge))
    if combined.conflicts:
        raise Refused(
            f"Later work builds on `{work.task}` in {listing(combined.conflicts, 20)}. Nothing was changed.",
            "Revert the later tasks first, or add a task that takes it out.",
        )
    new = commit_tree(git, combined.tree, f"Revert {one_line(work.task)}\n\nThis reverts {merge}.", tip)
    return _gated(context, tip, new, "", f"the revert of `{work.task}`")


def land(context: Context, work: jobs.Land) -> jobs.Landed | jobs.Built:
    git, name = context.git, context.run.setup.base
    tip, base = integration.tip(context), integration.base_commit(context)
    commit = work.commit or tip
    if git.contains(base, commit):
        return jobs.Landed(f"{name} holds all that is merged.", commit, tip)
    if not git.contains(commit, base):
        if commit != tip or work.synced:
            raise Refused(f"{name} has moved since you saw the diff.", "Run `dagmux land` again.")
        return sync(context, work)
    if work.pr:
        from dagmux.engine.pull_requests import open_pull_requests

        urls = open_pull_requests(git.at(context.root), context.run, commit, per_task=work.per_task)
        return jobs.Landed(f"Opened {', '.join(urls)}", commit, tip, urls)
    if not work.squash:
        _fast_forward(context, base, commit)
        return jobs.Landed(f"Landed on {name}, which is now at {commit[:8]}.", commit, tip)

    squashed = base
    if git.resolve(f"{base}^{{tree}}") != git.resolve(f"{commit}^{{tree}}"):
        squashed = commit_tree(git, f"{commit}^{{tree}}", _squash_message(context), base)
        _fast_forward(context, base, squashed)
    # The run learns that the base holds its work, so that a later landing brings only what is new.
    joined = commit_tree(git, f"{tip}^{{tree}}", f"Record the squash onto {name}", tip, squashed)
    integration.move(context, tip, joined)
    note = f"Landed on {name} as one commit, {squashed[:8]}."
    return jobs.Landed(note, joined if commit == tip else commit, joined)


def _gated(context: Context, old: str, new: str, note: str, what: str) -> jobs.Built:
    gates = Gates(context)
    if failure := gates.failure(new):
        raise Refused(f"With {what}, the gates are red, so nothing was changed. {failure}")
    return jobs.Built(note, old, new, gate_runs=tuple(gates.runs))


def _fast_forward(context: Context, old: str, new: str) -> None:
    name = context.run.setup.base
    folder = worktrees.checkout_of(context.repo.common, name)
    if folder is None:
        context.git.out("update-ref", "-m", "dagmux land", f"refs/heads/{name}", new, old)
        return
    done = context.git.at(folder).run(
        "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "-q", new
    )
    if done.code:
        raise Refused(
            f"{name} cannot be fast-forwarded in {folder}, so nothing was changed. git says:\n{tail(done.stderr, 3000)}",
            "Commit those changes or move them aside, then land again.",
        )


def _squash_message(context: Context) -> str:
    run = context.run
    merged = [
        task
        for task in run.tasks.values()
        if run.progress[task.id].merge and run.progress[task.id].state == "merged"
    ]
    lines = [
        one_line(f"- {task.id}: {run.progress[task.id].summary or task.title}").rstrip(":") for task in merged
    ]
    return "\n".join([one_line(run.setup.goal or run.name, 100), "", *lines[:400]])
