"""What a job is given: the run as it stood when the job began, git on the repository, and a host."""

import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dagmux.engine.hosts import RunHosts
from dagmux.errors import Invalid
from dagmux.git.base_history import BaseHistory
from dagmux.git.command import Git, Limit
from dagmux.git.locate import present_checkout
from dagmux.git.settings import with_identity
from dagmux.host.model import Cancelled, JobSpec, WorkerSpec
from dagmux.repo import Repo
from dagmux.run.requests import Envelope
from dagmux.run.state import Run, Worker
from dagmux.storage import environment
from dagmux.storage.mailbox import RequestFile


class RunJob:
    """A job of the run as a whole, such as a merge."""

    def __init__(self, repo: Repo, run: Run, hosts: RunHosts, id: str = "") -> None:
        self.repo = repo
        self.run = run
        self.hosts = hosts
        self.id = id
        self.paths = repo.run(run.name)
        self.cancelled = threading.Event()
        self.ended = threading.Event()

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @cached_property
    def root(self) -> Path:
        """The run's checkout, which may be a worktree that was removed since the run was loaded."""
        return present_checkout(Path(self.run.setup.root), self.repo.common)

    @cached_property
    def git(self) -> Git:
        """git on the repository itself, in no checkout."""
        limit = Limit(self.run.config.command_minutes, self.cancelled)
        return with_identity(self.repo.common, self._caller_env(), limit)

    def _caller_env(self) -> dict[str, str]:
        """Return the environment of the command that waits for this job, or else the run's.

        A push needs the SSH agent and the tokens of today's login, not of the one that started the run.
        The request stays in its mailbox until it is answered, so the secrets need no other place.
        """
        if (job := self.run.jobs.get(self.id)) and job.request:
            with suppress(Invalid):
                if packed := RequestFile(self.repo.operator, job.request).read(Envelope).env:
                    return environment.unpack(packed)
        return environment.load(self.paths.env)

    @property
    def base_history(self) -> BaseHistory:
        return BaseHistory(self.git, self.paths.folder)

    @property
    def run_spec(self) -> JobSpec:
        head = self.run.head
        return JobSpec(job=self.id, config=self.run.config, tip=head.tip or "", port=head.port)


class WorkerJob(RunJob):
    """A job of one worker. It reaches the worker's files and processes only through `host`."""

    def __init__(self, repo: Repo, run: Run, hosts: RunHosts, worker: str, id: str = "") -> None:
        super().__init__(repo, run, hosts, id)
        self.worker = run.workers[worker]
        self.host = hosts.at(self.worker.place)
        self.task = run.tasks[self.worker.task]
        self.progress = run.progress[self.worker.task]

    @cached_property
    def spec(self) -> WorkerSpec:
        return worker_spec(self.run, self.worker, self.id)


def worker_spec(run: Run, worker: Worker, job: str = "") -> WorkerSpec:
    task, progress = run.tasks[worker.task], run.progress[worker.task]
    # Only a task that follows another can share its worker, so the others need no search.
    served = run.progress.values() if task.follows else [progress]
    return WorkerSpec(
        job=job,
        config=run.config,
        tip=task.resolves.onto if task.resolves else run.head.tip or "",
        port=worker.port,
        id=worker.id,
        task=task.id,
        agent=worker.agent,
        interactive=worker.interactive,
        checker=worker.checker,
        pane=worker.pane,
        conversation=worker.conversation,
        locks=worker.locks,
        attempt=progress.attempt,
        round=progress.round,
        result_name="" if worker.checker else Path(task.result).name,
        has_checks=bool(task.verify),
        branch=None if worker.checker else progress.branch,
        base=progress.base,
        commit=progress.commit,
        subfolder=run.agents_folder,
        is_session=run.is_session,
        merged=tuple(p.commit for p in served if p.commit and p.worker == worker.id and p.state == "merged"),
    )


def idle_spec(job: RunJob, id: str, task: str, commit: str, port: int) -> WorkerSpec:
    """A worktree at `commit` that has no branch and no program. A host takes it for a worker's."""
    return WorkerSpec(
        job=job.id,
        config=job.run.config,
        tip=commit,
        port=port,
        id=id,
        task=task,
        agent=None,
        interactive=False,
        checker=False,
        pane=None,
        conversation=None,
        locks=(),
        attempt=1,
        round=1,
        result_name="",
        has_checks=False,
        branch=None,
        base=commit,
        commit=None,
        merged=(),
    )
