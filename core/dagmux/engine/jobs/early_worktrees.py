"""Making and removing the worktrees of tasks that have yet to start."""

from msgspec.structs import replace

from dagmux.base.text import gist
from dagmux.engine.job import RunJob, idle_spec
from dagmux.errors import DagmuxError
from dagmux.host.model import WorkerSpec
from dagmux.run import jobs


def prepare(job: RunJob, work: jobs.PrepareEarly) -> jobs.Outcome:
    try:
        job.hosts.local.prepare(_spec(job, work))
    except DagmuxError as error:
        cause = gist(error.message)
        raise DagmuxError(f"`{work.task}` was not set up early, so it is when it starts: {cause}") from None
    return jobs.Outcome()


def remove(job: RunJob, work: jobs.RemoveEarly) -> jobs.Outcome:
    spec = _spec(job, work)
    return jobs.Outcome(job.hosts.local.retire(spec, remove=True, has_merged=False, aborted=False))


def _spec(job: RunJob, work: jobs.PrepareEarly | jobs.RemoveEarly) -> WorkerSpec:
    return replace(idle_spec(job, work.worker, work.task, job.run_spec.tip, work.port), is_early=True)
