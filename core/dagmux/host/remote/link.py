"""This machine's end of one stream to a host: a child process, and the calls that are under way."""

import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec.structs import replace

from dagmux import __version__
from dagmux.base.text import one_line, tail
from dagmux.host.model import NoAnswer
from dagmux.host.remote import wire
from dagmux.run import places
from dagmux.worker.mail import MAX_REQUEST_BYTES

UNASKED_BYTES_PER_SECOND, UNASKED_BURST, LEAST_COST = 2_000_000, 20_000_000, 2000
"""A host that sends more than this unasked is read more slowly. A small frame counts as `LEAST_COST`."""

Answer = tuple[wire.Return, wire.Attachment]


class Link:
    """Making one waits for the host's first frame. `told` gets its reports and beats, on another thread."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        opening: wire.Open,
        told: Callable[[wire.Report | wire.Beat], object],
    ) -> None:
        self.ended: NoAnswer | None = None
        self._told = told
        self._ids = count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Answer]] = {}
        self._outgoing: queue.SimpleQueue[tuple[wire.Frame, wire.Attachment] | None] = queue.SimpleQueue()
        self._opened: Future[wire.Opened] = Future()
        self._closed = threading.Event()
        self._allowance, self._counted = float(UNASKED_BURST), time.monotonic()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        try:
            # Without a terminal of its own, ssh fails at once where it would ask for a password.
            self._process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            raise _unreachable(f"`{command[0]}` could not start: {error.strerror}") from None
        assert self._process.stdout
        self._reader = wire.Reader(self._process.stdout)
        self.send(opening)
        for part in (self._write_frames, self._read_frames, self._beat):
            threading.Thread(target=part, daemon=True).start()
        self.opened = self._opened.result()
        if self.opened.version != __version__:
            theirs = one_line(self.opened.version, 40)
            self.close(
                cause := f"it has dagmux {theirs}, and this is {__version__}; `doctor --fix` mends that"
            )
            raise _unreachable(cause)

    def send(self, frame: wire.Frame, attachment: wire.Attachment = None) -> None:
        """Queue a frame, without waiting for the stream."""
        self._outgoing.put((frame, attachment))

    def begin(self, call: wire.Call, attachment: wire.Attachment = None) -> Future[Answer]:
        """Send a call. The host stores the attachments of calls in the order in which they were begun."""
        future: Future[Answer] = Future()
        with self._lock:
            if self.ended:
                raise NoAnswer(self.ended.why)
            self._waiting[id := next(self._ids)] = future
        self.send(replace(call, id=id), attachment)
        return future

    def close(self, cause: str = "") -> None:
        """End the stream, and fail the calls that are under way."""
        with self._lock:
            if self.ended:
                return
            if not cause:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)  # Its last words say why it ends.
            self._process.kill()
            self._process.wait()
            with self._errors as errors:
                errors.seek(max(0, errors.seek(0, 2) - 2000))
                said = tail(errors.read().decode(errors="replace"), 300)
            self.ended = _unreachable(cause or said or "the link has ended")
            futures: list[Future[Any]] = [self._opened, *self._waiting.values()]
            self._waiting.clear()
            for future in futures:
                if not future.done():
                    future.set_exception(NoAnswer(self.ended.why))
        self._closed.set()
        self._outgoing.put(None)

    def _write_frames(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:
            while item := self._outgoing.get():
                wire.write(stream, *item)

    def _read_frames(self) -> None:
        try:
            self._reader.skip_to_greeting()
            while True:
                self._received(*self._reader.read())
        except EOFError:
            self.close()
        except (OSError, ValueError, RecursionError) as error:
            self.close(str(error))

    def _beat(self) -> None:
        while not self._closed.wait(wire.BEAT_SECONDS):
            self.send(wire.Beat())
            if time.monotonic() - self._reader.heard > wire.SILENCE_SECONDS:
                self.close(f"no answer for {wire.SILENCE_SECONDS} s")

    def _received(self, frame: wire.AnyFrame, attachment: wire.Attachment) -> None:
        if isinstance(frame, wire.Report | wire.Beat) and not attachment:
            self._pay_for_unasked(self._reader.last_size)
            self._told(frame)
            return
        with self._lock:
            if isinstance(frame, wire.Opened) and not self._opened.done():
                self._opened.set_result(frame)
            elif isinstance(frame, wire.Return) and frame.id in self._waiting:
                self._waiting.pop(frame.id).set_result((frame, attachment))
            else:
                raise ValueError("it sent a frame that was not asked for")

    def _pay_for_unasked(self, size: int) -> None:
        if size > 2 * MAX_REQUEST_BYTES:
            raise ValueError("it sent a report that is too large")
        now = time.monotonic()
        earned = (now - self._counted) * UNASKED_BYTES_PER_SECOND
        self._allowance = min(UNASKED_BURST, self._allowance + earned) - max(size, LEAST_COST)
        self._counted = now
        if self._allowance < 0:
            time.sleep(-self._allowance / UNASKED_BYTES_PER_SECOND)


def _unreachable(reason: str) -> NoAnswer:
    return NoAnswer(places.Unreachable(one_line(reason, 300)))
