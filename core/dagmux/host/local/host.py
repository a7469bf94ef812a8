"""`Host` for the machine on which this process runs. `host/protocol.py` says what each call does."""

import shutil
import threading
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from dagmux.base import folders
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.git.hooks import accepted_message
from dagmux.host.local import (
    commands,
    commits,
    dropping,
    exchange,
    gates,
    leftovers,
    locking,
    preparation,
    processes,
    programs,
    records,
    recovery,
    removal,
    session_trees,
    shells,
    snapshots,
    spares,
)
from dagmux.host.local.reports import ReportStream
from dagmux.host.local.worktree import Site, WorkerTree, Worktree
from dagmux.host.model import (
    Brief,
    CaughtUp,
    Committed,
    GateFailure,
    Hooks,
    JobSpec,
    Launched,
    Liveness,
    Prepared,
    Program,
    Snapshot,
    Swept,
    Watched,
    WorkerSpec,
)
from dagmux.host.protocol import Listener
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Message
from dagmux.storage.mailbox import Arrivals

if TYPE_CHECKING:
    from dagmux.host.local.terminal.watcher import Watcher


class LocalHost:
    def __init__(self, site: Site, arrivals: Arrivals, listener: Listener) -> None:
        self.site = site
        self._listener = listener
        self._reports = ReportStream(site.paths, listener)
        self._watcher: Watcher | None = None
        self._lock = threading.Lock()
        self._cancelled: set[str] = set()
        self._cancellations: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()
        arrivals.listen(site.paths.mail, self._reports.arrived)

    def recover(self, jobs: tuple[str, ...], workers: tuple[WorkerSpec, ...]) -> None:
        recovery.recover(self.site, jobs, workers)

    def cancel(self, job: str) -> None:
        self._cancelled.add(job)
        self._cancellation(job).set()
        processes.end(self.site.paths, "DAGMUX_JOB", self.site.job_mark(job))

    def close(self, run: JobSpec, teardown_seconds: float | None) -> str:
        return removal.close_run(self._worktree(run), teardown_seconds)

    def prepare(self, worker: WorkerSpec) -> Prepared:
        return preparation.prepare(self._tree(worker))

    def set_up_again(self, worker: WorkerSpec, after_merge: bool) -> str:
        return preparation.set_up_again(self._tree(worker), after_merge=after_merge)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.site.repo.home).free

    def add_spare(self, run: JobSpec, wanted: int) -> None:
        spares.add(self._worktree(run), wanted)

    def prepare_gates(self, run: JobSpec, commit: str, set_up: bool) -> None:
        gates.prepare(self._worktree(run), commit, set_up=set_up)

    def run_gates(self, run: JobSpec, commit: str, new_set_up: bool) -> GateFailure | None:
        return gates.run(self._worktree(run), commit, new_set_up=new_set_up)

    def run_command(self, where: WorkerSpec | JobSpec, command: str) -> CheckResult:
        return commands.run_command(self._worktree(where), command)

    def read_file(self, where: WorkerSpec | JobSpec, name: str) -> bytes:
        return (self._worktree(where).path / name).read_bytes()

    def has_file(self, where: WorkerSpec | JobSpec, name: str) -> bool:
        return (self._worktree(where).path / name).exists()

    def put_input(self, worker: WorkerSpec, name: str, content: bytes) -> None:
        exchange.put_input(self._tree(worker), name, content)

    def messages(self, worker: WorkerSpec) -> tuple[Message, ...]:
        return exchange.messages(self._tree(worker))

    def launch(self, worker: WorkerSpec, program: Program) -> Launched:
        return programs.launch(self._tree(worker), program)

    def deliver(self, worker: WorkerSpec, message: Message, brief: Brief | None) -> None:
        exchange.deliver(self._tree(worker), message, brief)

    def hold_locks(self, worker: WorkerSpec, names: tuple[str, ...]) -> None:
        locking.hold(self._tree(worker), names)

    def last_output(self, worker: WorkerSpec) -> str:
        return programs.last_output(self._tree(worker), worker.pane)

    def open_shell(self, worker: WorkerSpec) -> None:
        shells.open_beside(self._tree(worker))

    def halt(self, worker: WorkerSpec) -> None:
        programs.halt(self._tree(worker))

    def await_commands(self, worker: WorkerSpec) -> None:
        tree = self._tree(worker)
        locking.hold_again(tree)
        locking.await_commands(tree)
        if not tree.path.exists():
            raise DagmuxError(f"Its worktree {tree.path} is gone.", "`retry` makes it again from its branch.")

    def read_result(self, worker: WorkerSpec, may_be_empty: bool) -> bytes:
        return exchange.read_result(self._tree(worker), may_be_empty=may_be_empty)

    def commit(
        self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...], hooks: Hooks = "always"
    ) -> Committed:
        return commits.commit(self._tree(worker), message, conflicted, hooks)

    def commit_as_one(self, worker: WorkerSpec, message: str) -> Committed:
        return commits.commit_as_one(self._tree(worker), message)

    def accepted_message(self, worker: WorkerSpec, message: str) -> str:
        tree = self._tree(worker)
        return accepted_message(tree.git, message) if tree.path.exists() else message

    def note_generated_files(self, worker: WorkerSpec) -> None:
        records.note_generated(self._tree(worker))

    def content(self, worker: WorkerSpec) -> str:
        return snapshots.content(self._tree(worker))

    def snapshot(self, worker: WorkerSpec, previous: Snapshot | None) -> Snapshot | None:
        return snapshots.take(self._tree(worker), previous)

    def catch_up(self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...]) -> CaughtUp:
        return commits.catch_up(self._tree(worker), message, conflicted)

    def rename_branch(self, worker: WorkerSpec, name: str) -> None:
        session_trees.rename_branch(self._tree(worker), name)

    def restore_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> None:
        commits.restore_files(self._tree(worker), paths)

    def drop_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> str:
        return dropping.drop_files(self._tree(worker), paths)

    def retire(self, worker: WorkerSpec, *, remove: bool, has_merged: bool, aborted: bool) -> str:
        return removal.retire(self._tree(worker), remove=remove, has_merged=has_merged, aborted=aborted)

    def remove(self, worker: WorkerSpec, force: bool) -> str:
        return removal.remove_retired(self._tree(worker), force=force)

    def worktree_bytes(self, where: WorkerSpec | JobSpec) -> int:
        return folders.size(self._worktree(where).path)

    def sweep(self) -> Swept:
        return leftovers.sweep(self.site.paths)

    def answer(self, worker: str, report: str, reply: bytes | None) -> None:
        self._reports.answer(worker, report, reply)

    def collect_reports(self, workers: tuple[str, ...]) -> None:
        for worker in workers:
            self._reports.collect(worker)

    def liveness(self, launches: dict[str, int]) -> dict[str, Liveness]:
        return {id: "gone" if self._is_gone(id, launch) else "running" for id, launch in launches.items()}

    def watch(self, config: Config, workers: tuple[Watched, ...]) -> None:
        if self._watcher is None:
            from dagmux.host.local.terminal.watcher import Watcher  # The engine starts sooner without it.

            self._watcher = Watcher(self.site, self._listener)
        self._watcher.look(config, workers)

    def _is_gone(self, worker: str, launch: int) -> bool:
        """A wrapper reports before it ends, so with an empty mailbox its silence means that it was lost."""
        paths = self.site.paths
        is_running = processes.is_running(paths, worker, launch)
        return not is_running and self._reports.is_empty(worker)

    def _tree(self, worker: WorkerSpec) -> WorkerTree:
        return WorkerTree(self.site, worker, self._cancellation(worker.job))

    def _worktree(self, spec: JobSpec) -> Worktree:
        if isinstance(spec, WorkerSpec):
            return self._tree(spec)
        return Worktree(self.site, spec, self._cancellation(spec.job))

    def _cancellation(self, job: str) -> threading.Event:
        with self._lock:
            event = self._cancellations.setdefault(job, threading.Event())
        if job in self._cancelled:
            event.set()
        return event
