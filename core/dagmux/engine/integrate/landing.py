"""Between the integration branch and the base: sync, revert and land."""

import os
from pathlib import Path

from dagmux.base.text import listing, one_line, tail
from dagmux.engine.integrate import base_history, branch
from dagmux.engine.integrate.base_history import SyncPoint
from dagmux.engine.integrate.conflicts import combine
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.errors import Refused
from dagmux.git import stale, worktrees
from dagmux.git.command import Git
from dagmux.git.trees import commit_tree, differences
from dagmux.run import jobs


def sync(job: RunJob, _: jobs.Work) -> jobs.Built:
    git, tip, base = job.git, branch.tip(job), job.git.base_commit(job.run.setup.base)
    name = job.run.setup.base
    note = f"Merged {name} into the integration branch."
    if git.contains(base, tip):
        new = base
    elif before := base_history.rewritten_from(job, tip, base):
        new = _merge_base_in(job, tip, base, before)
        note += f" {name} was rewritten, and what it dropped is taken out here too."
    elif git.contains(tip, base):
        new = tip
    else:
        new = _merge_base_in(job, tip, base)
    base_history.note(job, SyncPoint(base, new))
    if new == tip:
        return jobs.Built(f"The integration branch already holds all of {name}.", tip, tip)
    return _gated(job, tip, new, note, name)


def revert(job: RunJob, work: jobs.Revert) -> jobs.Built:
    git, tip, merge = job.git, branch.tip(job), job.run.progress[work.task].merge or ""
    # A child of the merge that undoes it, merged with the tip, is a three-way revert.
    combined = combine(job, tip, commit_tree(git, f"{merge}^1^{{tree}}", "Undo", merge, sign=False))
    if combined.conflicts:
        raise Refused(
            f"Later work builds on `{work.task}` in {listing(combined.conflicts, 20)}. Nothing was changed.",
            "Revert the later tasks first, or add a task that takes it out.",
        )
    new = commit_tree(git, combined.tree, f"Revert {one_line(work.task)}\n\nThis reverts {merge}.", tip)
    return _gated(job, tip, new, "", f"the revert of `{work.task}`")


def land(job: RunJob, work: jobs.Land) -> jobs.Landed | jobs.Built:
    git, name = job.git, job.run.setup.base
    tip, base = branch.tip(job), job.git.base_commit(job.run.setup.base)
    commit = work.commit or tip
    if git.contains(base, commit):
        return jobs.Landed(f"{name} holds all that is merged.", commit, tip)
    if not work.squash and (dropped := base_history.dropped(job, commit, base)):
        remedy = "--pr --squash` proposes" if work.pr else "--squash` lands"
        raise Refused(
            f"{name} was rewritten, and landing would bring back what it dropped: {listing(dropped)}.",
            f"`dagmux land {remedy} the run's own work without that.",
        )
    if not git.contains(commit, base) or base_history.rewritten_from(job, commit, base):
        if commit != tip or work.synced:
            raise Refused(f"{name} has moved since you saw the diff.", "Run `dagmux land` again.")
        return sync(job, work)
    if work.pr:
        from dagmux.engine.integrate import pull_requests

        if work.squash:
            urls = pull_requests.open_squashed(job, commit, base, _squash_message(job))
        else:
            urls = pull_requests.open_merged(job, commit, per_task=work.per_task)
        return jobs.Landed(f"Opened {', '.join(urls)}", commit, tip, urls)
    if not work.squash:
        _fast_forward(job, base, commit)
        base_history.note(job, SyncPoint(commit, commit, landed_on=base))
        return jobs.Landed(f"Landed on {name}, which is now at {commit[:8]}.", commit, tip)
    return _squash(job, commit, tip, base)


def _squash(job: RunJob, commit: str, tip: str, base: str) -> jobs.Landed:
    git, name, squashed = job.git, job.run.setup.base, base
    if git.resolve(f"{base}^{{tree}}") != git.resolve(f"{commit}^{{tree}}"):
        squashed = commit_tree(git, f"{commit}^{{tree}}", _squash_message(job), base)
        _fast_forward(job, base, squashed)
    # The run learns that the base holds its work, so that a later landing brings only what is new.
    joined = commit_tree(git, f"{tip}^{{tree}}", f"Record the squash onto {name}", tip, squashed)
    base_history.note(job, SyncPoint(squashed, joined, landed_on=base))
    branch.move(job, tip, joined)
    note = f"Landed on {name} as one commit, {squashed[:8]}."
    return jobs.Landed(note, joined if commit == tip else commit, joined)


def _merge_base_in(job: RunJob, tip: str, base: str, before: str | None = None) -> str:
    """A merge of the base into `tip`. Where the base was rewritten, `before` is what it used to be."""
    git, name, integration = job.git, job.run.setup.base, job.run.integration
    # As a child of `before`, the rewrite is one change like any other, deletions included.
    theirs = commit_tree(git, f"{base}^{{tree}}", "Rewrite", before, sign=False) if before else base
    combined = combine(job, tip, theirs)
    if combined.conflicts:
        by_hand = f"`git merge {integration}` on {name}, then run this again"
        if before:
            by_hand = f"`git diff --binary {before[:12]} {integration} | git apply --3way` on {name}"
        raise Refused(
            f"{name} and the integration branch conflict in {listing(combined.conflicts, 20)}. "
            "Nothing was changed.",
            f"Resolve that yourself with {by_hand}.",
        )
    return commit_tree(git, combined.tree, f"Merge {name} into {integration}", tip, base)


def _gated(job: RunJob, old: str, new: str, note: str, what: str) -> jobs.Built:
    gates = Gates(job)
    if failure := gates.failure(new):
        raise Refused(f"With {what}, the gates are red, so nothing was changed. {failure}")
    return jobs.Built(note, old, new, gate_runs=tuple(gates.runs))


def _fast_forward(job: RunJob, old: str, new: str) -> None:
    name = job.run.setup.base
    if _is_being_rebased(job):
        raise Refused(f"{name} is being rebased, so nothing was changed.", "Finish that, then land again.")
    folder = worktrees.checkout_of(job.repo.common, name)
    if folder is None:
        job.git.out("update-ref", "-m", "dagmux land", f"refs/heads/{name}", new, old)
        return
    options = ("--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash", "--quiet")
    # git has no way to go on with a fast-forward that was cut short, so a note says that one was.
    checkout, begun = job.git.at(folder), job.paths.folder / "landing"
    if begun.exists():
        _take_up(job, checkout, old, new)
    begun.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    begun.touch()
    done = checkout.run("merge", *options, new)
    begun.unlink()
    if done.code:
        raise Refused(
            f"{name} cannot be fast-forwarded in {folder}, so nothing was changed. "
            f"git says:\n{tail(done.stderr, 3000)}",
            "Commit those changes or move them aside, then land again.",
        )


def _take_up(job: RunJob, checkout: Git, old: str, new: str) -> None:
    """Stage the files that already are as the landing has them, which git would take for local edits."""
    own = Path(checkout.out("rev-parse", "--absolute-git-dir"))
    base = job.repo.common / f"refs/heads/{job.run.setup.base}.lock"
    stale.remove([base, *(own / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD"))])
    for path in (one.path for one in differences(checkout, old, new)):
        file = checkout.cwd / path
        if (file.read_bytes() if file.is_file() else None) == checkout.read(new, path):
            checkout.out("update-index", "--add", "--remove", "--", path)


def _is_being_rebased(job: RunJob) -> bool:
    """A branch is checked out nowhere while it is rebased, and the rebase's end would undo a landing."""
    common, ref = job.repo.common, os.fsencode(f"refs/heads/{job.run.setup.base}")
    notes = (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name"))
    return any(note.read_bytes().strip() == ref for note in notes)


def _squash_message(job: RunJob) -> str:
    run, lines = job.run, []
    for id, task in run.tasks.items():
        if (progress := run.progress[id]).merge and progress.state == "merged":
            lines.append(one_line(f"- {id}: {progress.summary or task.title}").rstrip(":"))
    return "\n".join([one_line(run.setup.goal or run.name, 100), "", *lines[:400]])
