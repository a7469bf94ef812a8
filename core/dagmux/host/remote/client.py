"""`Host` for a machine at the other end of a pipe. `host/protocol.py` says what each call does."""

# The type of each result is read from the protocol, and msgspec checks the value against it.
# mypy: warn-return-any=False

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.git import packs, refs
from dagmux.git.command import Git
from dagmux.host.model import (
    Brief,
    Cancelled,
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
    Unreachable,
    Watched,
    WorkerSpec,
)
from dagmux.host.protocol import Listener
from dagmux.host.remote import wire
from dagmux.host.remote.link import Link
from dagmux.host.remote.signatures import SIGNATURES
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Message


class RemoteHost:
    """The first call starts `command`, and so does the first call after the link has ended."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], common: Path, run: str, listener: Listener
    ) -> None:
        self._command = command
        self._env = env
        self._git = Git(common, env)
        self._run = run
        self._listener = listener
        self._link: Link | None = None
        self._connecting = threading.Lock()
        self._shared: set[str] = set()
        """The commits that the host is known to have."""

    def recover(self, jobs: tuple[str, ...], workers: tuple[WorkerSpec, ...]) -> None:
        self._call("recover", jobs=jobs, workers=workers)

    def cancel(self, job: str) -> None:
        self._call("cancel", job=job)

    def close(self, run: JobSpec) -> str:
        return self._call("close", run=run)

    def prepare(self, worker: WorkerSpec) -> Prepared:
        return self._call("prepare", worker=worker)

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

    def drop_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> str:
        return self._call("drop_files", worker=worker, paths=paths)

    def retire(self, worker: WorkerSpec, *, remove: bool, has_merged: bool, aborted: bool) -> str:
        return self._call("retire", worker=worker, remove=remove, has_merged=has_merged, aborted=aborted)

    def remove(self, worker: WorkerSpec, force: bool) -> str:
        return self._call("remove", worker=worker, force=force)

    def worktree_bytes(self, where: WorkerSpec | JobSpec) -> int:
        return self._call("worktree_bytes", where=where)

    def sweep(self) -> Swept:
        return self._call("sweep")

    def answer(self, worker: str, report: str, reply: bytes | None) -> None:
        """An answer that is lost with its link does no harm: the next link brings the report again."""
        if self._link:
            self._link.send(
                wire.Call(0, "answer", _raw({"worker": worker, "report": report, "reply": reply}))
            )

    def collect_reports(self, workers: tuple[str, ...]) -> None:
        self._call("collect_reports", workers=workers)

    def liveness(self, launches: dict[str, int]) -> dict[str, Liveness]:
        try:
            return self._call("liveness", launches=launches)
        except Unreachable:
            return dict.fromkeys(launches, "unreachable")

    def watch(self, config: Config, workers: tuple[Watched, ...]) -> None:
        self._call("watch", config=config, workers=workers)

    def _call(self, method: str, /, **arguments: object) -> Any:
        link, shared = self._connect(), self._shared
        commits = tuple(dict.fromkeys(filter(None, [*_commits_in(arguments.values()), _commit(arguments)])))
        missing = [commit for commit in commits if commit not in shared]
        pack = packs.make(self._git, missing, list(shared)) if missing else b""
        returned = link.call(wire.Call(0, method, _raw(arguments), pack, commits))
        packs.store(self._git, returned.pack)
        self._update_refs(returned.refs)
        if fault := returned.fault:
            if fault.error == Cancelled.__name__:
                raise Cancelled
            raise wire.ERRORS.get(fault.error, DagmuxError)(fault.message, fault.hint)
        shared.update(commits)
        return msgspec.json.decode(returned.value, type=SIGNATURES[method]["return"])

    def _connect(self) -> Link:
        with self._connecting:
            if not (self._link and self._link.is_open):
                link = self._link = Link(self._command, self._env, self._run, self._listener)
                self._shared = packs.present(self._git, link.commits)
            return self._link

    def _update_refs(self, found: Mapping[str, str]) -> None:
        """A host may move only its own run's refs, and may delete only a snapshot's."""
        for ref, commit in found.items():
            if commit and ref.startswith(refs.of_workers(self._run)):
                self._git.out("update-ref", "--create-reflog", "--", ref, commit)
            elif ref.startswith(refs.snapshots(self._run)):
                self._git.out("update-ref", "-d", "--", ref)
            else:
                raise DagmuxError(f"The host asked for a change to {ref!r}, which is not its to make.")


def _raw(arguments: Mapping[str, object]) -> dict[str, msgspec.Raw]:
    return {name: wire.raw(value) for name, value in arguments.items()}


def _commit(arguments: Mapping[str, object]) -> str:
    return str(arguments.get("commit", ""))


def _commits_in(values: Iterable[object]) -> Iterator[str | None]:
    for value in values:
        if isinstance(value, JobSpec):
            yield value.tip
        if isinstance(value, WorkerSpec):
            yield from (value.base, value.commit, *value.merged)
        if isinstance(value, Snapshot):
            yield value.commit
