"""The frames that cross the pipe: eight bytes of length, then that many bytes of JSON."""

from typing import IO

import msgspec
from msgspec import Raw, Struct

from dagmux.errors import DagmuxError, Invalid, Refused, Usage
from dagmux.git.command import GitError
from dagmux.git.hooks import CommitRefused
from dagmux.host.model import Incoming, SetupFailed
from dagmux.storage.database import encode

MAX_FRAME_BYTES = 1 << 30
ERRORS: dict[str, type[DagmuxError]] = {
    error.__name__: error
    for error in (CommitRefused, GitError, SetupFailed, Invalid, Refused, Usage, DagmuxError)
}
"""The errors that keep their class across the pipe. A subclass comes before its parent."""


class Frame(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Open(Frame, frozen=True):
    """The engine's first frame."""

    run: str


class Opened(Frame, frozen=True):
    """The host's first frame."""

    version: str
    commits: tuple[str, ...]
    """The tips of its clone's refs, whose history need not be sent."""


class Call(Frame, frozen=True):
    """A call of one of `Host`'s methods. One whose id is 0 gets no `Return`."""

    id: int
    method: str
    arguments: dict[str, Raw]
    pack: bytes = b""
    """The git objects that the arguments name, and that the host may lack."""
    shared: tuple[str, ...] = ()
    """Commits that both sides have, once the pack is stored."""


class Fault(Struct, frozen=True):
    error: str
    """A key of `ERRORS`, or `Cancelled`."""
    message: str = ""
    hint: str = ""


class Return(Frame, frozen=True):
    id: int
    value: Raw
    fault: Fault | None = None
    pack: bytes = b""
    refs: dict[str, str] = {}
    """The worker's branch, snapshot and rescue refs. An empty commit is a snapshot that was dropped."""


class Report(Frame, frozen=True):
    incoming: Incoming


AnyFrame = Open | Opened | Call | Return | Report


def raw(value: object) -> Raw:
    return Raw(encode(value))


def write(pipe: IO[bytes], frame: Frame) -> None:
    content = encode(frame)
    pipe.write(len(content).to_bytes(8, "big") + content)
    pipe.flush()


def read(pipe: IO[bytes]) -> AnyFrame:
    """The next frame. Raises EOFError where the pipe ends, and ValueError where it holds something else."""
    header = pipe.read(8)
    size = int.from_bytes(header, "big")
    if size > MAX_FRAME_BYTES:
        raise ValueError(f"{header!r} does not begin a frame")
    if len(header) < 8 or len(content := pipe.read(size)) < size:
        raise EOFError
    frame: AnyFrame = msgspec.json.decode(content, type=AnyFrame)
    return frame
