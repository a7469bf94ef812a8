"""Taking requests out of mailboxes. Each counts once, and one that is damaged harms no other."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dagmux.base import atomic
from dagmux.base.folder_watch import on_arrival
from dagmux.errors import Invalid, Refused
from dagmux.run.requests import Reply

BATCH = 50
"""How many requests are taken from one mailbox before the others have their turn."""
ABANDONED_SECONDS = 60
RETIRED = Reply("This worker has been retired, so it has no task.", Refused.exit_code)

_undeletable: set["RequestFile"] = set()
"""Requests that were dealt with but cannot be deleted, and are passed over from then on."""


class RequestFile(NamedTuple):
    mailbox: Path
    id: str

    def read(self, kind: Any, limit: int | None = None) -> Any:
        path = self.mailbox / "requests" / self.id
        try:
            # A pipe or a link in place of a file must not hang the engine or be read through.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode) or status.st_size > (limit or status.st_size):
                    raise Invalid(f"The request {path} is over 1 MB, or is not a file.")
                return msgspec.json.decode(file.read(), type=kind)
        except (OSError, ValueError, RecursionError) as error:
            # A validation error may quote the request, and that may hold an environment.
            cause = str(error).partition(" - at ")[0][:100]
            raise Invalid(f"The request {path} is damaged ({cause}).", "Send it again.") from None

    def close(self, reply: bytes | None) -> None:
        """Answer the request, then take it away: a crash between the two only repeats the answer."""
        if reply is not None:
            try:
                self._answer(reply)
            except OSError as error:
                # A full disk is everyone's trouble, and passes. A broken mailbox is its owner's alone.
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
        try:
            (self.mailbox / "requests" / self.id).unlink(missing_ok=True)
        except OSError:
            _undeletable.add(self)

    def _answer(self, content: bytes) -> None:
        folder = self.mailbox / "replies"
        if not folder.is_symlink():
            atomic.write(str(folder / self.id), content)


def waiting(mailbox: Path) -> Iterator[RequestFile]:
    """The waiting requests, oldest first. A link in place of the folder leads to files that are not ours."""
    folder, ids = f"{mailbox}/requests", []
    with suppress(OSError):
        ids = atomic.names(folder)
    if ids and os.path.islink(folder):
        ids = []
    return (request for id in ids if (request := RequestFile(mailbox, id)) not in _undeletable)


def abandoned(mailbox: Path) -> Iterator[Path]:
    """The requests whose senders died while they wrote them."""
    for draft in (mailbox / "requests").glob(".*"):
        with suppress(FileNotFoundError):
            if draft.is_file() and draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                yield draft


class Arrivals:
    """One watch on all of a repository's mailboxes, since a user may have only a few watches."""

    def __init__(self, mail: Path) -> None:
        self._mail = mail
        self._listeners: dict[tuple[str, ...], Callable[[Path], object]] = {}

    def listen(self, folder: Path, arrived: Callable[[Path], object]) -> None:
        """Call `arrived` with each mailbox that gets a request: the operator's, or a run's workers'."""
        self._listeners[folder.relative_to(self._mail).parts] = arrived

    def start(self, within: Path | None = None) -> None:
        """Begin to watch. From now on, a worker of a run that has no listener is told that it is retired.

        On a host each run has a server of its own, which must keep `within` that run's mailboxes.
        """
        on_arrival(within or self._mail, self._arrived)

    def _arrived(self, path: str) -> None:
        # The depth tells a request from a file of a task or an input that happens to be named `requests`.
        mailbox = Path(path).parent.parent
        match Path(path).relative_to(self._mail).parts:
            case ("operator", "requests", _) if arrived := self._listeners.get(("operator",)):
                arrived(mailbox)
            case ("runs", run, _, "requests", _):
                self._listeners.get(("runs", run), _refuse_all)(mailbox)


def _refuse_all(mailbox: Path) -> None:
    with suppress(OSError):
        for request in waiting(mailbox):
            request.close(msgspec.json.encode(RETIRED))
