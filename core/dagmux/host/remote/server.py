"""A host's end of the stream, `dagmux serve-host`. It keeps no state, so it may die with its stream."""

import logging
import os
import sys
import threading
import time
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from dagmux import __version__
from dagmux.errors import DagmuxError
from dagmux.git import refs
from dagmux.host.load import Load
from dagmux.host.local.host import LocalHost
from dagmux.host.model import Cancelled, JobSpec, Watched, WorkerSpec
from dagmux.host.remote import objects, parcels, wire
from dagmux.host.remote.folder import SENT, Folder
from dagmux.host.remote.signatures import SIGNATURES
from dagmux.host.remote.viewing import Viewing
from dagmux.locks.survey import survey
from dagmux.storage.mailbox import Arrivals

LOOK_SECONDS = 0.5
"""How often the server looks at its locks, and at whether another has taken its place."""
CONNECTING_SECONDS = 10
"""Clocks that seem to differ by less than this may only show how long the connection took."""
KEEP_REFS = frozenset({"deliver", "hold_locks", "last_output", "messages", "put_input", "run_command"})
"""After any other call for a worker, its refs go to the engine with their objects."""


def main() -> None:
    """Serve standard input and output. The calls under way end with them, and the engine repeats those."""
    # The frames get descriptors of their own, so that no child process reads or writes among them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        Server(incoming, outgoing).serve()
    except EOFError:
        os._exit(0)
    except (DagmuxError, OSError, ValueError) as error:
        print(error, file=sys.stderr, flush=True)
    os._exit(1)


class Server:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._reader = wire.Reader(incoming)
        self._outgoing = outgoing
        self._sending = threading.Lock()
        self._is_storing = False
        outgoing.write(wire.GREETING)
        opening, _ = self._reader.read()
        if not isinstance(opening, wire.Open) or opening.version != __version__:
            self._send(wire.Opened(__version__))
            raise EOFError
        self._opening = opening
        self._clock_lead = time.time() - opening.now
        self._folder = Folder(opening)
        self._host: LocalHost | Viewing = Viewing(self._folder.site)

    def serve(self) -> None:
        """Carry out calls until the stream ends, which raises EOFError."""
        folder, site = self._folder, self._folder.site
        opened = wire.Opened(__version__, site.socket, str(folder.paths.folder))
        threading.Thread(target=self._beat, daemon=True).start()
        if self._opening.role == "engine":
            folder.claim()
            arrivals = Arrivals(folder.repo.mail)
            self._host = LocalHost(site, arrivals, lambda incoming: self._send(wire.Report(incoming)))
            self._host.recover(self._opening.interrupted, ())
            opened = replace(opened, commits=folder.tips(), supplied=folder.supplied())
            arrivals.start(within=folder.paths.mail)
        self._send(opened)
        while True:
            frame, attachment = self._reader.read()
            if isinstance(frame, wire.Call):
                self._take(frame, attachment)

    def _take(self, call: wire.Call, attachment: wire.Attachment) -> None:
        types = SIGNATURES[call.method]
        arguments = {name: msgspec.json.decode(raw, type=types[name]) for name, raw in call.arguments.items()}
        if call.method == "watch":
            arguments["workers"] = tuple(map(self._on_own_clock, arguments["workers"]))
        if attachment:
            self._store(call, arguments, attachment)
        self._folder.name(call.names)
        if call.method == "supply":
            return
        if call.method == "permit":
            self._folder.permit(**arguments)
            return
        if call.id:
            threading.Thread(target=self._answer, args=(call, arguments), daemon=True).start()
        else:
            getattr(self._host, call.method)(**arguments)

    def _on_own_clock(self, worker: Watched) -> Watched:
        lead = self._clock_lead if abs(self._clock_lead) > CONNECTING_SECONDS else 0
        return replace(worker, since=worker.since + lead, task_since=worker.task_since + lead)

    def _store(self, call: wire.Call, arguments: dict[str, Any], attachment: IO[bytes]) -> None:
        """Later calls count on this attachment, so they wait until it is stored. A failure ends the link."""
        self._is_storing = True
        with attachment:
            if call.method == "supply":
                self._folder.supply(attachment, **arguments)
            else:
                parcels.store(self._folder.git, self._folder.site.checkout, attachment, is_host=True)
        for spec in arguments.values():
            if isinstance(spec, JobSpec) and spec.tip:
                self._folder.git.out("update-ref", SENT, spec.tip)
        self._reader.heard, self._is_storing = time.monotonic(), False

    def _answer(self, call: wire.Call, arguments: dict[str, Any]) -> None:
        try:
            if call.method == "remains":
                self._send(wire.Return(call.id, wire.raw(None)), self._folder.remains(**arguments))
            elif call.method == "discard":
                self._send(wire.Return(call.id, wire.raw(self._folder.discard(**arguments))))
            else:
                self._return(call, arguments, getattr(self._host, call.method)(**arguments))
        except Exception as error:
            self._send(wire.Return(call.id, wire.raw(None), _fault(error)))

    def _return(self, call: wire.Call, arguments: dict[str, Any], value: object) -> None:
        worker, git = arguments.get("worker"), self._folder.git
        if not isinstance(worker, WorkerSpec) or call.method in KEEP_REFS:
            self._send(wire.Return(call.id, wire.raw(value)))
            return
        current = self._refs_of(worker)
        named = (*objects.named_in(value), *current.values())
        new = {id for id in named if id and id not in call.shared}
        checkouts = (self._folder.paths.trees / worker.id, self._folder.site.checkout)
        parcel = parcels.make(git, checkouts, sorted(new), call.shared) if new else None
        self._send(wire.Return(call.id, wire.raw(value), None, current), parcel)

    def _refs_of(self, worker: WorkerSpec) -> dict[str, str | None]:
        snapshot, branch, rescued = refs.of_worker(self._opening.run, worker.id, worker.branch)
        format = "--format=%(refname) %(objectname)"
        rows = self._folder.git.out("for-each-ref", format, snapshot, branch, rescued).splitlines()
        return {snapshot: None, **dict(row.split(" ") for row in rows)}

    def _beat(self) -> None:
        last_load, last_sent = None, time.monotonic()
        while True:
            time.sleep(LOOK_SECONDS)
            now, is_engine = time.monotonic(), isinstance(self._host, LocalHost)
            is_silent = now - self._reader.heard > wire.SILENCE_SECONDS and not self._is_storing
            if is_silent or (is_engine and not self._folder.is_claimed()):
                os._exit(0)
            locks, wanted = tuple(survey(self._folder.repo.locks)), self._folder.wanted_locks()
            is_due = now - last_sent >= wire.BEAT_SECONDS
            if not is_due and last_load and (locks, wanted) == (last_load.locks, last_load.wanted):
                continue
            load = Load(round(os.getloadavg()[0], 1), os.cpu_count() or 0, locks, wanted)
            # A send that is stuck on a dead stream must not keep this thread from its watch.
            beat = wire.Beat(None if load == last_load and not wanted else load)
            threading.Thread(target=self._send, args=(beat,), daemon=True).start()
            last_load, last_sent = load, now

    def _send(self, frame: wire.Frame, attachment: wire.Attachment = None) -> None:
        with self._sending:
            try:
                wire.write(self._outgoing, frame, attachment)
            except OSError:
                os._exit(0)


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
