"""Carrying out a run's jobs, each on a thread of its own and one at a time in each lane."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import msgspec

from dagmux.engine.hosts import Hosts
from dagmux.engine.integrate import batch, branch, landing, session_landing, sync
from dagmux.engine.job import RunJob, WorkerJob, worker_spec
from dagmux.engine.jobs import checks, cleanup, early_worktrees, memory, sessions, stacks, trials, workers
from dagmux.engine.monitors import disk
from dagmux.engine.results import files
from dagmux.errors import DagmuxError, remedy
from dagmux.host.model import Cancelled, NoAnswer
from dagmux.repo import Repo
from dagmux.run import jobs, places
from dagmux.run.lanes import Lane
from dagmux.run.query import placement
from dagmux.run.state import Run
from dagmux.storage.database import encode

ABORT_SECONDS = 10
"""A job that an abort waits for is called off after this long, since a hook or a gate in it may hang."""

MAX_CUTS = 10
"""A host that answers and then hangs up is never silent for long, so that has a cap of its own."""
COMMAND_PATIENCE_MINUTES = 0.5
"""A job that a command waits for gives up on an unreachable gates' host after this long."""
HEAD_START_SECONDS = 0.1
"""Clearing up after a merged task waits this long, so that the next task's start has the processor."""

WORKER_JOBS: dict[type[jobs.Work], Callable[[WorkerJob, Any], jobs.Outcome]] = {
    jobs.Prepare: workers.prepare,
    jobs.HoldLocks: workers.hold_locks,
    jobs.Launch: workers.launch,
    jobs.Deliver: workers.deliver,
    jobs.Drop: workers.drop,
    jobs.Halt: workers.halt,
    jobs.OpenShell: workers.open_shell,
    jobs.Check: checks.check,
    jobs.CatchUp: checks.catch_up,
    jobs.Restack: stacks.restack,
    jobs.Retire: cleanup.retire,
}
RUN_JOBS: dict[type[jobs.Work], Callable[[RunJob, Any], jobs.Outcome]] = {
    jobs.PrepareEarly: early_worktrees.prepare,
    jobs.RemoveEarly: early_worktrees.remove,
    jobs.CheckDisk: disk.check,
    jobs.BuildStack: stacks.build,
    jobs.Stock: workers.add_spare,
    jobs.PrepareTrial: trials.prepare,
    jobs.RemoveTrials: trials.remove,
    jobs.Clean: cleanup.clean,
    jobs.Tidy: cleanup.tidy,
    jobs.Open: branch.open_branch,
    jobs.Publish: branch.publish,
    jobs.Merge: batch.merge,
    jobs.Premerge: batch.premerge,
    jobs.RunWithoutTask: batch.run_without_task,
    jobs.Sync: sync.sync,
    jobs.Revert: landing.revert,
    jobs.Land: landing.land,
    jobs.FindTarget: session_landing.find_target,
    jobs.LandSession: session_landing.land,
    jobs.RenameBranch: sessions.rename_branch,
    jobs.OpenPlan: sessions.open_plan,
    jobs.ReadLines: files.read_lines,
    jobs.Remember: memory.remember,
}


class Runner:
    """Used by the engine's loop alone. `ended` is called on the job's thread."""

    def __init__(
        self, repo: Repo, hosts: Hosts, ended: Callable[[str, jobs.Job, jobs.Outcome], None]
    ) -> None:
        self._repo = repo
        self._hosts = hosts
        self._ended = ended
        self._running: dict[str, dict[Lane, RunJob]] = {}
        self._hurried: WeakSet[RunJob] = WeakSet()
        self._recoveries: dict[str, threading.Thread] = {}

    def recover(self, run: Run) -> None:
        """Clear away what an earlier engine's jobs left. The run's jobs wait for that; nothing else does."""
        job = RunJob(self._repo, run, self._hosts[run.name])
        self._recoveries[run.name] = _in_thread(_recover, job)

    def start_and_cancel(self, run: Run) -> None:
        """Start the first job of each free lane, and call off those that the run no longer holds."""
        running = self._running.setdefault(run.name, {})
        for given in running.values():
            if given.id not in run.jobs and not given.cancelled.is_set():
                given.cancelled.set()
                _in_thread(_cancel, given)
        if run.is_set_aside:
            return
        taken = set(running)
        for job in run.jobs.values():
            if (lane := job.in_lane) not in taken and not any(id in run.jobs for id in job.after):
                running[lane] = self._equip(run, job)
                _in_thread(self._carry_out, running[lane], job)
            taken.add(lane)
        if run.head.aborted:
            self._hurry(run)

    def _hurry(self, run: Run) -> None:
        """Give each running job that stands before the abort's own its last seconds."""
        awaited = {id for job in run.jobs.values() if isinstance(job.work, jobs.Tidy) for id in job.after}
        for given in self._running[run.name].values():
            if given.id in awaited and given not in self._hurried:
                self._hurried.add(given)
                _in_thread(self._cancel_later, given)

    def _cancel_later(self, given: RunJob) -> None:
        if not given.ended.wait(ABORT_SECONDS):
            given.cancelled.set()
            _cancel(given)

    def free(self, run: str, job: jobs.Job) -> None:
        del self._running[run][job.in_lane]

    def _equip(self, run: Run, job: jobs.Job) -> RunJob:
        if type(job.work) in WORKER_JOBS and job.worker and job.worker in run.workers:
            return WorkerJob(self._repo, run, self._hosts[run.name], job.worker, job.id)
        return RunJob(self._repo, run, self._hosts[run.name], job.id)

    def _carry_out(self, given: RunJob, job: jobs.Job) -> None:
        try:
            if recovery := self._recoveries.get(given.run.name):
                recovery.join()
                given.raise_if_cancelled()
            if _gives_way(given.run, job):
                given.cancelled.wait(HEAD_START_SECONDS)
            outcome = _until_answered(given, job.work)
        except Cancelled:
            # The outcome counts only after an abort: any other job that is called off has left the run.
            outcome = jobs.Failed(f"The run was aborted, and this did not end within {ABORT_SECONDS} s.")
        except DagmuxError as error:
            outcome = jobs.Failed(error.message, error.exit_code, error.hint)
        except OSError as error:
            outcome = jobs.Failed(str(error), hint=remedy(error))
        except Exception as error:
            logging.exception("%s failed", job)
            outcome = jobs.Failed(f"dagmux has a fault: {error!r}.", hint=f"See {self._repo.engine_log}.")
        given.ended.set()
        # File names need not be UTF-8, and what enters the run must be storable.
        self._ended(given.run.name, job, msgspec.json.decode(encode(outcome), type=type(outcome)))


def _gives_way(run: Run, job: jobs.Job) -> bool:
    """Whether nobody waits for this job, while a task is about to start."""
    if job.request or not isinstance(job.work, jobs.Retire | jobs.Remember):
        return False
    others = run.jobs.values()
    return any(isinstance(one.work, jobs.Prepare) for one in others) and all(
        job.id not in one.after for one in others
    )


def _until_answered(job: RunJob, work: jobs.AnyWork) -> jobs.Outcome:
    """Repeat a job whose place gives no answer. The run shows that meanwhile, and `lost_minutes` caps it.

    A worker's job goes on until the operator, or `on_lost`, moves its task. One of the gates' fails.
    """
    silent_since, cuts = None, 0
    while True:
        try:
            if isinstance(job, WorkerJob):
                return WORKER_JOBS[type(work)](job, work)
            return RUN_JOBS[type(work)](job, work)
        except NoAnswer as failure:
            if isinstance(work, jobs.Halt | jobs.Retire):
                return jobs.Postponed()
            if isinstance(work, jobs.OpenShell):
                raise DagmuxError(f"No shell was opened, since its host does not answer: {failure}") from None
            cuts += failure.cut_a_call
            if cuts == MAX_CUTS:
                raise DagmuxError(
                    f"The link to its host broke {cuts} times during this step: {failure}"
                ) from None
            if silent_since is None or failure.cut_a_call:  # A place that took the call had answered.
                silent_since = time.monotonic()
            minutes = _patience_minutes(job, failure)
            if not isinstance(job, WorkerJob) and time.monotonic() - silent_since > minutes * 60:
                host = job.run.config.gates_host
                raise DagmuxError(
                    f"The gates' host {host} has not answered for {minutes:g} min: {failure}",
                    "To run the gates here, remove `gates_host` and run `dagmux resume`.",
                ) from None
        job.cancelled.wait(1)
        job.raise_if_cancelled()


def _patience_minutes(job: RunJob, failure: NoAnswer) -> float:
    """How long a job of the run waits for the gates' place. A cluster's queue is worth the whole wait."""
    minutes = placement.settings(job.run, job.run.config.gates_host).lost_minutes
    queued = job.run.jobs.get(job.id)
    if queued and queued.request and isinstance(failure.why, places.Unreachable):
        return min(minutes, COMMAND_PATIENCE_MINUTES)
    return minutes


def _recover(job: RunJob) -> None:
    run = job.run
    try:
        for place in placement.places_in_use(run):
            here = tuple(worker_spec(run, worker) for worker in run.workers.values() if worker.place == place)
            job.hosts.at(place).recover(tuple(run.jobs), here)
    except (DagmuxError, OSError) as error:
        logging.warning("What an earlier engine left of `%s` could not be cleared: %s", run.name, error)


def _cancel(job: RunJob) -> None:
    for host in {job.host} if isinstance(job, WorkerJob) else {job.hosts.local, job.hosts.gates}:
        with suppress(DagmuxError):
            host.cancel(job.id)


def _in_thread(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
