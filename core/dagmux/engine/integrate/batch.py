"""Merging a batch of approved tasks: gate them together, and bisect where that fails."""

from collections.abc import Sequence
from functools import partial

from dagmux.base.text import listing, one_line, plain
from dagmux.engine.integrate import branch
from dagmux.engine.integrate.conflicts import combine
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.formats.writeback import mark_done
from dagmux.git.trees import commit_tree, differences, with_files
from dagmux.merge.commits import MergedCommits
from dagmux.merge.symbols import parses
from dagmux.run import jobs
from dagmux.run.jobs import MergeResult


def merge(job: RunJob, work: jobs.Merge) -> jobs.Built:
    batch, old = Batch(job, work.commits), branch.tip(job)
    new = batch.integrate(old, list(work.commits))
    return jobs.Built("", old, new, tuple(batch.results), tuple(batch.gates.runs), _undelivered(job, new))


def _undelivered(job: RunJob, commit: str) -> tuple[str, ...]:
    """What the contracts require of the whole run and no task has supplied, for Gate 2."""
    if not job.run.setup.contracts:
        return ()
    from dagmux.contracts.enforce import undelivered

    tracked = job.git.fields("ls-tree", "-rz", "--name-only", commit)
    return tuple(undelivered(job.run.setup.contracts, partial(job.git.read, commit), tracked))


class Batch:
    def __init__(self, job: RunJob, commits: dict[str, str]) -> None:
        self.job = job
        self.commits = commits
        self.gates = Gates(job)
        self.results: list[MergeResult] = []

    def integrate(self, tip: str, tasks: Sequence[str]) -> str:
        """A gated commit on top of `tip`, with those of the tasks that pass."""
        candidate, tried = tip, []
        for task in tasks:
            self.job.raise_if_cancelled()
            tried.append(result := self._merge_one(candidate, task))
            candidate = result.commit or candidate
        included = [result.task for result in tried if result.commit]
        if not included or not (failure := self.gates.failure(candidate, included)):
            self.results += tried
            return candidate
        if len(tasks) > 1 and not self.gates.failure(tip):
            half = len(tasks) // 2
            return self.integrate(self.integrate(tip, tasks[:half]), tasks[half:])
        self.results += [self._blame(tip, task, failure) for task in tasks]
        return tip

    def _blame(self, tip: str, task: str, failure: str) -> MergeResult:
        if already := self.gates.failure(tip):
            base = self.job.run.setup.base
            remedy = f"Mend {base} and run `dagmux sync`, or add a task that mends it, and a slot for that."
            return MergeResult(
                task, "parked", detail=f"The base is already red, without this task. {remedy}\n{already}"
            )
        detail = "The integration branch is now merged into your worktree, and the result is red."
        run_task = self.job.run.tasks[task].run
        return MergeResult(task, "red", detail=failure if run_task else f"{detail} {failure}")

    def _merge_one(self, onto: str, id: str) -> MergeResult:
        job, git, commit = self.job, self.job.git, self.commits[id]
        task, progress = job.run.tasks[id], job.run.progress[id]
        has_work = bool(commit) and commit != progress.base
        combined = combine(job, onto, commit) if has_work else MergedCommits(f"{onto}^{{tree}}", "git")
        if combined.conflicts:
            return MergeResult(id, "conflict", detail=self._conflict(id, combined), paths=combined.conflicts)
        if has_work and onto != progress.base and (twice := self._doubled(id, onto, combined.tree)):
            return MergeResult(id, "red", detail="\n".join(twice))
        unmarked: list[str] = []
        marks = mark_done(task, job.root, progress.summary, partial(git.read, combined.tree), unmarked.append)
        if not (has_work or marks):
            return MergeResult(id, "merged", detail=" ".join(unmarked))
        tree = with_files(git, combined.tree, marks) if marks else combined.tree
        subject = one_line(f"Merge {id}: {task.title}" if task.title else f"Merge {id}", 100)
        message = "\n\n".join(filter(None, (subject, plain(progress.summary)[:8000], f"Dagmux-Task: {id}")))
        parents = (onto, commit) if has_work else (onto,)
        merged = commit_tree(git, tree, message, *parents)
        return MergeResult(id, "merged", merged, combined.resolver, " ".join(unmarked), combined.contested)

    def _doubled(self, id: str, onto: str, tree: str) -> list[str]:
        """Names that both sides added at different places, which git merges without a word."""
        git, progress = self.job.git, self.job.run.progress[id]
        paths = {change.path for change in progress.changes if change.status == "M" and parses(change.path)}
        theirs = differences(git, progress.base or onto, onto) if paths else []
        found = []
        for path in (one.path for one in theirs if one.path in paths):
            from dagmux.merge.doubles import doubled

            versions = [git.read(revision, path) or b"" for revision in (tree, onto, self.commits[id])]
            found += [
                f"{path} defines `{name}` twice once merged. Keep one." for name in doubled(path, *versions)
            ]
        return found

    def _conflict(self, id: str, combined: MergedCommits) -> str:
        """The conflict, with the intent of the tasks on its other side."""
        run, paths = self.job.run, set(combined.conflicts)
        since = run.progress[id].started or 0
        lines = [f"Your work conflicts with the integration branch in {listing(combined.conflicts, 30)}."]
        for other, progress in run.progress.items():
            rival = other != id and (other in self.commits or (progress.merge and progress.since >= since))
            if rival and not paths.isdisjoint(change.path for change in progress.changes):
                task = run.tasks[other]
                intent = one_line(f"{task.title} {task.prompt or task.run}", 1000)
                lines.append(
                    f"`{other}` changed the same: {intent} {one_line(progress.summary, 1000)}".strip()
                )
        remedy = (
            "The merge has been started in your worktree. Resolve the conflict so that both intents hold, "
            "leave the commit to dagmux, and report done."
        )
        if run.tasks[id].run:
            remedy = f"Retry it fresh, or run `git merge {run.integration}` in its worktree and carry on."
        return "\n".join(filter(None, [*lines[:6], combined.detail, remedy]))
