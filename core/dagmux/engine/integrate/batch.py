"""The merge queue's jobs: merging a batch of approved tasks, and merging one aside before its review."""

from collections.abc import Iterable
from functools import partial

from dagmux.base.text import listing
from dagmux.engine.integrate import blame, branch, task_base, task_commit
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.run import jobs
from dagmux.run.query import ahead, gating


def merge(job: RunJob, work: jobs.Merge) -> jobs.Built:
    premerges = (gating.premerge_of(job.run, id) for id in work.commits)
    gates = Gates(job, [premerge.tree for premerge in premerges if premerge and premerge.tree])
    old = branch.tip(job)
    new, results = _integrate(job, old, work.commits, gates)
    return jobs.Built("", old, new, results, tuple(gates.runs), _undelivered(job, new))


def premerge(job: RunJob, work: jobs.Premerge) -> jobs.Premerged:
    """Do all that `merge` would do for this task alone. Nothing is published."""
    gates = Gates(job)
    lower = ahead.beneath(job.run, work.task)
    onto = gating.premerge_onto(job.run, work.task) if lower else branch.tip(job)
    _, (result,) = _integrate(job, onto, {work.task: work.commit}, gates, lower)
    tree = gates.tree(result.commit) if result.commit and job.run.config.gates else None
    return jobs.Premerged("", result, tree, tuple(gates.runs))


def run_without_task(job: RunJob, work: jobs.RunWithoutTask) -> jobs.RanWithoutTask:
    host = job.hosts.gates
    host.prepare_gates(job.run_spec, work.base, set_up=True)
    return jobs.RanWithoutTask("", host.run_command(job.run_spec, work.command))


def _integrate(
    job: RunJob, tip: str, commits: dict[str, str], gates: Gates, in_tip: Iterable[str] = ()
) -> blame.Integrated:
    """`in_tip` names the unmerged tasks whose work `tip` holds."""
    holds = {tip: frozenset(in_tip)}

    def build(onto: str, task: str) -> jobs.MergeResult:
        job.raise_if_cancelled()
        if not holds[onto].issuperset(ahead.beneath(job.run, task)):
            return jobs.MergeResult(task, "waits")
        result = task_commit.build(job, onto, task, commits)
        if result.status == "merged":
            holds[result.commit or onto] = holds[onto] | {task}
        return result

    new, results = blame.integrate(tip, list(commits), build, gates)
    return blame.Integrated(new, tuple(_unless_run_is_behind(job, result, tip) for result in results))


def _unless_run_is_behind(job: RunJob, result: jobs.MergeResult, tip: str) -> jobs.MergeResult:
    """A task that builds on newer commits of the base is not at fault for failing without them."""
    if result.status not in ("conflict", "red") or not task_base.newer_commits(job, result.task, tip):
        return result
    base = job.run.setup.base
    trouble = f"conflicts in {listing(result.paths)}" if result.status == "conflict" else "fails the gates"
    detail = (
        f"Its worker took in commits of {base} that the run lacks, and without them it {trouble}. "
        f"Run `dagmux sync`, once your {base} has them, and it is tried again."
    )
    return jobs.MergeResult(result.task, "parked", detail=detail)


def _undelivered(job: RunJob, commit: str) -> tuple[str, ...]:
    """What the contracts require of the whole run and no task has supplied, for Gate 2."""
    if not job.run.setup.contracts:
        return ()
    from dagmux.contracts.enforce import undelivered

    tracked = job.git.fields("ls-tree", "-rz", "--name-only", commit)
    return tuple(undelivered(job.run.setup.contracts, partial(job.git.read, commit), tracked))
