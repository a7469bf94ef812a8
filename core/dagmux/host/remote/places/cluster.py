"""What Slurm and Kubernetes have in common: a record of each request, and one listing for all places."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from dagmux.base import atomic
from dagmux.base.text import one_line, tail
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places.protocol import Address
from dagmux.run import places

ANSWER_SECONDS = 30
LISTING_SECONDS = 3
"""However many places wait for a cluster, it is asked for its listing this often, and after a link breaks."""
AT_ONCE = 4
"""How many requests go to one cluster at a time. sshd drops logins once ten are under way."""
FULL_SECONDS = 10
"""After a quota has turned one request away, the others wait this long without asking."""
PROBE_SECONDS = 900
"""A place that `doctor` asked for ends by itself after this long, in case `doctor` is killed."""

Item = TypeVar("Item")


class Record(Struct, frozen=True):
    """A request. It is stored before it is made, so that a repeat finds the first job or pod by its name."""

    name: str
    accepted: float = 0
    """When the cluster had accepted it; 0 until then."""
    is_reopened: bool = False
    """The place has ended, and this is the way to its files."""


class Seen(Struct, frozen=True):
    """What must outlast the cluster's own memory of a job or pod."""

    node: str = ""
    ended: str = ""


class Records:
    """Only the engine writes the `Record`. A front end may write what it has `Seen`."""

    def __init__(self, address: Address) -> None:
        self._path = address.record
        self._label = address.label

    def read(self) -> Record | None:
        return _read(self._path, Record)

    def current(self) -> Record:
        if not (record := self.read()):
            raise NoAnswer(None)
        return record

    def is_accepted(self) -> bool:
        record = self.read()
        return bool(record and record.accepted)

    def begin(self) -> Record:
        """The record of the request under way. A new one has a name that no earlier job or pod had."""
        if not (record := self.read()):
            self.write(record := Record(f"{self._label}-{os.urandom(3).hex()}"))
        return record

    def write(self, record: Record) -> None:
        atomic.write(str(self._path), msgspec.json.encode(record))

    def seen(self, name: str) -> Seen:
        return _read(self._path.with_name(f"{name}.seen"), Seen) or Seen()

    def note(self, name: str, seen: Seen) -> None:
        if seen != self.seen(name):
            atomic.write(str(self._path.with_name(f"{name}.seen")), msgspec.json.encode(seen))

    def forget(self) -> None:
        for path in (self._path, *self._path.parent.glob("*.seen")):
            path.unlink(missing_ok=True)


class Listing(NamedTuple, Generic[Item]):
    began: float
    """A job or pod that was accepted after this moment may be missing."""
    items: Mapping[str, Item]


class Cluster(Generic[Item]):
    """All the places of this process on one cluster share this."""

    def __init__(self) -> None:
        self._asking = threading.Lock()
        self._turns = threading.Semaphore(AT_ONCE)
        self._last: Listing[Item] | places.Unreachable = Listing(0, {})
        self._stale_at = 0.0
        self._full: tuple[float, places.Queued] = (0, places.Queued())

    def listing(self, fetch: Callable[[], Mapping[str, Item]], since: float = 0) -> Listing[Item]:
        with self._asking:
            is_too_early = isinstance(self._last, Listing) and self._last.began < since
            if is_too_early or time.monotonic() >= self._stale_at:
                began = time.time()
                try:
                    self._last = Listing(began, fetch())
                except NoAnswer as failure:
                    self._last = places.Unreachable(str(failure))
                self._stale_at = time.monotonic() + LISTING_SECONDS
            if isinstance(self._last, places.Unreachable):
                raise NoAnswer(self._last)
            return self._last

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._turns.acquire(timeout=ANSWER_SECONDS):
            raise NoAnswer(places.Queued("dagmux is making other requests first"))
        try:
            yield
        finally:
            self._turns.release()

    def raise_if_full(self) -> None:
        until, why = self._full
        if time.monotonic() < until:
            raise NoAnswer(why)

    def full(self, words: str) -> NoAnswer:
        """Note that a quota has turned a request away. The quota frees up as other places end."""
        why = places.Queued(words)
        self._full = (time.monotonic() + FULL_SECONDS, why)
        return NoAnswer(why)


class Answer(NamedTuple):
    code: int
    output: str
    complaint: str
    """The end of its standard error, on one line."""


def ask(command: Sequence[str], env: Mapping[str, str], given: str = "") -> Answer:
    try:
        # Without a terminal of its own, ssh fails at once where it would ask for a password.
        done = subprocess.run(
            command,
            env=env,
            input=given,
            capture_output=True,
            errors="replace",
            timeout=ANSWER_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise unreachable(f"`{command[0]}` gave no answer in {ANSWER_SECONDS} s") from None
    except OSError as error:
        raise unreachable(f"`{command[0]}` could not start: {error.strerror}") from None
    complaint = one_line(tail(done.stderr, 400), 401) or f"`{command[0]}` exited with {done.returncode}"
    return Answer(done.returncode, done.stdout, complaint)


def unreachable(reason: str) -> NoAnswer:
    return NoAnswer(places.Unreachable(reason))


def _read(path: Path, kind: type[Item]) -> Item | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):  # A power cut can leave the file empty.
        return None
