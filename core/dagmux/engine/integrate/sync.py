"""Bringing the run up to the base: by replaying its commits there, or by a merge once they are pushed."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.engine.integrate import branch, pushing, run_commits
from dagmux.engine.integrate.conflicts import combine
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.integrate.run_commits import Commit
from dagmux.engine.job import RunJob
from dagmux.errors import Invalid, Refused
from dagmux.git import refs
from dagmux.git.base_history import SyncPoint
from dagmux.git.trees import commit_tree, differences
from dagmux.plan.model import BaseConflict
from dagmux.run import jobs
from dagmux.run.state import Progress
from dagmux.setup import drift


class Conflict(Exception):
    """A change of the run does not apply to the base, or with no `paths`, fails the gates there."""

    def __init__(self, change: BaseConflict, paths: Sequence[str], message: str) -> None:
        self.change, self.paths, self.message = change, tuple(paths), message


def sync(job: RunJob, work: jobs.Sync) -> jobs.Built | jobs.Unsynced:
    run, git, name = job.run, job.git, job.run.setup.base
    tip, base = branch.tip(job), git.base_commit(name)
    before = None if git.contains(base, tip) else job.base_history.rewritten_from(tip, base)
    dropped = _to_drop(job, tip, work.drop_commits)
    try:
        built = _build(job, work, tip, base, before, dropped)
    except Conflict as conflict:
        return _unsynced(job, conflict, tip, base, before, dropped)
    gates = Gates(job)
    if built.new != run.head.tip and (failure := gates.failure(built.new)):
        note = f"With {name}, the gates are red, so nothing was changed. {failure}"
        if built.new == base or gates.failure(base):
            if drift.has_drifted(run):
                raise Refused(note, f"{drift.notice(run)} Then try again.")
            raise Refused(note, f"They fail on {name} alone too. Mend the cause, then try again.")
        if dropped:
            raise Refused(note, "Accept the commit, and add a task that undoes it.")
        if built.new == tip:
            hint = "The branch holds commits that dagmux did not publish. `dagmux land` names them."
            raise Refused(note, f"{hint} Take them out with `dagmux sync --drop-commit SHA`.")
        _require_agent(job, note, before)
        change, failure = _first_to_fail(job, work, built, base, before, gates, failure)
        return replace(
            _for_worker(job, note, change, tip, base), failure=failure, gate_runs=tuple(gates.runs)
        )
    job.base_history.note(SyncPoint(base, built.new))
    notes = [built.note]
    if before:
        notes.append(f"{name} was rewritten, and what it dropped is taken out here too.")
    if (before or dropped) and not git.contains(built.new, tip):
        notes.append(f"The branch as it was is saved under {refs.rescue(git, run.name, 'integration', tip)}.")
    return replace(built, note=" ".join(notes), gate_runs=tuple(gates.runs))


def replay(
    job: RunJob, commits: Sequence[Commit], onto: str, resolver: str = ""
) -> tuple[str, dict[str, str]]:
    """Make each commit anew on `onto`. Return the last, and the new id of each that changes anything."""
    git, resolved = job.git, _resolutions(job, resolver)
    replayed: dict[str, str] = {}
    for commit in (commit for commit in commits if len(commit.parents) == 1):
        job.raise_if_cancelled()
        start, end, message = commit.parents[0], commit.id, commit.message
        if start == onto:
            onto = replayed[commit.id] = commit.id
            continue
        if resolution := resolved.get(commit.id):
            start, end = resolution.base or "", resolution.commit or ""
            message = resolution.commit_message or message
        combined = combine(job, onto, end, start)
        if combined.conflicts:
            raise Conflict(
                BaseConflict(onto, commit.parents[0], commit.id), combined.conflicts, commit.message
            )
        if combined.tree != git.resolve(f"{onto}^{{tree}}"):
            # A revert names the commit that it undoes.
            message = re.sub(r"\b[0-9a-f]{40,64}\b", lambda id: replayed.get(id[0], id[0]), message)
            onto = replayed[commit.id] = commit_tree(git, combined.tree, message, onto, author=commit.author)
    return onto, replayed


def _build(
    job: RunJob, work: jobs.Sync, tip: str, base: str, before: str | None, dropped: Collection[str]
) -> jobs.Built:
    run, name = job.run, job.run.setup.base
    commits = run_commits.unlanded(job, tip, base)
    if not commits and (run.config.merge.history == "linear" or not before):
        had_work = bool(run.head.landed) or any(progress.merge for progress in run.progress.values())
        has_landed = run.head.landed == tip if before else had_work
        note = f"{name} holds all that is merged." if has_landed else f"The run is now at {name}."
        return jobs.Built(note, tip, base, landed=base if has_landed else "")
    resolves = run.tasks[work.resolver].resolves if work.resolver else None
    is_forced = work.replay or work.force_push or bool(resolves and not resolves.is_merge)
    has_merges = any(len(commit.parents) > 1 for commit in commits)
    if job.git.contains(tip, base) and not (before or dropped or (is_forced and has_merges)):
        return jobs.Built(f"The integration branch already holds all of {name}.", tip, tip)
    if run.config.merge.history == "merge" or (not is_forced and pushing.is_pushed(job, commits[0].id)):
        if dropped:
            hint = "Pass --force-push too." if run.config.merge.history == "linear" else "Use `git revert`."
            raise Refused("The integration branch is not rewritten, so no commit can be dropped.", hint)
        landed = None if before or work.resolver else run_commits.last_landed(job, tip, base, commits)
        new = _merge(job, _with_resolution(job, tip, work.resolver), base, before, landed)
        return jobs.Built(f"Merged {name} into the integration branch.", tip, new)

    new, replayed = replay(
        job, [commit for commit in commits if commit.id not in dropped], base, work.resolver
    )
    left_out = tuple(one.id for one in run_commits.between(job, tip, base) if one.id not in replayed)
    note = f"Replayed {counted(len(replayed), 'commit')} on {name}."
    if new == base and not dropped:
        return jobs.Built(f"{name} holds all that is merged.", tip, base, landed=base)
    return jobs.Built(note, tip, new, replayed=replayed, left_out=left_out)


def _merge(job: RunJob, ours: str, theirs: str, before: str | None = None, landed: str | None = None) -> str:
    """Merge the base into `ours`. Where the base was rewritten, `before` is what it used to be.

    `landed` is a commit of `ours` that the base has squashed. Unless git is told of that, it brings back
    whatever the run has removed since.
    """
    git, run = job.git, job.run
    if not before and git.contains(ours, theirs):
        return ours
    if not before and git.contains(theirs, ours):
        return theirs
    # Measured from `before`, the rewrite is one change like any other, deletions included.
    told = (
        commit_tree(git, f"{theirs}^{{tree}}", "The base", theirs, landed, sign=False) if landed else theirs
    )
    combined = combine(job, ours, told, before)
    if combined.conflicts:
        start = before or landed or git.out("merge-base", ours, theirs)
        raise Conflict(
            BaseConflict(theirs, start, ours, is_merge=True), combined.conflicts, _merge_subject(job)
        )
    is_linear = run.config.merge.history == "linear"
    message = _merge_subject(job) if is_linear else f"Merge {run.setup.base} into {run.integration}"
    return commit_tree(git, combined.tree, message, ours, theirs)


def _with_resolution(job: RunJob, tip: str, resolver: str) -> str:
    """Return `tip` with the merge of the base that a worker has resolved, if one has."""
    if not resolver or not (change := job.run.tasks[resolver].resolves):
        return tip
    progress = job.run.progress[resolver]
    combined = combine(job, change.onto, progress.commit or "", progress.base)
    if combined.conflicts:  # The worker has called the merge off.
        raise Conflict(change, combined.conflicts, _merge_subject(job))
    message = progress.commit_message or _merge_subject(job)
    return _merge(job, tip, commit_tree(job.git, combined.tree, message, change.commit, change.onto))


def _merge_subject(job: RunJob) -> str:
    """git's own wording, which commit-msg hooks let pass."""
    return f"Merge branch '{job.run.setup.base}' into {job.run.integration}"


def _resolutions(job: RunJob, resolver: str) -> dict[str, Progress]:
    """For each commit whose conflict has an approved resolution, the latest task that gave one."""
    run = job.run
    return {
        task.resolves.commit: run.progress[id]
        for id, task in run.tasks.items()
        if task.resolves and not task.resolves.is_merge
        if id == resolver or run.progress[id].state == "merged"
    }


def _to_drop(job: RunJob, tip: str, names: Sequence[str]) -> set[str]:
    foreign = branch.foreign_commits(job, tip) if names else ()
    for name in names:
        if not any(one.is_named_by(name) for one in foreign):
            raise Invalid(
                f"`{one_line(name, 80)}` is not among the commits that dagmux did not publish.",
                "`dagmux land` names those, and `dagmux revert TASK` takes out a task.",
            )
    return {one.commit for one in foreign if any(map(one.is_named_by, names))}


def _unsynced(
    job: RunJob, conflict: Conflict, tip: str, base: str, before: str | None, dropped: Collection[str]
) -> jobs.Unsynced:
    where = listing(conflict.paths, 20)
    if dropped:
        raise Refused(
            f"Without that commit, later work conflicts in {where}. Nothing was changed.",
            "Run `dagmux sync` by itself first, or accept the commit and add a task that undoes it.",
        )
    note = f"{job.run.setup.base} and the integration branch conflict in {where}. Nothing was changed."
    _require_agent(job, note, before)
    return _for_worker(job, note, conflict, tip, base)


def _first_to_fail(
    job: RunJob, work: jobs.Sync, built: jobs.Built, base: str, before: str | None, gates: Gates, failure: str
) -> tuple[Conflict, str]:
    """Find the change that fails the gates on the base, although they pass without it, and their words.

    A resolver's own commit is gated first, and then only later ones, so each commit gets one resolver.
    """
    git, tip = job.git, built.old
    resolves = job.run.tasks[work.resolver].resolves if work.resolver else None
    if not built.replayed:
        start = before or git.out("merge-base", tip, base)
        change = resolves or BaseConflict(base, start, tip, is_merge=True)
        return Conflict(change, (), _merge_subject(job)), failure
    originals, chain = list(built.replayed), [base, *built.replayed.values()]
    passing, failing = 0, len(originals)
    if resolves and resolves.commit in originals:
        own = originals.index(resolves.commit) + 1
        if found := (failure if own == failing else gates.failure(chain[own])):
            passing, failing, failure = own - 1, own, found
        else:
            passing = own
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if found := gates.failure(chain[middle]):
            failing, failure = middle, found
        else:
            passing = middle
    commit = next(one for one in run_commits.between(job, tip, base) if one.id == originals[passing])
    return Conflict(BaseConflict(chain[passing], commit.parents[0], commit.id), (), commit.message), failure


def _require_agent(job: RunJob, note: str, before: str | None) -> None:
    """Leave the trouble to the operator where the run cannot start a worker for it."""
    run, name = job.run, job.run.setup.base
    if run.config.merge.history == "merge" or run.head.aborted or not run.config.agent:
        by_hand = f"`git merge {run.integration}` on {name}, then run this again"
        if run.head.pushed:
            by_hand = f"`git switch {run.integration} && git merge {name}`, switch back, and run this again"
        if before:
            by_hand = f"`git diff --binary {before[:12]} {run.integration} | git apply --3way` on {name}"
        raise Refused(note, f"Resolve that yourself with {by_hand}.")


def _for_worker(job: RunJob, note: str, conflict: Conflict, tip: str, base: str) -> jobs.Unsynced:
    git, change = job.git, conflict.change
    refs.keep(git, job.run.name, change.onto)
    touched = tuple(one.path for one in differences(git, change.start, change.commit))
    query = ("rev-list", "--no-merges", "--max-count=10", "--no-commit-header", "--format=%h %s")
    rivals = git.run(*query, base, f"^{tip}", "--", *(f":(literal){path}" for path in conflict.paths[:100]))
    subjects = tuple(one_line(row) for row in rivals.text.split("\n") if row)
    change = replace(change, paths=touched)
    return jobs.Unsynced(note, change, conflict.paths, message=conflict.message, rivals=subjects)
