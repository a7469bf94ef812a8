"""The host's end of the pipe: it carries out each call on a `LocalHost`, in a clone of its own."""

import fcntl
import logging
import os
import threading
from pathlib import Path
from typing import IO

import msgspec

from dagmux import __version__
from dagmux.base.text import slug
from dagmux.errors import DagmuxError
from dagmux.git import packs, refs
from dagmux.git.command import Git
from dagmux.host.local.host import LocalHost
from dagmux.host.local.worktree import Site
from dagmux.host.model import Cancelled, CaughtUp, Committed, Snapshot, WorkerSpec
from dagmux.host.remote import wire
from dagmux.host.remote.signatures import SIGNATURES
from dagmux.repo import Repo
from dagmux.storage.mailbox import Arrivals
from dagmux.tmux.server import socket_path

MOVES_REFS = frozenset({"drop_files", "prepare", "commit", "snapshot", "catch_up", "retire", "remove"})
"""The calls after which the worker's refs are sent to the engine, with their objects."""


class Server:
    def __init__(self, clone: Path, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()
        opening = wire.read(incoming)
        if not isinstance(opening, wire.Open):
            raise DagmuxError("The first frame must name the run.")
        self._run = opening.run
        repo = Repo.find(clone).create()
        self._git = Git(repo.common)
        site = _claim_site(repo, self._run)
        arrivals = Arrivals(repo.mail)
        self._host = LocalHost(site, arrivals, lambda incoming: self._send(wire.Report(incoming)))
        tips = self._git.out("for-each-ref", "--count=100", "--sort=-committerdate", "--format=%(objectname)")
        self._send(wire.Opened(__version__, tuple(tips.split())))
        arrivals.start()

    def serve(self) -> None:
        """Carry out calls until the pipe ends, which raises EOFError."""
        while isinstance(call := wire.read(self._incoming), wire.Call):
            threading.Thread(target=self._carry_out, args=(call,), daemon=True).start()

    def _carry_out(self, call: wire.Call) -> None:
        try:
            returned = self._returned(call)
        except Exception as error:
            returned = wire.Return(call.id, wire.raw(None), _fault(error))
        if call.id:
            self._send(returned)

    def _returned(self, call: wire.Call) -> wire.Return:
        types = SIGNATURES[call.method]
        arguments = {name: msgspec.json.decode(raw, type=types[name]) for name, raw in call.arguments.items()}
        packs.store(self._git, call.pack)
        value = getattr(self._host, call.method)(**arguments)
        moved = self._refs_of(arguments["worker"]) if call.method in MOVES_REFS else {}
        named = [value] if call.method == "content" else _objects_in(value)
        new = [id for id in (*named, *moved.values()) if id and id not in call.shared]
        pack = packs.make(self._git, new, call.shared) if new else b""
        return wire.Return(call.id, wire.raw(value), None, pack, moved)

    def _refs_of(self, worker: WorkerSpec) -> dict[str, str]:
        snapshot = f"{refs.snapshots(self._run)}{worker.id}"
        patterns = [snapshot, f"{refs.rescued(self._run)}{worker.id}-*"]
        if worker.branch:
            patterns.append(f"refs/heads/{worker.branch}")
        rows = self._git.out("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
        return {snapshot: ""} | dict(row.split(" ") for row in rows.splitlines())

    def _send(self, frame: wire.Frame) -> None:
        with self._sending:
            wire.write(self._outgoing, frame)


def _claim_site(repo: Repo, run: str) -> Site:
    """Wait for the run's last server to end. The lock tells workers that their reports are being read."""
    folder = repo.run(run).folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = folder / "server.lock"
    fcntl.flock(os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    return Site(
        repo, run, repo.root, socket_path(None, os.environ), f"dagmux-{slug(run)}-{repo.home.name}", lock
    )


def _objects_in(value: object) -> list[str | None]:
    match value:
        case Committed() | Snapshot():
            return [value.commit]
        case CaughtUp():
            return [value.base, value.tree]
    return []


def _fault(error: Exception) -> wire.Fault:
    if isinstance(error, Cancelled):
        return wire.Fault(Cancelled.__name__)
    if isinstance(error, DagmuxError):
        name = next(name for name, kind in wire.ERRORS.items() if isinstance(error, kind))
        return wire.Fault(name, error.message, error.hint)
    if isinstance(error, OSError):
        return wire.Fault(DagmuxError.__name__, str(error))
    logging.exception("A call failed")
    return wire.Fault(DagmuxError.__name__, f"dagmux has a fault on the host: {error!r}.")
