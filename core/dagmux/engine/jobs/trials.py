"""The worktrees of `dagmux try`.

A host takes a trial for a worker that has no branch and no program. So it is set up as a task's worktree
is, and what the operator changes in it is saved before it goes.
"""

from dagmux.base import atomic
from dagmux.engine.job import RunJob, idle_spec
from dagmux.errors import DagmuxError
from dagmux.host.model import WorkerSpec
from dagmux.run import jobs


def prepare(job: RunJob, work: jobs.PrepareTrial) -> jobs.Outcome:
    atomic.write(str(job.paths.trial_commit(work.id)), work.commit.encode())
    job.hosts.local.prepare(_spec(job, work.id, work.commit))
    return jobs.Outcome()


def remove(job: RunJob, _: jobs.RemoveTrials) -> jobs.TrialsRemoved:
    """Remove each trial whose `dagmux try` no longer holds its lock."""
    notes, removed = [], []
    for id in job.run.head.trials:
        lock, record = job.paths.trial_lock(id), job.paths.trial_commit(id)
        if atomic.is_held(str(lock)):
            continue
        try:
            if record.exists():
                spec = _spec(job, id, record.read_text())
                notes.append(job.hosts.local.retire(spec, remove=True, has_merged=False, aborted=False))
        except (DagmuxError, OSError) as error:
            notes.append(f"Kept the worktree {id}: {error}")
        else:
            removed.append(id)
            lock.unlink(missing_ok=True)
            record.unlink(missing_ok=True)
    return jobs.TrialsRemoved(" ".join(filter(None, notes)), tuple(removed))


def _spec(job: RunJob, id: str, commit: str) -> WorkerSpec:
    return idle_spec(job, id, "try", commit, job.run.head.trials[id])
