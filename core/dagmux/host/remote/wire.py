"""The frames that cross the stream between this machine and a host.

A frame is two lengths of eight bytes each, then that many bytes of JSON, then that many of an attachment.
An attachment is a tar file. It may be large, so it passes through a temporary file.
"""

import shutil
import struct
import tempfile
import time
from typing import IO, Literal

import msgspec
from msgspec import Raw, Struct

from dagmux.errors import DagmuxError, Invalid, Refused, Usage
from dagmux.git.command import GitError
from dagmux.git.hooks import CommitRefused
from dagmux.host.load import Load
from dagmux.host.model import Incoming, ObjectId, SetupFailed
from dagmux.storage.database import encode

GREETING = b"\0dagmux\n"
"""A host's first frame follows this. What comes before it was printed by the user's login scripts."""
MAX_JSON_BYTES = 140 * 10**6
"""This has room for the largest result that a worker may hand in."""
MAX_ATTACHMENT_BYTES = 8 * 10**9
BEAT_SECONDS, SILENCE_SECONDS = 3, 30
"""Each end speaks this often, and gives up after this long. `kubectl exec` does not notice a dead link."""
ERRORS: dict[str, type[DagmuxError]] = {
    error.__name__: error
    for error in (CommitRefused, GitError, SetupFailed, Invalid, Refused, Usage, DagmuxError)
}
"""The errors that keep their class across the stream. A subclass comes before its parent."""

Attachment = IO[bytes] | None
_LENGTHS = struct.Struct(">QQ")


class Frame(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Open(Frame, frozen=True):
    """The first frame to a host. A viewer only looks and types, and leaves the run's engine in charge."""

    role: Literal["engine", "viewer"]
    version: str
    run: str
    folder: str
    """The place's folder, relative to the user's home."""
    session: str
    env: dict[str, str] = {}
    locks_on_all_hosts: tuple[str, ...] = ()
    object_format: str = "sha1"
    now: float = 0
    """The engine's clock, from which the host's may differ."""
    interrupted: tuple[str, ...] = ()
    """The jobs whose commands an earlier link may have left running."""


class Opened(Frame, frozen=True):
    """A host's first frame."""

    version: str
    socket: str = ""
    folder: str = ""
    """The run's folder on the host."""
    commits: tuple[ObjectId, ...] = ()
    """The tips of the host's refs, whose history need not be sent."""
    supplied: str = ""
    """The digest of the files that the host was last supplied with."""


class Call(Frame, frozen=True):
    """A call of a method. One whose id is 0 gets no `Return`."""

    id: int
    method: str
    arguments: dict[str, Raw]
    shared: tuple[str, ...] = ()
    """Commits that both sides have, once the attached parcel is stored."""
    names: dict[str, str] = {}
    """The operator's refs that the host is to have too, each with its object."""


class Fault(Struct, frozen=True):
    error: str
    """A key of `ERRORS`, or `Cancelled`."""
    message: str = ""
    hint: str = ""


class Return(Frame, frozen=True):
    id: int
    value: Raw
    fault: Fault | None = None
    refs: dict[str, ObjectId | None] = {}
    """The worker's branch, snapshot and rescue refs. None stands for a snapshot that was dropped."""


class Report(Frame, frozen=True):
    incoming: Incoming


class Beat(Frame, frozen=True):
    """A sign of life. A host's holds its load whenever that has changed."""

    load: Load | None = None


AnyFrame = Open | Opened | Call | Return | Report | Beat


def raw(value: object) -> Raw:
    return Raw(encode(value))


def write(stream: IO[bytes], frame: Frame, attachment: Attachment = None) -> None:
    """Send a frame, and close its attachment."""
    content = encode(frame)
    stream.write(_LENGTHS.pack(len(content), attachment.seek(0, 2) if attachment else 0) + content)
    if attachment:
        with attachment:
            attachment.seek(0)
            shutil.copyfileobj(attachment, stream)
    stream.flush()


class Reader:
    """Reading raises EOFError where the stream ends, and ValueError where it holds something else."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.heard = time.monotonic()
        """When the last bytes came."""
        self.last_size = 0

    def skip_to_greeting(self) -> None:
        for _ in range(1000):
            if not (line := self._stream.readline(10_000)):
                raise EOFError
            if line.endswith(GREETING):
                return
        raise ValueError("its login prints without end")

    def read(self) -> tuple[AnyFrame, Attachment]:
        self.last_size, attached = _LENGTHS.unpack(self._exactly(_LENGTHS.size))
        if self.last_size > MAX_JSON_BYTES or attached > MAX_ATTACHMENT_BYTES:
            raise ValueError("it sent something that is no frame, or is too large")
        frame: AnyFrame = msgspec.json.decode(self._exactly(self.last_size), type=AnyFrame)
        if not attached:
            return frame, None
        attachment = tempfile.TemporaryFile()  # noqa: SIM115 (the receiver closes it)
        while left := attached - attachment.tell():
            attachment.write(self._exactly(min(left, 1 << 16)))
        attachment.seek(0)
        return frame, attachment

    def _exactly(self, size: int) -> bytearray:
        content = bytearray()
        while len(content) < size:
            if not (piece := self._stream.read(min(size - len(content), 1 << 16))):
                raise EOFError
            content += piece
            self.heard = time.monotonic()
        return content
