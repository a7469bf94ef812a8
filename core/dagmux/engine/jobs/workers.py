"""The jobs that get a worker going: its worktree, its locks, its program and its messages."""

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.engine.briefs import gather
from dagmux.engine.job import RunJob, WorkerJob
from dagmux.engine.jobs import checks
from dagmux.git import refs
from dagmux.host.model import Program
from dagmux.run import jobs

CHANGES_THE_BRIEF = ("rework", "assignment", "plan")


def prepare(job: WorkerJob, _: jobs.Prepare) -> jobs.Prepared:
    progress, earlier = job.progress, None if job.worker.checker else job.progress.moved_from
    last_work = _last_work(job, earlier) if earlier else None
    has_lost_all = bool(earlier) and not last_work  # Its host was lost before the first snapshot.
    if (conflict := job.task.resolves) and not job.worker.checker and (has_lost_all or not progress.base):
        # The worker begins as if it had made the change itself, and had then been sent the conflict.
        job.host.prepare(replace(job.spec, tip=conflict.commit))
        return jobs.Prepared(base=conflict.start, caught_up=checks.start_merge(job, conflict.start))
    if progress.started_ahead and progress.base and not last_work:
        prepared = job.host.prepare(replace(job.spec, tip=progress.base))
        return jobs.Prepared(note=prepared.note, base=prepared.base, is_large=prepared.is_large)
    spec = replace(job.spec, moved_from=last_work)
    if session := job.run.head.session:
        known = job.git.resolve(f"refs/heads/{spec.branch}") or job.progress.commit
        is_behind = known and spec.base is None and job.git.contains(session.start, known)
        spec = replace(spec, start=session.start if is_behind else known or session.start)
    following = [other.work for other in job.run.jobs.values() if other.worker == job.worker.id][1:2]
    prepared = job.host.prepare(replace(spec, launches_next=following == [jobs.Launch(1)]))
    return jobs.Prepared(note=prepared.note, base=prepared.base, is_large=prepared.is_large)


def _last_work(job: WorkerJob, fenced: str) -> str | None:
    """A fenced worker's last snapshot. If its place has answered since, a rescue ref has taken its place."""
    snapshot, _, rescued = refs.of_worker(job.run.name, fenced, None)
    newest = job.git.out(
        "for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(objectname)", rescued
    )
    return job.git.resolve(snapshot) or newest or job.progress.commit


def add_spare(job: RunJob, _: jobs.Stock) -> jobs.Outcome:
    pending = sum(progress.state == "pending" for progress in job.run.progress.values())
    job.hosts.local.add_spare(job.run_spec, min(pending, job.run.head.slots))
    return jobs.Outcome()


def hold_locks(job: WorkerJob, work: jobs.HoldLocks) -> jobs.Outcome:
    job.host.hold_locks(job.spec, work.names)
    return jobs.Outcome()


def launch(job: WorkerJob, work: jobs.Launch) -> jobs.Launched:
    worker, task = job.worker, job.task
    # A task's model is for the task's own agent, and so neither for its checker nor for a fallback.
    is_own_agent = not worker.checker and worker.agent == (task.agent or job.run.config.agent)
    program = Program(
        work.launch,
        gather.brief(job),
        task.run,
        model=task.model if is_own_agent else None,
        prompt=task.prompt if job.run.is_session else None,
        undelivered=tuple(id for id, message in job.run.messages.items() if message.worker == worker.id),
    )
    launched = job.host.launch(job.spec, program)
    return jobs.Launched(pane=launched.pane, reports_start=launched.reports_start)


def deliver(job: WorkerJob, work: jobs.Deliver) -> jobs.Outcome:
    if message := job.run.messages.get(work.message):
        # A notice to a worker that is at work may say that its task was edited.
        is_news = message.kind == "notice" and job.progress.state in ("running", "plan_ready")
        brief = gather.brief(job) if is_news or message.kind in CHANGES_THE_BRIEF else None
        job.host.deliver(job.spec, message, brief)
    return jobs.Outcome()


def drop(job: WorkerJob, work: jobs.Drop) -> jobs.Outcome:
    ref = job.host.drop_files(job.spec, work.paths)
    note = f"Dropped {listing(work.paths)} from `{job.task.id}`, which is checked again."
    note += f" Its work as it was is saved under {ref}."
    if job.run.config.merge.history == "merge":
        note += (
            ' With `merge.history = "merge"` the worker\'s earlier commits land too, and they still hold it.'
        )
    return jobs.Outcome(note)


def open_shell(job: WorkerJob, _: jobs.OpenShell) -> jobs.Outcome:
    job.host.open_shell(job.spec)
    return jobs.Outcome(f"Opened a shell beside `{job.task.id}`.")


def halt(job: WorkerJob, _: jobs.Halt) -> jobs.Outcome:
    job.host.halt(job.spec)
    return jobs.Outcome()
