"""`Host` for a place on another machine. `host/protocol.py` says what each call does."""

# The type of each result is read from the protocol, and msgspec checks the value against it.
# mypy: warn-return-any=False

import tarfile
from contextlib import suppress
from typing import Any

from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.git import refs
from dagmux.host.model import (
    Brief,
    CaughtUp,
    Committed,
    GateFailure,
    Hooks,
    JobSpec,
    Launched,
    Liveness,
    NoAnswer,
    Prepared,
    Program,
    Snapshot,
    Swept,
    Watched,
    WorkerSpec,
)
from dagmux.host.protocol import Listener
from dagmux.host.remote import remains, wire
from dagmux.host.remote.caller import Caller
from dagmux.host.remote.link import Link
from dagmux.repo import Repo
from dagmux.run import places
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Message, Setup


class RemoteHost:
    """Each call raises `NoAnswer` where the place cannot be used now."""

    def __init__(self, repo: Repo, setup: Setup, place: str, listener: Listener) -> None:
        self._caller = Caller(repo, setup, place, listener)
        self.connection = self._caller.connection
        self.locks = self._caller.locks
        self._is_granted = places.is_granted(place)
        self._is_given_back = False

    def recover(self, jobs: tuple[str, ...], workers: tuple[WorkerSpec, ...]) -> None:
        """The next link takes this along, so that no job waits for a host that does not answer."""
        self._caller.interrupted.update(jobs)

    def cancel(self, job: str) -> None:
        if link := self.connection.current:
            with suppress(NoAnswer):
                self._caller.call(link, "cancel", {"job": job})

    def close(self, run: JobSpec, teardown_seconds: float | None) -> str:
        link = self.connection.link_to_remains()
        arguments = {"run": run, "teardown_seconds": teardown_seconds}
        return self._caller.call(link, "close", arguments, with_files=False) if link else ""

    def give_back(self, *, everything: bool) -> None:
        """Remove the run's folder unless it holds a worktree, hang up, and end the place's job or pod.

        With `everything`, the host keeps nothing of the repository either.
        """
        everything = everything or self._is_granted
        if self._is_granted and self.connection.release_if_unopened():
            return
        link = self.connection.link_to_remains()
        self._is_given_back = True
        try:
            is_empty = self._caller.call(link, "discard", {"everything": everything}) if link else True
            if is_empty and everything:
                self.connection.release()
        except NoAnswer:
            self._is_given_back = False  # The monitor has to find out when the place answers again.
            raise
        self.connection.close()
        self.locks.update([])

    def prepare(self, worker: WorkerSpec) -> Prepared:
        return self._caller.call(self._link(request=True), "prepare", {"worker": worker})

    def set_up_again(self, worker: WorkerSpec, after_merge: bool) -> str:
        return self._call("set_up_again", worker=worker, after_merge=after_merge)

    def free_bytes(self) -> int:
        return self._call("free_bytes")

    def add_spare(self, run: JobSpec, wanted: int) -> None:
        self._call("add_spare", run=run, wanted=wanted)

    def prepare_gates(self, run: JobSpec, commit: str, set_up: bool) -> None:
        self._call("prepare_gates", run=run, commit=commit, set_up=set_up)

    def run_gates(self, run: JobSpec, commit: str, new_set_up: bool) -> GateFailure | None:
        return self._call("run_gates", run=run, commit=commit, new_set_up=new_set_up)

    def run_command(self, where: WorkerSpec | JobSpec, command: str) -> CheckResult:
        return self._call("run_command", where=where, command=command)

    def read_file(self, where: WorkerSpec | JobSpec, name: str) -> bytes:
        return self._call("read_file", where=where, name=name)

    def has_file(self, where: WorkerSpec | JobSpec, name: str) -> bool:
        return self._call("has_file", where=where, name=name)

    def put_input(self, worker: WorkerSpec, name: str, content: bytes) -> None:
        self._call("put_input", worker=worker, name=name, content=content)

    def messages(self, worker: WorkerSpec) -> tuple[Message, ...]:
        return self._call("messages", worker=worker)

    def launch(self, worker: WorkerSpec, program: Program) -> Launched:
        return self._call("launch", worker=worker, program=program)

    def deliver(self, worker: WorkerSpec, message: Message, brief: Brief | None) -> None:
        self._call("deliver", worker=worker, message=message, brief=brief)

    def hold_locks(self, worker: WorkerSpec, names: tuple[str, ...]) -> None:
        self._call("hold_locks", worker=worker, names=names)

    def last_output(self, worker: WorkerSpec) -> str:
        return self._call("last_output", worker=worker)

    def open_shell(self, worker: WorkerSpec) -> None:
        self._call("open_shell", worker=worker)

    def halt(self, worker: WorkerSpec) -> None:
        self._call("halt", worker=worker)

    def await_commands(self, worker: WorkerSpec) -> None:
        self._call("await_commands", worker=worker)

    def read_result(self, worker: WorkerSpec, may_be_empty: bool) -> bytes:
        return self._call("read_result", worker=worker, may_be_empty=may_be_empty)

    def commit(
        self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...], hooks: Hooks = "always"
    ) -> Committed:
        return self._call("commit", worker=worker, message=message, conflicted=conflicted, hooks=hooks)

    def commit_as_one(self, worker: WorkerSpec, message: str) -> Committed:
        return self._call("commit_as_one", worker=worker, message=message)

    def accepted_message(self, worker: WorkerSpec, message: str) -> str:
        return self._call("accepted_message", worker=worker, message=message)

    def note_generated_files(self, worker: WorkerSpec) -> None:
        self._call("note_generated_files", worker=worker)

    def content(self, worker: WorkerSpec) -> str:
        return self._call("content", worker=worker)

    def snapshot(self, worker: WorkerSpec, previous: Snapshot | None) -> Snapshot | None:
        return self._call("snapshot", worker=worker, previous=previous)

    def catch_up(self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...]) -> CaughtUp:
        return self._call("catch_up", worker=worker, message=message, conflicted=conflicted)

    def rename_branch(self, worker: WorkerSpec, name: str) -> None:
        self._call("rename_branch", worker=worker, name=name)

    def restore_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> None:
        self._call("restore_files", worker=worker, paths=paths)

    def drop_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> str:
        return self._call("drop_files", worker=worker, paths=paths)

    def retire(self, worker: WorkerSpec, *, remove: bool, has_merged: bool, aborted: bool) -> str:
        return self._end("retire", worker, remove=remove, has_merged=has_merged, aborted=aborted)

    def remove(self, worker: WorkerSpec, force: bool) -> str:
        return self._end("remove", worker, force=force)

    def worktree_bytes(self, where: WorkerSpec | JobSpec) -> int:
        return self._call("worktree_bytes", where=where)

    def sweep(self) -> Swept:
        return self._call("sweep")

    def answer(self, worker: str, report: str, reply: bytes | None) -> None:
        """An answer that is lost with its link does no harm: the next link brings the report again."""
        if link := self.connection.current:
            arguments = self._caller.encoded({"worker": worker, "report": report, "reply": reply})
            link.send(wire.Call(0, "answer", arguments))

    def collect_reports(self, workers: tuple[str, ...]) -> None:
        self._call("collect_reports", workers=workers)

    def liveness(self, launches: dict[str, int]) -> dict[str, Liveness]:
        try:
            return self._call("liveness", launches=launches)
        except NoAnswer:
            return dict.fromkeys(launches, "unreachable")

    def watch(self, config: Config, workers: tuple[Watched, ...]) -> None:
        self._call("watch", config=config, workers=workers)

    def _call(self, method: str, /, **arguments: object) -> Any:
        specs = [value for value in arguments.values() if isinstance(value, JobSpec)]
        if self._is_granted:
            request = any(not isinstance(spec, WorkerSpec) for spec in specs)
        else:
            request = bool(specs) or not self._is_given_back
        if self._is_given_back and not request:
            raise NoAnswer(None)
        return self._caller.call(self._link(request=request), method, arguments)

    def _link(self, *, request: bool) -> Link:
        self._is_given_back = False
        try:
            return self.connection.link(request=request)
        except NoAnswer as failure:
            is_of_gates = self.connection.name.endswith(f"/{places.GATES}")
            if not (request and is_of_gates and isinstance(failure.why, places.Ended)):
                raise
        return self.connection.link_anew()

    def _end(self, method: str, worker: WorkerSpec, **arguments: object) -> str:
        """End a worker, and fetch its log and the ignored files that were saved from its worktree."""
        caller, link = self._caller, self.connection.link_to_remains()
        if link is None:
            return self._rescue_last_snapshot(worker)
        note = caller.call(link, method, {"worker": worker, **arguments})
        returned, archive = link.begin(
            wire.Call(0, "remains", caller.encoded({"worker": worker.id}))
        ).result()
        if returned.fault or not archive:
            raise DagmuxError(f"The files of {worker.id} could not be fetched from {self.connection.name}.")
        try:
            remains.unpack(archive, worker.id, caller.paths.folder)
        except tarfile.TarError as error:
            raise DagmuxError(f"{self.connection.name} sent files that cannot be read: {error}") from None
        return note.replace(f"{link.opened.folder}/ignored", f"{caller.paths.folder}/ignored")

    def _rescue_last_snapshot(self, worker: WorkerSpec) -> str:
        git, run = self._caller.git, self.connection.setup.name
        snapshot = refs.snapshot(run, worker.id)
        if not (last := git.resolve(snapshot)):
            return ""
        saved = refs.rescue(git, run, worker.id, last)
        git.out("update-ref", "-d", snapshot)
        return f"Its place is gone. Its last snapshot is saved under {saved}."
