"""Merging a batch of approved tasks: gate them together, and bisect where that fails."""

from collections.abc import Sequence
from functools import partial

from dagmux.engine.integrate import branch, task_commit
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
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
            tried.append(result := task_commit.build(self.job, candidate, task, self.commits))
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
