"""What a step needs to know of a worker's files or screen. Each lookup blocks, so it runs off the loop."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dagmux.base.text import plain
from dagmux.engine.hosts import RunHosts
from dagmux.engine.integrate import messages, task_base
from dagmux.engine.job import WorkerJob
from dagmux.engine.jobs import diff_checks
from dagmux.errors import DagmuxError, Refused
from dagmux.git.trees import differences
from dagmux.host.model import NoAnswer
from dagmux.repo import Repo
from dagmux.run import jobs, reports, requests
from dagmux.run.events import Facts
from dagmux.run.evidence import CheckResult
from dagmux.run.query import commit_messages
from dagmux.run.state import Decision, Run

Lookup = Callable[[], Facts]


def for_approval(
    repo: Repo, run: Run, hosts: RunHosts, decision: Decision, message: str = ""
) -> Lookup | None:
    if decision.kind == "split":
        proposal = run.proposals[decision.id]
        if proposal.worker in run.workers and run.workers[proposal.worker].task == proposal.parent:
            return partial(_changed_files, _job(repo, run, hosts, proposal.worker))
    if decision.kind == "review" and (message or not run.tasks[decision.id].result):
        worker = run.progress[decision.id].worker
        if worker and worker in run.workers:
            return partial(_before_approval, _job(repo, run, hosts, worker), message)
    return None


def for_session(repo: Repo, run: Run, hosts: RunHosts, request: requests.AnyRequest) -> Lookup | None:
    """After a reboot, a request can come before the engine has noticed that the session's agent is gone."""
    worker = run.current_worker(run.name) if run.is_session else None
    if not (worker and worker.alive and isinstance(request, requests.Resume | requests.Send | requests.Land)):
        return None
    is_starting = any(isinstance(job.work, jobs.Launch) for job in run.jobs.values())
    return None if is_starting else partial(_lost_launch, _job(repo, run, hosts, worker.id))


def for_report(
    repo: Repo, run: Run, hosts: RunHosts, worker: str, report: reports.AnyReport
) -> Lookup | None:
    if worker not in run.workers:
        return None
    if isinstance(report, reports.Split):
        return partial(_changed_files, _job(repo, run, hosts, worker))
    is_maker = not (run.workers[worker].checker or run.tasks[run.workers[worker].task].result)
    if isinstance(report, reports.Check) and is_maker:
        return partial(_diff_findings, _job(repo, run, hosts, worker))
    # A command that succeeds has no last words to read, and a program that was lost has left none.
    if isinstance(report, reports.Exited) and (
        report.code or (report.code == 0 and run.workers[worker].agent)
    ):
        return partial(_last_output, _job(repo, run, hosts, worker))
    return None


def _job(repo: Repo, run: Run, hosts: RunHosts, worker: str) -> WorkerJob:
    return WorkerJob(repo, run, hosts, worker, f"lookup-{worker}")


def _changed_files(job: WorkerJob) -> Facts:
    with suppress(DagmuxError, NoAnswer):
        found = differences(job.git, job.progress.base or "", job.host.content(job.spec))
        return Facts(changed=tuple(plain(one.path) for one in found))
    return Facts()


def _diff_findings(job: WorkerJob) -> Facts:
    try:
        base = (
            task_base.find(job, f"refs/heads/{job.progress.branch}")
            if _has_commits(job)
            else job.progress.base
        )
        found = diff_checks.examine(job, base or job.spec.tip, job.host.content(job.spec))
    except (DagmuxError, NoAnswer) as error:
        return Facts(findings=(CheckResult("commit", False, plain(str(error))),))
    return Facts(findings=found.checks, flags=found.flags)


def _has_commits(job: WorkerJob) -> bool:
    """Whether the worker's branch has moved, and is not in the middle of a merge that dagmux began."""
    head = job.git.resolve(f"refs/heads/{job.progress.branch}")
    return head not in (None, job.progress.base) and not job.progress.earlier_base


def _before_approval(job: WorkerJob, message: str) -> Facts:
    """A new commit message goes before the hook, whose refusal is the reply to the approval."""
    if message := commit_messages.cleaned(message):
        try:
            message = job.host.accepted_message(job.spec, messages.completed(job, job.task.id, message))
        except NoAnswer as failure:
            cause = f"The new message cannot go before the hooks on {job.worker.host}: {failure}"
            raise Refused(cause, "Approve with the message as it is, or wait for the host.") from None
    return Facts(moved=not job.task.result and _has_moved(job), commit_message=message)


def _has_moved(job: WorkerJob) -> bool:
    """A worktree that is gone has not moved: the commit that was shown is still there to merge."""
    if job.worker.ended_by or job.worker.place in job.run.head.absent:
        return False
    with suppress(DagmuxError, NoAnswer):
        return job.host.content(job.spec) != job.progress.checked
    return False


def _lost_launch(job: WorkerJob) -> Facts:
    worker = job.worker
    is_gone = job.host.liveness({worker.id: worker.launch}).get(worker.id) == "gone"
    return Facts(lost_launch=worker.launch if is_gone else None)


def _last_output(job: WorkerJob) -> Facts:
    with suppress(DagmuxError, NoAnswer):
        return Facts(output=job.host.last_output(job.spec))
    return Facts()
