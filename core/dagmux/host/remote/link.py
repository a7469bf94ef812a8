"""The engine's end of one connection to a host: a child process, and the calls that are under way."""

import queue
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec.structs import replace

from dagmux import __version__
from dagmux.base.text import one_line, tail
from dagmux.host.model import Unreachable
from dagmux.host.protocol import Listener
from dagmux.host.remote import wire

OPEN_SECONDS = 60
"""How long a host may take to answer the first frame."""


class Link:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], run: str, listener: Listener) -> None:
        self.is_open = True
        self._listener = listener
        self._ids = count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[wire.Return]] = {}
        self._outgoing: queue.SimpleQueue[wire.Frame | None] = queue.SimpleQueue()
        self._opened: Future[wire.Opened] = Future()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (the reading thread closes it)
        try:
            self._process = subprocess.Popen(
                command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors
            )
        except OSError as error:
            raise Unreachable(f"The host's command could not start: {error}") from None
        self.send(wire.Open(run))
        for half in (self._write_frames, self._read_frames):
            threading.Thread(target=half, daemon=True).start()
        self.commits = self._await_opening().commits

    def send(self, frame: wire.Frame) -> None:
        """Queue a frame, without waiting for the pipe."""
        self._outgoing.put(frame)

    def call(self, call: wire.Call) -> wire.Return:
        future: Future[wire.Return] = Future()
        with self._lock:
            if not self.is_open:
                raise Unreachable("The link to the host has ended.")
            self._waiting[id := next(self._ids)] = future
        self.send(replace(call, id=id))
        return future.result()

    def _await_opening(self) -> wire.Opened:
        try:
            opened = self._opened.result(OPEN_SECONDS)
        except TimeoutError:
            self._process.kill()
            raise Unreachable(f"The host did not answer within {OPEN_SECONDS} s.") from None
        if opened.version != __version__:
            self._process.kill()
            message = f"The host has dagmux {one_line(opened.version, 40)}, and this is {__version__}."
            raise Unreachable(message, "Install the same version on both.")
        return opened

    def _write_frames(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while frame := self._outgoing.get():
                wire.write(pipe, frame)

    def _read_frames(self) -> None:
        assert self._process.stdout
        cause = ""
        try:
            while True:
                self._received(wire.read(self._process.stdout))
        except (EOFError, OSError, ValueError, RecursionError) as error:
            cause = one_line(str(error))
        finally:
            self._close(cause)

    def _received(self, frame: wire.AnyFrame) -> None:
        match frame:
            case wire.Opened() if not self._opened.done():
                self._opened.set_result(frame)
            case wire.Report(incoming):
                self._listener(incoming)
            case wire.Return(id) if id in self._waiting:
                self._waiting.pop(id).set_result(frame)
            case _:
                raise ValueError("it sent a frame that was not asked for")

    def _close(self, cause: str) -> None:
        with self._lock:
            self.is_open = False
        self._outgoing.put(None)
        self._process.kill()
        self._process.wait()
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, 2) - 2000))
            said = tail(errors.read().decode(errors="replace"), 500)
        ended = Unreachable(f"The link to the host has ended. {cause or said}".strip())
        futures: list[Future[Any]] = [self._opened, *self._waiting.values()]
        for future in futures:
            if not future.done():
                future.set_exception(ended)
