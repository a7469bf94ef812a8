"""The merge queue's jobs: merging a batch of approved tasks, and merging one aside before its review."""

from functools import partial

from dagmux.engine.integrate import blame, branch, task_commit
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.run import jobs
from dagmux.run.query import gating


def merge(job: RunJob, work: jobs.Merge) -> jobs.Built:
    premerges = (gating.premerge_of(job.run, id) for id in work.commits)
    gates = Gates(job, [premerge.tree for premerge in premerges if premerge and premerge.tree])
    old = branch.tip(job)
    new, results = _integrate(job, old, work.commits, gates)
    return jobs.Built("", old, new, results, tuple(gates.runs), _undelivered(job, new))


def premerge(job: RunJob, work: jobs.Premerge) -> jobs.Premerged:
    """Do all that `merge` would do for this task alone. Nothing is published."""
    gates = Gates(job)
    _, (result,) = _integrate(job, branch.tip(job), {work.task: work.commit}, gates)
    tree = gates.tree(result.commit) if result.commit and job.run.config.gates else None
    return jobs.Premerged("", result, tree, tuple(gates.runs))


def run_without_task(job: RunJob, work: jobs.RunWithoutTask) -> jobs.RanWithoutTask:
    host = job.hosts.gates
    host.prepare_gates(job.run_spec, work.base, set_up=True)
    return jobs.RanWithoutTask("", host.run_command(job.run_spec, work.command))


def _integrate(job: RunJob, tip: str, commits: dict[str, str], gates: Gates) -> blame.Integrated:
    def build(onto: str, task: str) -> jobs.MergeResult:
        job.raise_if_cancelled()
        return task_commit.build(job, onto, task, commits)

    return blame.integrate(tip, list(commits), build, gates)


def _undelivered(job: RunJob, commit: str) -> tuple[str, ...]:
    """What the contracts require of the whole run and no task has supplied, for Gate 2."""
    if not job.run.setup.contracts:
        return ()
    from dagmux.contracts.enforce import undelivered

    tracked = job.git.fields("ls-tree", "-rz", "--name-only", commit)
    return tuple(undelivered(job.run.setup.contracts, partial(job.git.read, commit), tracked))
