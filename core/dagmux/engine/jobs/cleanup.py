"""Removing what dagmux made, once a worker or a run has no more use for it."""

from dagmux.base.text import size_text
from dagmux.engine.job import RunJob, WorkerJob, worker_spec
from dagmux.engine.jobs import branches
from dagmux.errors import DagmuxError, Refused
from dagmux.git import stale
from dagmux.run import jobs
from dagmux.run.state import FINISHED
from dagmux.storage import mailbox


def retire(job: WorkerJob, work: jobs.Retire) -> jobs.Outcome:
    has_merged, aborted = job.progress.state == "merged", job.run.head.aborted
    return jobs.Outcome(job.host.retire(job.spec, remove=work.remove, has_merged=has_merged, aborted=aborted))


def clean(job: RunJob, work: jobs.Clean) -> jobs.Cleaned:
    run, lines, removed = job.run, [], []
    stale.remove(stale.ref_locks(job.repo.common, run.name))
    earlier = [host.sweep() for host in job.hosts.each()]
    freed = sum(swept.freed + swept.left for swept in earlier)
    for worker in run.workers.values():
        try:
            if not worker.retired:
                raise Refused(f"its task is {run.progress[worker.task].state}")
            size = job.hosts.workers.worktree_bytes(worker_spec(run, worker))
            note = job.hosts.workers.remove(worker_spec(run, worker), work.force)
        except (DagmuxError, OSError) as error:
            lines.append(f"Kept the worktree of {worker.task}: {error}")
        else:
            removed.append(worker.id)
            freed += size
            lines.append(f"Removed the worktree of {worker.task}. {note}".strip())
    lines += branches.delete_finished(job, run.workers.keys() - removed, force=work.force)
    if run.state in FINISHED:
        freed += job.hosts.gates.worktree_bytes(job.run_spec)
        lines += filter(None, [tidy(job, work).note])
        freed -= job.hosts.gates.worktree_bytes(job.run_spec)
        _forget_environment(job)
    for swept in (host.sweep() for host in job.hosts.each()):
        freed -= swept.left
        lines += [problem for problem in swept.problems if not any(problem in line for line in lines)]
    if freed > 0:
        lines.append(f"Freed {size_text(freed)}.")
    return jobs.Cleaned("\n".join(lines) or "There is nothing to clean.", tuple(removed))


def tidy(job: RunJob, _: jobs.Work) -> jobs.Outcome:
    head = job.run.head
    try:
        problems = [host.close(job.run_spec) for host in job.hosts.each()]
    finally:
        if head.aborted or head.landed == head.tip:
            _forget_environment(job)
    return jobs.Outcome(" ".join(filter(None, problems)))


def _forget_environment(job: RunJob) -> None:
    env = job.paths.env
    for path in (env, *env.parent.glob(f".{env.name}.*"), *mailbox.abandoned(job.repo.operator)):
        path.unlink(missing_ok=True)
